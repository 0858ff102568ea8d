"""One record or packet under GCM, or in TLS 1.3 under CCM, costs one crossing."""

import ctypes
import random
from contextlib import contextmanager

import pytest
import tls
from evp import Cipher
from host import Refused

DATA = random.Random(1).randbytes(tls.MAX_RECORD)
SIZES = (1, 64, 1400, 4096, tls.MAX_RECORD)


@contextmanager
def one_crossing(virtine):
    with virtine.serving() as growth:
        yield
    assert growth["direct-crossings"] + growth["polled-crossings"] == 1, growth


@pytest.mark.parametrize(
    ("version", "suite"),
    [
        ("TLSv1.2", "AES128-GCM-SHA256"),
        ("DTLSv1.2", "AES256-GCM-SHA384"),
        ("TLSv1.3", "TLS_AES_128_GCM_SHA256"),
        ("TLSv1.3", "TLS_AES_256_GCM_SHA384"),
        ("TLSv1.3", "TLS_AES_128_CCM_SHA256"),
    ],
)
def test_tls_record(virtine, native, credentials, version, suite):
    with tls.Connection(native, virtine, credentials.values(), version, suite) as connection:
        for size in SIZES:
            with one_crossing(virtine):
                tls.write(connection.server, DATA[:size])
            assert tls.read(connection.client) == DATA[:size]
            tls.write(connection.client, DATA[:size])
            with one_crossing(virtine):
                assert tls.read(connection.server) == DATA[:size]


def openvpn_packet(cipher, number, data, tag=None):
    """Out of place, and with the tag set after the data. Returns the output and the tag."""
    out = ctypes.create_string_buffer(len(data))
    cipher.init(iv=number.to_bytes(12)).aad(number.to_bytes(8))
    assert cipher.update_into(out, data, len(data)) == len(data)
    if tag:
        cipher.set({"tag": tag})
    assert cipher.final() == b""
    return out.raw, tag or cipher.get("tag", 16)


def test_openvpn_packet(virtine, native):
    sender, receiver, reference = (
        Cipher(library, "AES-256-GCM", encrypt=encrypt).init(DATA[:32])
        for library, encrypt in ((virtine, True), (virtine, False), (native, True))
    )
    for number, size in enumerate(SIZES):
        sealed, tag = openvpn_packet(reference, number, DATA[:size])
        with one_crossing(virtine):
            assert openvpn_packet(sender, number, DATA[:size]) == (sealed, tag)
        with one_crossing(virtine), pytest.raises(Refused):
            openvpn_packet(receiver, number, sealed, bytes(16))
        with one_crossing(virtine):
            assert openvpn_packet(receiver, number, sealed, tag) == (DATA[:size], tag)
