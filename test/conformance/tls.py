"""Both ends of a TLS or DTLS connection in one process, joined by memory BIOs."""

import ctypes

from host import Refused, c, c_text, c_word, check

VERSIONS = {
    "TLSv1": 0x301,
    "TLSv1.1": 0x302,
    "TLSv1.2": 0x303,
    "TLSv1.3": 0x304,
    "DTLSv1": 0xFEFF,
    "DTLSv1.2": 0xFEFD,
}
MAX_RECORD = 16384
SECRET = "a secret of both ends"

# From <openssl/ssl.h>.
CTRL_SET_MTU, CTRL_SET_DH_AUTO, CTRL_SET_MIN_VERSION, CTRL_SET_MAX_VERSION = 17, 118, 123, 124
OP_NO_QUERY_MTU, OP_NO_ENCRYPT_THEN_MAC = 1 << 12, 1 << 19
ERROR_WANT_READ = 2
FILETYPE_PEM = 1

_WORD = ctypes.c_void_p


def _give_psk(out):
    ctypes.memmove(out, SECRET.encode(), len(SECRET))
    return len(SECRET)


@ctypes.CFUNCTYPE(ctypes.c_uint, _WORD, _WORD, _WORD, ctypes.c_uint, _WORD, ctypes.c_uint)
def _client_psk(_ssl, _hint, identity, _identity_room, psk, _psk_room):
    ctypes.memmove(identity, b"user\0", 5)
    return _give_psk(psk)


@ctypes.CFUNCTYPE(ctypes.c_uint, _WORD, _WORD, _WORD, ctypes.c_uint)
def _server_psk(_ssl, _identity, psk, _psk_room):
    return _give_psk(psk)


@ctypes.CFUNCTYPE(ctypes.c_int, _WORD, _WORD, _WORD)
def _server_srp(ssl, _alert, _argument):
    return 0 if c.SSL_set_srp_server_param_pw(ssl, "user", SECRET, "1024") > 0 else 2


def new_context(library, method, suite, credentials=()):
    """An SSL_CTX for `suite` alone. `credentials` are PEM files, each a key and its certificate."""
    context = check(c_word.SSL_CTX_new_ex(library.pointer, None, method))
    c.SSL_CTX_set_security_level(context, 0)
    if suite.startswith("TLS_"):
        check(c.SSL_CTX_set_ciphersuites(context, suite))
    else:
        check(c.SSL_CTX_set_cipher_list(context, suite))
    for path in credentials:
        check(c.SSL_CTX_use_certificate_file(context, path, FILETYPE_PEM))
        check(c.SSL_CTX_use_PrivateKey_file(context, path, FILETYPE_PEM))
    return context


def _new_end(library, version, suite, options, credentials):
    method = c_word.DTLS_method() if version.startswith("DTLS") else c_word.TLS_method()
    context = new_context(library, method, suite, credentials)
    for control in (CTRL_SET_MIN_VERSION, CTRL_SET_MAX_VERSION):
        check(c.SSL_CTX_ctrl(context, control, VERSIONS[version], None))
    c.SSL_CTX_ctrl(context, CTRL_SET_DH_AUTO, 1, None)
    c.SSL_CTX_set_options(context, options | OP_NO_QUERY_MTU)
    if "PSK" in suite:
        c.SSL_CTX_set_psk_client_callback(context, _client_psk)
        c.SSL_CTX_set_psk_server_callback(context, _server_psk)
    if "SRP" in suite and credentials:
        c.SSL_CTX_set_srp_username_callback(context, _server_srp)
    elif "SRP" in suite:
        c.SSL_CTX_set_srp_username(context, "user")
        c.SSL_CTX_set_srp_password(context, SECRET)
    ssl = check(c_word.SSL_new(context))
    c.SSL_CTX_free(context)
    c.SSL_ctrl(ssl, CTRL_SET_MTU, 1400, None)
    return ssl


class Connection:
    """`client` and `server` are SSL pointers, and `wire_to[end]` is the BIO that `end` reads."""

    def __init__(self, client, server, credentials, version, suite, encrypt_then_mac=True):
        options = 0 if encrypt_then_mac else OP_NO_ENCRYPT_THEN_MAC
        self.client = _new_end(client, version, suite, options, ())
        self.server = _new_end(server, version, suite, options, credentials)
        ends = (self.client, self.server)
        self.wire_to = {end: c_word.BIO_new(c_word.BIO_s_mem()) for end in ends}
        for end, peer in (ends, reversed(ends)):
            c.BIO_up_ref(self.wire_to[end])
            c.SSL_set_bio(end, self.wire_to[end], self.wire_to[peer])
        c.SSL_set_connect_state(self.client)
        c.SSL_set_accept_state(self.server)
        handshake(ends)
        assert c_text.SSL_get_version(self.client).decode() == version
        assert suite_of(self.client) == suite

    def __enter__(self):
        return self

    def __exit__(self, *_):
        c.SSL_free(self.client)
        c.SSL_free(self.server)


def suite_of(ssl):
    return c_text.SSL_CIPHER_get_name(c_word.SSL_get_current_cipher(ssl)).decode()


def progress(ssl, result):
    """`result` if it is positive, or 0 if the end waits for its peer."""
    if result <= 0 and c.SSL_get_error(ssl, result) != ERROR_WANT_READ:
        raise Refused
    return max(result, 0)


def handshake(ends):
    for _ in range(10):
        if all([progress(end, c.SSL_do_handshake(end)) for end in ends]):  # noqa: C419
            return
    raise AssertionError("the handshake does not finish")


def write(ssl, data):
    assert check(c.SSL_write(ssl, data, len(data))) == len(data)


def read(ssl):
    """All that has arrived."""
    buffer, data = ctypes.create_string_buffer(MAX_RECORD), b""
    while count := progress(ssl, c.SSL_read(ssl, buffer, len(buffer))):
        data += buffer[:count]
    return data
