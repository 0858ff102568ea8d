"""Every AES suite of the host's libssl, against a peer that uses the default provider."""

import ctypes
import random

import host
import pytest
import tls
from host import Refused, c

import support

DATA = random.Random(1).randbytes(13 * tls.MAX_RECORD + 5)


def combinations():
    """(version, suite, encrypt_then_mac), for each version that a suite can be used with."""
    listing = host.openssl(
        *("ciphers", "-v", "-ciphersuites"),
        "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_AES_128_CCM_SHA256:"
        "TLS_AES_128_CCM_8_SHA256",
        "AES:@SECLEVEL=0",
        text=True,
    )
    older = [version for version in tls.VERSIONS if version != "TLSv1.3"]
    usable = {"TLSv1.3": ["TLSv1.3"], "TLSv1.2": ["TLSv1.2", "DTLSv1.2"]}
    for line in listing.stdout.splitlines():
        suite, since, *_, mac = line.split()
        for version in usable.get(since, older):
            for encrypt_then_mac in [True] if mac == "Mac=AEAD" else [True, False]:
                yield version, suite, encrypt_then_mac


COMBINATIONS = list(combinations())
assert len(COMBINATIONS) > 300, "the host lacks AES suites"

ONE_OF_EACH_KIND = [
    ("TLSv1.3", "TLS_AES_128_GCM_SHA256", True),
    ("TLSv1.3", "TLS_AES_128_CCM_SHA256", True),
    ("TLSv1.2", "AES256-GCM-SHA384", True),
    ("TLSv1.2", "AES128-CCM8", True),
    ("TLSv1.2", "AES128-SHA256", True),
    ("TLSv1.2", "AES128-SHA256", False),
    ("TLSv1.2", "ECDHE-RSA-AES256-SHA384", False),
    ("TLSv1", "AES256-SHA", False),
]


def exchange(virtine, connection, version):
    """The stitched ciphers take a write of four or eight full records as one multiblock call."""
    sizes = [1, 1000, tls.MAX_RECORD] + ([] if version.startswith("DTLS") else [len(DATA)])
    ends = (connection.client, connection.server)
    for sender, receiver in (ends, reversed(ends)):
        with virtine.serving(at_least_bytes=sum(sizes)):
            for size in sizes:
                tls.write(sender, DATA[:size])
                assert tls.read(receiver) == DATA[:size]


@pytest.mark.parametrize(
    ("version", "suite", "encrypt_then_mac"), support.sampled(COMBINATIONS, 16)
)
def test_server_runs_suite_in_virtines(
    virtine, native, credentials, version, suite, encrypt_then_mac
):
    ends = (native, virtine, credentials.values())
    with tls.Connection(*ends, version, suite, encrypt_then_mac) as connection:
        exchange(virtine, connection, version)


@pytest.mark.parametrize("kind", ONE_OF_EACH_KIND, ids=str)
def test_client_runs_suite_in_virtines(virtine, native, credentials, kind):
    with tls.Connection(virtine, native, credentials.values(), *kind) as connection:
        exchange(virtine, connection, kind[0])


@pytest.mark.parametrize("kind", ONE_OF_EACH_KIND, ids=str)
@pytest.mark.parametrize("position", [-1, -17, -90])
def test_damaged_record_is_refused(virtine, native, credentials, kind, position):
    with tls.Connection(native, virtine, credentials.values(), *kind) as connection:
        tls.write(connection.client, DATA[:100])
        wire, buffer = connection.wire_to[connection.server], ctypes.create_string_buffer(1000)
        record = bytearray(ctypes.string_at(buffer, c.BIO_read(wire, buffer, len(buffer))))
        record[position] ^= 1
        c.BIO_write(wire, bytes(record), len(record))
        with pytest.raises(Refused, match="bad record mac"):
            tls.read(connection.server)
