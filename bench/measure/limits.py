"""The targets other than throughput over native."""

import contextlib
import json
import os
import statistics
import subprocess
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import support

from . import softhsm
from .contest import Contest
from .evp import Work, time_calls
from .machine import (
    BARE,
    DIRECT,
    NEWER,
    OURS,
    PROGRAMS,
    SYSTEM,
    TOKEN,
    output_of,
    settings,
    two_cores,
)
from .report import Report, Verdict, figure
from .targets import judge_ratio

TOKEN_WORK = [Work("AES-128-ECB", "stream", size) for size in (16, 64, 256, 1408, 4096, 16384)]
DIRECT_WORK = [
    Work("AES-128-ECB", "stream", 16),
    *(Work("AES-128-GCM", "record", size) for size in (64, 1408, 16384)),
    Work("AES-128-CBC", "stream", 16384),
]
BUSY_WORK = [Work("AES-128-GCM", "record", size) for size in (1408, 16384)]
QUOTA_PERIOD_US = 100_000
LIFECYCLE = PROGRAMS / "lifecycle"


def _direct_verdict(contest: Contest) -> Verdict:
    overheads = [
        each.turns[DIRECT].call_ns / (each.turns[BARE].call_ns + each.turns[NEWER].call_ns)
        for each in contest.rounds
    ]
    direct, bare, cipher = (figure(contest.median(peer) / 1e3) for peer in (DIRECT, BARE, NEWER))
    what = f"{contest.name}: time of a direct call over {BARE} plus the cipher"
    note = f"{direct} us over {bare} + {cipher}"
    return Verdict(what, statistics.median(overheads), 1.1, at_most=True, note=note)


def crossings(report: Report) -> None:
    """a polled call against p11-kit, and a direct call against a bare KVM_RUN"""
    with softhsm.serving() as through:
        polled = [
            time_calls(work, (SYSTEM, OURS, TOKEN), rounds=15, turn_ms=8, through=through)
            for work in TOKEN_WORK
            if report.wants(work.name)
        ]
    direct = [
        time_calls(work, (NEWER, DIRECT, BARE), rounds=21, turn_ms=8)
        for work in DIRECT_WORK
        if report.wants(work.name)
    ]
    report.details(polled + direct)
    report.judge(
        [judge_ratio(f"{c.name}: near, over {TOKEN}", c.at("near"), 10, TOKEN) for c in polled]
        + [_direct_verdict(contest) for contest in direct]
    )


@contextlib.contextmanager
def _quota_of_one_cpu() -> Iterator[list[object]]:
    """Gives a command that runs another in a new control group."""
    top = Path("/sys/fs/cgroup")
    if (top / "cgroup.controllers").exists():
        limits = {"cpu.max": f"{QUOTA_PERIOD_US} {QUOTA_PERIOD_US}"}
    else:
        top /= "cpu"
        limits = dict.fromkeys(("cpu.cfs_period_us", "cpu.cfs_quota_us"), str(QUOTA_PERIOD_US))
    group = top / f"virtine-bench-{os.getpid()}"
    group.mkdir()
    try:
        for name, value in limits.items():
            (group / name).write_text(value)
        yield ["sh", "-c", 'echo $$ >"$0" && exec "$@"', group / "cgroup.procs"]
    finally:
        group.rmdir()


@contextlib.contextmanager
def _busy_neighbour() -> Iterator[None]:
    spin = ["timeout", "60", "sh", "-c", "while :; do :; done"]
    with subprocess.Popen(spin) as neighbour:
        try:
            yield
        finally:
            neighbour.terminate()


def _busy_contests(work: Work) -> Iterator[Contest]:
    def contest(condition: str, threads: int = 1, through: Sequence[object] = ()) -> Contest:
        # A turn spans several periods of a quota, and many slices of the scheduler.
        crowded = replace(work, threads=threads)
        result = time_calls(crowded, (SYSTEM, DIRECT, OURS), rounds=3, turn_ms=200, through=through)
        return replace(result, name=f"{work.name}, {condition}")

    yield contest("one CPU", through=["taskset", "--cpu-list", two_cores()[0]])
    with _quota_of_one_cpu() as through:
        yield contest("a quota of one CPU", through=through)
    yield contest("4 threads on 2 cores", threads=4)
    with _busy_neighbour():
        yield contest("another process busy")


