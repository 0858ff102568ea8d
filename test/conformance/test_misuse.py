"""
Mistakes for which OpenSSL's own provider crashes or reads beyond its buffers. This one must refuse
them, show no key, and go on working. differential/hazards.c has the reasons.
"""

import contextlib
import ctypes

import pytest
from evp import Cipher
from host import Refused, c, check

KEY = bytes(range(101, 117))


def without_key(name):
    def mistake(library):
        cipher = Cipher(library, name, encrypt=True).init(iv=KEY)
        return cipher.set({"speed": 1}).update(bytes(32))

    return pytest.param(mistake, id=f"{name} without a key")


def gcm(library, encrypt):
    return Cipher(library, "AES-128-GCM", encrypt=encrypt).init(KEY)


def fixed_field_longer_than_the_iv(library):
    gcm(library, True).set({"tlsivfixed": bytes(13)}).update(bytes(32))


def fixed_field_longer_than_any_iv(library):
    gcm(library, False).set({"tlsivfixed": bytes(1000)}).update(bytes(32))


def invocation_field_longer_than_the_iv(library):
    gcm(library, False).set({"tlsivfixed": bytes(4)}).set({"tlsivinv": bytes(200)})


def empty_record_with_explicit_iv(library):
    cipher = Cipher(library, "AES-128-CBC", encrypt=False).init(KEY, KEY)
    cipher.set({"tls-version": 0x303, "tls-mac-size": 20}).update(b"")


def multiblock_size_without_fragment_size(library):
    Cipher(library, "AES-128-CBC-HMAC-SHA1", encrypt=True).init(KEY).get("tls1multi_maxbufsz", 8)


@pytest.mark.parametrize(
    "mistake",
    [
        *map(without_key, ["AES-128-CBC-CTS", "AES-128-WRAP", "AES-128-SIV"]),
        fixed_field_longer_than_the_iv,
        fixed_field_longer_than_any_iv,
        invocation_field_longer_than_the_iv,
        empty_record_with_explicit_iv,
        multiblock_size_without_fragment_size,
    ],
)
def test_mistake_is_refused_and_harms_no_other_context(virtine, native, mistake):
    ours, theirs = (gcm(library, True).init(iv=KEY) for library in (virtine, native))
    assert ours.update(b"before") == theirs.update(b"before")
    with pytest.raises(Refused):
        mistake(virtine)
    assert ours.update(b"after") == theirs.update(b"after")


@pytest.mark.parametrize("key", ["iv", "updated-iv"])
def test_large_buffer_for_the_ccm_iv_is_not_filled_with_the_key(virtine, key):
    cipher = Cipher(virtine, "AES-128-CCM", encrypt=True).init(KEY, b"a nonce")
    answer = cipher.get(key, 600)
    assert answer.startswith(b"a nonce")
    assert KEY not in answer


@pytest.mark.parametrize("encrypt", [True, False])
def test_partial_block_in_evp_cipher_writes_nothing_beyond_its_block(virtine, encrypt):
    cipher = Cipher(virtine, "AES-128-CBC", encrypt=encrypt).init(KEY, KEY)
    out = ctypes.create_string_buffer(64)
    with contextlib.suppress(Refused):
        check(c.EVP_Cipher(cipher.pointer, out, bytes(21), 21))
    assert out.raw[32:] == bytes(32)
