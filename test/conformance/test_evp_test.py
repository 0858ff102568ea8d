"""OpenSSL's own test program on its own vectors. Needs the 3.5 host."""

import os
import re
import subprocess

import host
import pytest
from evp import assert_served

import support

EVP_TEST = host.PREFIX / "bin" / "evp_test"
VECTORS = host.PREFIX / "vectors"
FILES = sorted(path.name for path in VECTORS.glob("evpciph_aes*.txt"))
assert len(FILES) >= 8, f"{VECTORS} lacks some vectors"


def results(output):
    """[(tests, errors, skipped)], one for each file."""
    found = re.findall(r"Completed (\d+) tests with (\d+) errors and (\d+) skipped", output)
    return [tuple(map(int, numbers)) for numbers in found]


def run_and_read_counters(config, vectors, folder):
    """A second input, an empty pipe, keeps the process alive while its counters are read."""
    pipe, log = folder / "pipe", folder / "log"
    os.mkfifo(pipe)

    def open_pipe():
        assert process.poll() is None, log.read_text()[-4000:]
        try:
            return os.open(pipe, os.O_WRONLY | os.O_NONBLOCK)
        except OSError:  # no reader yet
            return None

    with log.open("w") as output:
        command = [EVP_TEST, "-config", config, vectors, pipe]
        process = subprocess.Popen(command, env=support.environment(), stdout=output, stderr=output)
    try:
        writer = support.wait_until(open_pipe, "evp_test to finish its file", timeout=600)
        counters = support.read_counters(process.pid)
        os.close(writer)
        assert process.wait(support.scaled(30)) == 0, failures(log.read_text())
    finally:
        process.kill()
    return results(log.read_text())[0], counters["aes"]


def failures(output):
    return "\n".join(line for line in output.splitlines() if re.search("ERROR|error", line))[:4000]


def case(name):
    return pytest.param(name, marks=[pytest.mark.slow] if "cavs" in name else [])


@pytest.mark.parametrize("name", map(case, [*FILES, "evpmac_common.txt"]))
def test_evp_test_passes_in_virtines(config, tmp_path, name):
    natively = support.run(EVP_TEST, VECTORS / name, text=True)
    tests, _, skipped = results(natively.stdout + natively.stderr)[0]

    result, counters = run_and_read_counters(config, VECTORS / name, tmp_path)

    assert result == (tests, 0, skipped)
    assert_served(counters)
    if name in FILES:
        assert counters["calls"] >= tests
