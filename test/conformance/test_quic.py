"""QUIC over loopback, against a peer that uses the default provider. Needs 3.5 or later."""

import ctypes
import random
import socket
from contextlib import ExitStack

import pytest
import tls
from host import c, c_word, check

import support

DATA = random.Random(1).randbytes(100_000)
PROTOCOL = b"test"
_WORD = ctypes.c_void_p


@ctypes.CFUNCTYPE(ctypes.c_int, _WORD, *[ctypes.POINTER(t) for t in (_WORD, ctypes.c_ubyte)], _WORD)
def choose_protocol(_ssl, chosen, length, offered):
    chosen[0], length[0] = offered + 1, len(PROTOCOL)
    return 0


def attach(stack, ssl, udp):
    stack.callback(c.SSL_free, check(ssl))
    udp.setblocking(False)
    check(c.SSL_set_fd(ssl, udp.fileno()))
    check(c.SSL_set_blocking_mode(ssl, 0))
    return ssl


def connect(stack, client_library, server_library, suite, credentials):
    near, far = (stack.enter_context(socket.socket(type=socket.SOCK_DGRAM)) for _ in range(2))
    far.bind(("127.0.0.1", 0))
    near.connect(far.getsockname())

    context = tls.new_context(server_library, c_word.OSSL_QUIC_server_method(), suite, credentials)
    c.SSL_CTX_set_alpn_select_cb(context, choose_protocol, None)
    listener = attach(stack, c_word.SSL_new_listener(context, 0), far)
    check(c.SSL_listen(listener))

    context = tls.new_context(client_library, c_word.OSSL_QUIC_client_method(), suite)
    client = attach(stack, c_word.SSL_new(context), near)
    c.SSL_set_alpn_protos(client, bytes([len(PROTOCOL)]) + PROTOCOL, len(PROTOCOL) + 1)

    def connected():
        c.SSL_handle_events(listener)
        return tls.progress(client, c.SSL_connect(client))

    support.wait_until(connected, "the handshake")
    server = support.wait_until(lambda: c_word.SSL_accept_connection(listener, 0), "a connection")
    stack.callback(c.SSL_free, server)
    assert tls.suite_of(client) == suite
    return client, server


def transfer(sender, receiver):
    received = bytearray()

    def complete():
        c.SSL_handle_events(sender)
        received.extend(tls.read(receiver))
        return len(received) >= len(DATA)

    tls.write(sender, DATA)
    support.wait_until(complete, "the stream")
    assert received == DATA


@pytest.mark.parametrize("suite", ["TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384"])
@pytest.mark.parametrize("role", ["client", "server"])
def test_stream_runs_in_virtines_across_a_key_update(virtine, native, credentials, suite, role):
    libraries = (virtine, native) if role == "client" else (native, virtine)
    with ExitStack() as stack:
        client, server = connect(stack, *libraries, suite, [credentials["ec"]])
        with virtine.serving(at_least_bytes=len(DATA)):
            transfer(client, server)
        check(c.SSL_key_update(client, 0))
        for sender, receiver in ((server, client), (client, server)):
            with virtine.serving(at_least_bytes=len(DATA)):
                transfer(sender, receiver)
