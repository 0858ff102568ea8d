"""Long streams, long updates, and the limits of the modes that need a whole message."""

import ctypes
import mmap
import random
import re
from contextlib import contextmanager
from pathlib import Path

import pytest
from evp import BYTES, GROWTH, Cipher
from host import Refused

import support

MIB = 2**20
GIB = 2**30
WHOLE_MESSAGE_LIMIT = 256 * MIB
GCM_SIV_AAD_LIMIT = 256 * 1024
EXTRA_MEMORY = 8 * MIB

# Its length shares no large factor with the provider's chunks, so no two chunks hold the same.
PATTERN = random.Random(1).randbytes(MIB + 48)
KEY = PATTERN[:64]
slow, soak = pytest.mark.slow, pytest.mark.soak
memcmp = ctypes.CDLL(None).memcmp
memcmp.argtypes = (ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)


@pytest.fixture(scope="module")
def area():
    """The address of 1 GiB and a little more."""
    with mmap.mmap(-1, GIB + MIB, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS) as memory:
        yield ctypes.addressof(ctypes.c_char.from_buffer(memory))


def pieces(size):
    """(offset, length) for each repeat of the pattern."""
    return [(at, min(len(PATTERN), size - at)) for at in range(0, size, len(PATTERN))]


def fill(address, size):
    for at, length in pieces(size):
        ctypes.memmove(address + at, PATTERN, length)


def holds_pattern(address, size):
    return all(memcmp(address + at, PATTERN, length) == 0 for at, length in pieces(size))


@contextmanager
def constant_memory():
    """Guest memory is mapped into this process, so it counts too."""

    def peak():
        return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])

    Path("/proc/self/clear_refs").write_text("5")
    before = peak()
    yield
    assert peak() - before < EXTRA_MEMORY


def start(library, mode, encrypt):
    cipher = Cipher(library, f"AES-128-{mode}", encrypt=encrypt)
    if mode == "CCM":
        cipher.set({"tag": (BYTES, None, 16)})
    return cipher.init(KEY, KEY).set({"padding": 0})


def tag_of(cipher, mode):
    assert cipher.final() == b""
    return cipher.get("tag", 16) if mode in ("GCM", "OCB", "CCM", "SIV", "GCM-SIV") else None


