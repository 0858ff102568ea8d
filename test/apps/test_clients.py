"""curl and Python's ssl, each fetching from a stock nginx."""

import subprocess
import sys

import pytest

import support

from .nginx import FILES, URL, Nginx, curl_command
from .programs import program
from .work import total_work


@pytest.fixture(scope="module")
def nginx():
    with Nginx(support.NATIVE_CONFIG) as server:
        yield server


@pytest.mark.parametrize("version", ["1.2", "1.3"])
def test_curl_downloads_a_file(nginx, crossing_config, version):
    command = [*curl_command(nginx.identity), "--no-buffer", "--tls-max", version, f"{URL}/1m"]
    # Its second URL keeps curl waiting for input while we read its counters.
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with nginx.start(*command, "file:///dev/stdin", config=crossing_config, **pipes) as curl:
        assert curl.stdout.read(len(FILES["1m"])) == FILES["1m"]
        assert total_work([nginx.pid_of(program("curl"))])["bytes"] >= len(FILES["1m"])
    assert curl.returncode == 0


def test_python_downloads_in_threads_and_forked_children(nginx, crossing_config):
    result = nginx.run(
        *(sys.executable, "-m", "apps.ssl_client", nginx.identity.certificate),
        config=crossing_config,
        env={"PYTHONPATH": support.SOURCE / "test"},
    )
    assert result.stdout == b"all transfers are right\n"
