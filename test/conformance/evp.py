"""Library contexts, parameters and ciphers, for the tests that call libcrypto in this process."""

import ctypes
from contextlib import contextmanager

from host import CROSSING, c, c_text, c_word, check

UNSIGNED, TEXT, BYTES, POINTER = 2, 4, 5, 7
UNMODIFIED = 2**64 - 1
GROWTH = 64  # more than any call adds to its input

COUNTERS = ("calls", "bytes", "direct-crossings", "polled-crossings", "restores", "faults")


class Param(ctypes.Structure):
    _fields_ = (
        ("key", ctypes.c_char_p),
        ("type", ctypes.c_uint),
        ("data", ctypes.c_void_p),
        ("size", ctypes.c_size_t),
        ("return_size", ctypes.c_size_t),
    )


def params(values):
    """An OSSL_PARAM array. A value is an int, str, bytes, or (type, buffer or None, size)."""
    array = (Param * (len(values) + 1))()
    array.buffers = []
    for param, (key, value) in zip(array, values.items(), strict=False):
        kind, buffer, size = value if isinstance(value, tuple) else _store(value)
        array.buffers.append(buffer)
        param.key, param.type, param.size = key.encode(), kind, size
        param.data = None if buffer is None else ctypes.addressof(buffer)
        param.return_size = UNMODIFIED
    return array


def _store(value):
    if isinstance(value, int):
        return UNSIGNED, ctypes.c_uint64(value), 8
    kind, data = (TEXT, value.encode()) if isinstance(value, str) else (BYTES, value)
    return kind, ctypes.create_string_buffer(data), len(data)


def get_numbers(function, subject, keys):
    """{key: value} for those of `keys` that a get_params function answers."""
    array = params(dict.fromkeys(keys, 0))
    check(function(subject, array))
    answers = zip(keys, array, array.buffers, strict=False)
    return {key: number.value for key, param, number in answers if param.return_size != UNMODIFIED}


class Library:
    """A library context, whose ciphers must all come from `provider`."""

    def __init__(self, provider, config):
        self.provider = provider
        self.pointer = check(c_word.OSSL_LIB_CTX_new())
        check(c.OSSL_LIB_CTX_load_config(self.pointer, config))

    def fetch(self, name):
        """Uses the config's own property query, as an application does."""
        cipher = check(c_word.EVP_CIPHER_fetch(self.pointer, name, None))
        assert provider_of(cipher) == self.provider, f"{name} came from {provider_of(cipher)}"
        return cipher

    def counters(self):
        provider = c_word.EVP_CIPHER_get0_provider(self.fetch("AES-128-ECB"))
        return get_numbers(c.OSSL_PROVIDER_get_params, provider, COUNTERS)

    @contextmanager
    def serving(self, at_least_bytes=0):
        """Asserts that virtines worked inside the block, and then gives the counters' growth."""
        before, growth = self.counters(), {}
        yield growth
        growth.update({key: value - before[key] for key, value in self.counters().items()})
        assert_served(growth)
        assert growth["bytes"] >= at_least_bytes, growth


def assert_served(counters):
    assert counters["calls"] > 0, counters
    assert counters[f"{CROSSING}-crossings"] > 0, counters
    assert counters["faults"] == 0, counters


def provider_of(cipher):
    return c_text.OSSL_PROVIDER_get0_name(c_word.EVP_CIPHER_get0_provider(cipher)).decode()


class Cipher:
    """An EVP_CIPHER_CTX. A call that fails raises Refused."""

    def __init__(self, library, name, *, encrypt):
        self.pointer = c_word.EVP_CIPHER_CTX_new()
        check(c.EVP_CipherInit_ex2(self.pointer, library.fetch(name), None, None, encrypt, None))

    def __del__(self):
        c.EVP_CIPHER_CTX_free(self.pointer)

    def init(self, key=None, iv=None):
        check(c.EVP_CipherInit_ex2(self.pointer, None, key, iv, -1, None))
        return self

    def set(self, values):
        check(c.EVP_CIPHER_CTX_set_params(self.pointer, params(values)))
        return self

    def get(self, key, size):
        array = params({key: bytes(size)})
        check(c.EVP_CIPHER_CTX_get_params(self.pointer, array))
        return array.buffers[0].raw[: min(size, array[0].return_size)]

    def update_into(self, out, data, length):
        """EVP_CipherUpdate as it is; returns the length of the output."""
        written = ctypes.c_int()
        check(c.EVP_CipherUpdate(self.pointer, out, ctypes.byref(written), data, length))
        return written.value

    def aad(self, data):
        self.update_into(None, data, len(data))

    def update(self, data):
        """Works in place."""
        buffer = ctypes.create_string_buffer(data, len(data) + GROWTH)
        return ctypes.string_at(buffer, self.update_into(buffer, buffer, len(data)))

    def final(self):
        buffer, written = ctypes.create_string_buffer(GROWTH), ctypes.c_int()
        check(c.EVP_CipherFinal_ex(self.pointer, buffer, ctypes.byref(written)))
        return buffer.raw[: written.value]


def mac(library, name, key, message, settings):
    """EVP_Q_mac()."""
    out, size = ctypes.create_string_buffer(64), ctypes.c_size_t()
    check(
        c_word.EVP_Q_mac(
            *(library.pointer, name, None, None, params(settings), key, len(key)),
            *(message, len(message), out, len(out), ctypes.byref(size)),
        )
    )
    return out.raw[: size.value]
