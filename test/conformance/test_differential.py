"""Runs differential/, which needs the 3.5 host."""

import pytest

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