def _stall_verdict(contest: Contest) -> Verdict:
    """Where threads outnumber cores both stall, by chance a little more or less."""
    ours, direct = (contest.median(peer, "stalls") for peer in (OURS, DIRECT))
    longest = [figure(contest.median(peer, "longest_ns") / 1e6) for peer in (OURS, DIRECT)]
    note = f"direct has {direct:g}; the longest waits are {longest[0]} ms and direct's {longest[1]}"
    what = f"{contest.name}: stalls of 1 ms in a turn"
    return Verdict(what, float(ours), round(1.1 * direct + 1), at_most=True, note=note)


def busy(report: Report) -> None:
    """auto against direct, with no core free"""
    contests = [c for work in BUSY_WORK if report.wants(work.name) for c in _busy_contests(work)]
    report.details(contests)
    report.judge(
        [Verdict(f"{c.name}: auto over direct", c.ratio(over=DIRECT), 0.9) for c in contests]
        + [_stall_verdict(contest) for contest in contests]
    )


def _start_up_verdict(config: Path) -> Verdict:
    def start_ms(environment: dict[str, str]) -> float:
        start = time.monotonic_ns()
        _, status = os.waitpid(os.posix_spawn(LIFECYCLE, (LIFECYCLE, "start"), environment), 0)
        assert status == 0, f"{LIFECYCLE} failed"
        return (time.monotonic_ns() - start) / 1e6

    # An empty config would take another path through libcrypto's own start-up.
    without = config.with_name("without-virtine.cnf")
    without.write_text(config.read_text().replace("virtine = virtine_sect", ""))
    native, ours = support.environment(without), support.environment(config)
    pairs = [(start_ms(native), start_ms(ours)) for _ in range(200)]
    note = f"{figure(statistics.median(pair[0] for pair in pairs))} ms without the provider"
    delay = statistics.median(late - early for early, late in pairs)
    return Verdict("Later start of a process that uses no AES, ms", delay, 0.5, True, note)


def _first_operation_verdicts(config: Path) -> Iterator[Verdict]:
    def medians_ms(config: Path) -> dict[str, float]:
        runs = [json.loads(output_of(LIFECYCLE, "first", config=config)) for _ in range(31)]
        return {key: statistics.median(run[key] for run in runs) / 1e6 for key in runs[0]}

    ours, native = medians_ms(config), medians_ms(support.NATIVE_CONFIG)
    for key, where, limit in ("parent_ns", "", 5), ("child_ns", " in a forked child", 1.3):
        note = f"fetch, key and one record; {figure(native[key])} ms native"
        yield Verdict(f"First operation{where}, ms", ours[key], limit, True, note)


def _resting_verdicts(config: Path) -> Iterator[Verdict]:
    resting = json.loads(output_of(LIFECYCLE, "resting", config=config))
    note = "all threads but the sleeping caller, to the nearest 10 us"
    idle = round(resting["idle_cpu_ns"] / 1e6, 2) + 0.0
    yield Verdict("CPU in an idle second, ms", idle, 0, True, note)
    yield Verdict("AES image, MB", int(output_of(PROGRAMS / "image-size")) / 1e6, 1.5, True)
    note = "after calls of 1 MiB; the kernel's own memory is not counted"
    yield Verdict(
        "Private memory of a virtine, MiB", resting["virtine_bytes"] / 2**20, 1, True, note
    )
    yield Verdict("A keyed GCM context, KiB", resting["context_bytes"] / 2**10, 2, True)


def costs(report: Report) -> None:
    """start-up, the first operation, memory, and CPU time when calls are rare"""
    slow = time_calls(
        BUSY_WORK[0], (SYSTEM, DIRECT, OURS), rounds=3, turn_ms=400, options=["--pause-us=10000"]
    )
    report.keep([slow])
    ours, direct = (slow.median(peer, "cpu_ns") for peer in (OURS, DIRECT))
    note = f"{figure(ours / 1e3)} us a call over {figure(direct / 1e3)}"
    config = settings()[OURS].config
    report.judge(
        [
            Verdict("CPU of auto over direct at 100 calls a second", ours / direct, 2, True, note),
            _start_up_verdict(config),
            *_first_operation_verdicts(config),
            *_resting_verdicts(config),
        ]
    )
