"""
Where OpenSSL's ciphers draw random bytes, a virtine's are fresh each time, though it starts each
call from one snapshot. The differential test takes these bytes on trust.
"""

import ctypes
import os

import pytest
from evp import BYTES, POINTER, Cipher, get_numbers, params
from host import c, check

KEY = bytes(range(16))
TLS_1_2 = 0x303
REPEATS = 50


def generated_iv(library):
    cipher = Cipher(library, "AES-128-GCM", encrypt=True).init(KEY)
    cipher.update(b"data")
    return cipher.get("iv", 12)


def nonce_after_fixed_field(library):
    cipher = Cipher(library, "AES-128-GCM", encrypt=True).init(KEY)
    return cipher.set({"tlsivfixed": b"four"}).get("tlsivgen", 8)


def multiblock_iv(library):
    cipher = Cipher(library, "AES-128-CBC-HMAC-SHA1", encrypt=True).init(KEY, KEY)
    out = ctypes.create_string_buffer(5000)
    data = {"tls1multi_enc": (BYTES, out, 4096), "tls1multi_encin": bytes(4096)}
    header = ctypes.create_string_buffer(bytes(9) + TLS_1_2.to_bytes(2), 13)
    cipher.set({"mackey": KEY, "tls1multi_interleave": 4, "tls1multi_aad": (BYTES, header, 4096)})
    get_numbers(c.EVP_CIPHER_CTX_get_params, cipher.pointer, ["tls1multi_aadpacklen"])
    cipher.set({"tls1multi_interleave": 4, **data})
    return out.raw[5:21]


def mac_after_bad_padding(library):
    """Anything but random bytes here would make a padding oracle."""
    record = Cipher(library, "AES-128-CBC", encrypt=True).init(KEY, KEY).update(bytes(63) + b"\3")
    cipher = Cipher(library, "AES-128-CBC", encrypt=False).init(KEY, KEY)
    cipher.set({"tls-version": TLS_1_2, "tls-mac-size": 20}).update(record)
    mac = ctypes.c_void_p()
    check(c.EVP_CIPHER_CTX_get_params(cipher.pointer, params({"tls-mac": (POINTER, mac, 20)})))
    return ctypes.string_at(mac, 20)


DRAWS = [generated_iv, nonce_after_fixed_field, multiblock_iv, mac_after_bad_padding]


@pytest.mark.parametrize("draw", DRAWS)
def test_every_byte_varies_and_no_draw_repeats(virtine, draw):
    with virtine.serving():
        draws = [draw(virtine) for _ in range(REPEATS)]
    assert len(set(draws)) == REPEATS
    assert all(len(set(column)) > REPEATS // 2 for column in zip(*draws, strict=True))


@pytest.mark.parametrize("draw", DRAWS)
def test_child_process_draws_other_bytes_than_its_parent(virtine, draw):
    size = len(draw(virtine))
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.write(writer, draw(virtine))
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader, "rb") as pipe:
        childs = pipe.read()
    os.waitpid(child, 0)
    assert len(childs) == size
    assert childs not in [draw(virtine) for _ in range(REPEATS)]