def sized(size, quick, thorough, slowest=(), *, least=2 * EXTRA_MEMORY):
    """Cases for each suite. The emulator has time for only a fraction of `size`, but `least`
    keeps that large enough for constant_memory() to notice a copy."""
    if support.EMULATED:
        size = max(size // 256, least)
    suites = [((), quick), (slow, thorough), (soak, slowest)]
    return [pytest.param(mode, size, marks=marks) for marks, modes in suites for mode in modes]


@pytest.mark.parametrize(
    ("mode", "size"), sized(5 * GIB, [], ["GCM", "CTR"], ["OCB", "ECB", "CBC", "CFB", "OFB"])
)
def test_long_stream_is_right_in_constant_memory(virtine, native, mode, size):
    ours, theirs = start(virtine, mode, True), start(native, mode, True)
    got, wanted = (ctypes.create_string_buffer(PATTERN) for _ in range(2))
    with virtine.serving(at_least_bytes=size), constant_memory():
        for at, length in pieces(size):
            assert ours.update_into(got, PATTERN, length) == length
            theirs.update_into(wanted, PATTERN, length)
            assert memcmp(got, wanted, length) == 0, f"after {at} bytes"
        assert tag_of(ours, mode) == tag_of(theirs, mode)


@pytest.mark.parametrize(
    ("mode", "size"),
    [
        *sized(GIB, ["GCM"], ["ECB", "CBC", "CTR", "CFB", "OFB", "OCB"], ["CFB8", "CFB1"]),
        *sized(16 * MIB, [], ["CFB8", "CFB1"], least=0),
    ],
)
def test_one_long_update_is_right_in_constant_memory(virtine, native, area, mode, size):
    fill(area, size)
    with virtine.serving(at_least_bytes=size), constant_memory():
        ours = start(virtine, mode, True)
        assert ours.update_into(area, area, size) == size
        tag = tag_of(ours, mode)

    theirs, wanted = start(native, mode, True), ctypes.create_string_buffer(len(PATTERN))
    for at, length in pieces(size):
        theirs.update_into(wanted, PATTERN, length)
        assert memcmp(area + at, wanted, length) == 0, f"after {at} bytes"
    assert tag == tag_of(theirs, mode)

    with virtine.serving(at_least_bytes=size), constant_memory():
        decrypt_and_check(virtine, mode, area, size, tag)
    assert holds_pattern(area, size)


def decrypt_and_check(library, mode, address, size, tag):
    cipher = start(library, mode, False)
    if tag:
        cipher.set({"tag": tag})
    written = cipher.update_into(address, address, size)
    assert cipher.final() == b""
    return written


@pytest.mark.parametrize(("mode", "size"), sized(GIB // 4, ["GCM"], ["OCB"]))
def test_long_aad_is_right_in_constant_memory(virtine, native, area, mode, size):
    fill(area, size)
    ours, theirs = start(virtine, mode, True), start(native, mode, True)
    with virtine.serving(), constant_memory():
        assert ours.update_into(None, area, size - 1) == theirs.update_into(None, area, size - 1)
        assert tag_of(ours, mode) == tag_of(theirs, mode)


def test_cfb1_counts_bits_across_chunks(virtine, native):
    def encrypt(library):
        out = ctypes.create_string_buffer(b"\xff" * len(PATTERN))
        cipher = start(library, "CFB1", True).set({"use-bits": 1})
        return cipher.update_into(out, PATTERN, 8 * 300_000 + 3), out.raw

    with virtine.serving():
        assert encrypt(virtine) == encrypt(native)


WHOLE_MESSAGE_MODES = ["CCM", "SIV", "GCM-SIV", "CBC-CTS", "WRAP", "WRAP-PAD"]


@pytest.mark.parametrize(
    ("mode", "size"),
    [
        *sized(64 * MIB, WHOLE_MESSAGE_MODES[:4], ["WRAP-PAD"], ["WRAP"], least=MIB),
        *sized(WHOLE_MESSAGE_LIMIT, [], ["CCM", "CBC-CTS"], least=MIB),
        ("XTS", 16 * MIB),
    ],
)
def test_long_whole_message_is_right(virtine, native, area, mode, size):
    got, wanted = area, area + size + GROWTH
    fill(got, size)
    fill(wanted, size)
    ours, theirs = start(virtine, mode, True), start(native, mode, True)
    with virtine.serving(at_least_bytes=2 * size):
        written = ours.update_into(got, got, size)
        assert written == theirs.update_into(wanted, wanted, size)
        assert memcmp(got, wanted, written) == 0
        tag = tag_of(ours, mode)
        assert tag == tag_of(theirs, mode)
        assert decrypt_and_check(virtine, mode, got, written, tag) == size
    assert holds_pattern(got, size)


@pytest.mark.parametrize("mode", WHOLE_MESSAGE_MODES)
def test_message_past_the_limit_is_refused_untouched(virtine, native, area, mode):
    fill(area, MIB)
    cipher = start(virtine, mode, True)
    with constant_memory(), pytest.raises(Refused, match="256 MiB"):
        cipher.update_into(area, area, WHOLE_MESSAGE_LIMIT + 16)
    assert holds_pattern(area, MIB)
    assert cipher.update(KEY) == start(native, mode, True).update(KEY)


@pytest.mark.parametrize("size", [16 * MIB + 1, GIB])
def test_xts_past_its_own_maximum_is_refused(virtine, area, size):
    with pytest.raises(Refused, match="xts data unit is too large"):
        start(virtine, "XTS", True).update_into(area, area, size)


def test_gcm_siv_takes_aad_up_to_its_limit(virtine, native):
    ours, theirs = start(virtine, "GCM-SIV", True), start(native, "GCM-SIV", True)
    for cipher in (ours, theirs):
        for length in (1000, GCM_SIV_AAD_LIMIT - 1000):
            cipher.aad(PATTERN[:length])
    with pytest.raises(Refused, match="256 KiB"):
        ours.aad(b"x")
    assert ours.update(KEY) == theirs.update(KEY)
    assert tag_of(ours, "GCM-SIV") == tag_of(theirs, "GCM-SIV")
