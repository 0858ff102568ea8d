"""Runs differential/, which needs the 3.5 host."""

import ctypes

import pytest
from evp import Cipher

import support

PROGRAM = support.BUILD / "test" / "conformance" / "differential-test"


@pytest.mark.parametrize(
    ("calls", "seed"),
    [
        (12_000 if support.EMULATED else 120_000, 1),
        pytest.param(600_000, 100_000, marks=pytest.mark.slow),
        pytest.param(10_000_000, 1_000_000, marks=pytest.mark.soak),
    ],
)
def test_random_call_sequences_behave_as_with_the_default_provider(config, calls, seed):
    result = support.run(PROGRAM, calls, seed, config=config, timeout=calls // 500, text=True)
    summary = result.stdout.splitlines()[-1]
    print(summary)
    assert int(summary.split()[2]) >= calls


def test_an_update_with_no_input_gives_the_held_block_once_padding_is_off(virtine, native):
    def held_block(library):
        cipher = Cipher(library, "AES-128-CBC", encrypt=False).init(bytes(16), bytes(16))
        assert cipher.update(bytes(16)) == b""
        out = ctypes.create_string_buffer(16)
        assert cipher.set({"padding": 0}).update_into(out, None, 0) == 16
        return out.raw

    assert held_block(virtine) == held_block(native)
