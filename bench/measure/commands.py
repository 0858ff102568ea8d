"""Samples from `openssl speed` and `openssl enc`."""

import filecmp
import random
import resource
import subprocess
import time
from collections.abc import Sequence
from functools import partial

import support
from apps import total_work

from .contest import Contest, Turn, hold, size_name
from .machine import OURS, SCRATCH, SYSTEM, Setting, output_of, settings

OPENSSL = "/usr/bin/openssl"
FILE_SIZE = 64 << 20


def children_cpu_ns() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1e9 * (usage.ru_utime + usage.ru_stime)


def _run(arguments: Sequence[str], setting: Setting) -> tuple[str, float, float]:
    """Returns the output, the time that it took and its CPU time."""
    cpu, start = children_cpu_ns(), time.monotonic_ns()
    output = output_of(OPENSSL, *arguments, config=setting.config, env=setting.env)
    return output, time.monotonic_ns() - start, children_cpu_ns() - cpu


def _check_that_virtines_serve(arguments: Sequence[str], setting: Setting) -> None:
    """In a run of its own, since reading the counters takes the second core."""
    environment = support.environment(setting.config)
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        [OPENSSL, *arguments], env=environment, stdout=quiet, stderr=quiet
    ) as job:
        try:
            support.wait_until(lambda: total_work([job.pid])["bytes"], "openssl to use virtines")
        finally:
            job.kill()


def speed_name(cipher: str, size: int, decrypt: bool = False) -> str:
    return f"openssl speed {'-decrypt ' if decrypt else ''}{cipher}, {size_name(size)}"


def time_speed(cipher: str, size: int, *, decrypt: bool = False, rounds: int) -> Contest:
    """The one measurement whose output goes unchecked: `speed` does not show it."""
    arguments = ["speed", "-mr", "-elapsed", "-seconds", "1", "-bytes", str(size), "-evp", cipher]
    arguments += ["-decrypt"] if decrypt else []

    def turn(setting: Setting) -> Turn:
        output, _, cpu_ns = _run(arguments, setting)
        (result,) = (line for line in output.splitlines() if line.startswith("+F:"))
        calls = float(result.split(":")[-1]) / size
        return Turn(1e9 / calls, cpu_ns / calls)

    peers = settings()
    _check_that_virtines_serve(arguments, peers[OURS])
    turns = {peer: partial(turn, setting) for peer, setting in peers.items()}
    return hold(speed_name(cipher, size, decrypt), size, turns, rounds)


def enc_name(cipher: str, decrypt: bool) -> str:
    return f"openssl enc {'-d ' if decrypt else ''}{cipher}, a file of {size_name(FILE_SIZE)}"


def time_enc(cipher: str, *, decrypt: bool, rounds: int) -> Contest:
    """A call is the whole command, start-up included."""
    keyed = ["enc", f"-{cipher}", "-K", "01" * 32, "-iv", "02" * 16]
    plain, sealed, result = (SCRATCH / name for name in ("plain", "sealed", "result"))
    peers = settings()
    plain.write_bytes(random.Random(0).randbytes(FILE_SIZE))
    _run([*keyed, "-in", str(plain), "-out", str(sealed)], peers[SYSTEM])
    source, expected = (sealed, plain) if decrypt else (plain, sealed)
    keyed += ["-d"] if decrypt else []

    def turn(peer: str) -> Turn:
        result.unlink(missing_ok=True)
        _, wall_ns, cpu_ns = _run([*keyed, "-in", str(source), "-out", str(result)], peers[peer])
        assert filecmp.cmp(result, expected, shallow=False), f"{peer} wrote a different file"
        return Turn(wall_ns, cpu_ns)

    _check_that_virtines_serve([*keyed, "-in", "/dev/zero"], peers[OURS])
    turns = {peer: partial(turn, peer) for peer in peers}
    return hold(enc_name(cipher, decrypt), FILE_SIZE, turns, rounds)
