"""EVP_SKEY, the key object of OpenSSL 3.5 and later, which only its own provider's ciphers take."""

import ctypes

import pytest
from evp import Cipher
from host import Refused, c, c_word, check

KEY = bytes(range(64))


def import_key(library, kind, key):
    return check(c_word.EVP_SKEY_import_raw_key(library.pointer, kind, key, len(key), None))


def raw_key(skey):
    key, size = ctypes.c_void_p(), ctypes.c_size_t()
    check(c.EVP_SKEY_get0_raw_key(skey, ctypes.byref(key), ctypes.byref(size)))
    return ctypes.string_at(key, size.value)


def encrypt(library, name, kind, key, iv):
    skey = import_key(library, kind, key)
    cipher = Cipher(library, name, encrypt=True)
    check(c.EVP_CipherInit_SKEY(cipher.pointer, None, skey, iv, len(iv), 1, None))
    c.EVP_SKEY_free(skey)
    return cipher.update(KEY) + cipher.final()


@pytest.mark.parametrize(
    ("name", "kind", "key_size", "iv_size"),
    [
        ("AES-128-CBC", "AES", 16, 16),
        ("AES-192-CTR", "AES-192-CTR", 24, 16),
        ("AES-256-GCM", "AES", 32, 12),
        ("AES-256-GCM", "AES-256-GCM", 32, 20),
        ("AES-128-OCB", "AES", 16, 9),
        ("AES-256-XTS", "AES-256-XTS", 64, 16),
    ],
)
def test_key_object_encrypts_in_virtines(virtine, native, name, kind, key_size, iv_size):
    arguments = (name, kind, KEY[:key_size], KEY[:iv_size])
    with virtine.serving():
        assert encrypt(virtine, *arguments) == encrypt(native, *arguments)


@pytest.mark.parametrize(("key_size", "iv_size"), [(17, 16), (32, 16), (16, 15)])
def test_wrong_size_is_refused_as_by_the_default_provider(virtine, native, key_size, iv_size):
    def refusal(library):
        with pytest.raises(Refused) as caught:
            encrypt(library, "AES-128-CBC", "AES", KEY[:key_size], KEY[:iv_size])
        return caught.value.codes

    assert refusal(virtine) == refusal(native)


def test_key_object_gives_its_bytes_back(virtine):
    assert raw_key(import_key(virtine, "AES", KEY[:24])) == KEY[:24]


def test_generic_key_serves_other_ciphers_and_takes_no_aes_past_the_virtines(virtine):
    skey = import_key(virtine, "GENERIC-SECRET", KEY[:32])
    context = c_word.EVP_CIPHER_CTX_new()
    chacha = check(c_word.EVP_CIPHER_fetch(virtine.pointer, "ChaCha20", None))
    check(c.EVP_CipherInit_SKEY(context, chacha, skey, KEY, 16, 1, None))
    with pytest.raises(Refused, match="initialization error"):
        check(c.EVP_CipherInit_SKEY(context, virtine.fetch("AES-256-CTR"), skey, KEY, 16, 1, None))
