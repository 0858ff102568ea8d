"""Signing and handshakes with a protected key."""

import contextlib
import functools
import os
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import support
from apps import Identity, Nginx, make_identity, total_work
from apps.nginx import FILES, URL

from .contest import Contest, Round, Turn, hold
from .machine import BARE, OURS, PROGRAMS, SCRATCH, SYSTEM, output_of, two_cores
from .report import Report, Verdict, figure, print_table
from .servers import nginx_turn

KINDS = {
    "RSA-2048": ["-algorithm", "RSA"],
    "P-256": ["-algorithm", "EC", "-pkeyopt", "ec_paramgen_curve:P-256"],
    "Ed25519": ["-algorithm", "ED25519"],
}
SIGNING_TARGETS = {"RSA-2048": 0.95, "P-256": 0.8}
HANDSHAKE_TARGET = 0.9
# A handshake's records make a dozen calls to AES. This suite makes none, and shows the key's cost.
SUITES = {"AES-GCM": "TLS_AES_256_GCM_SHA384", "ChaCha20": "TLS_CHACHA20_POLY1305_SHA256"}


@functools.cache
def _key_and_reference(kind: str) -> tuple[Path, Path]:
    key, reference = SCRATCH / f"{kind}.key", SCRATCH / f"{kind}.ref"
    support.openssl("genpkey", *KINDS[kind], "-out", key)
    support.run(support.VIRTINECTL, "protect", key, reference)
    return key, reference


def _time_signing(kind: str, way: str, *, rounds: int, free_core: bool = True) -> Contest:
    config = support.write_config(SCRATCH / "keys.cnf")
    cpus = ",".join(map(str, two_cores()[: 1 + free_core]))
    program = [PROGRAMS / "keys", config, *_key_and_reference(kind), way, rounds]
    results = []
    for line in output_of("taskset", "--cpu-list", cpus, *program).splitlines():
        round_trip, distance, *words = line.split()
        numbers = list(map(float, words))
        turns = {
            peer: Turn(numbers[3 * at], numbers[3 * at + 1], polled=numbers[3 * at + 2])
            for at, peer in enumerate((SYSTEM, OURS, BARE))
        }
        results.append(Round(float(round_trip), distance, turns))
    how = "one context" if way == "digest" else "a context each"
    return Contest(f"{kind} signing, {how}{'' if free_core else ', one core'}", 1, results)


def _handshake_turn(nginx: Nginx) -> Turn:
    """`polled` counts the calls to both guests."""

    def work() -> Counter[str]:
        pids = nginx.workers()
        return Counter(total_work(pids, "aes") + total_work(pids, "keys"))

    before = work()
    turn = nginx_turn(nginx, "1k")
    done = work() - before
    return replace(turn, polled=done["polled-crossings"] / max(done["calls"], 1))


def _time_handshakes(kind: str, cipher: str, *, rounds: int) -> Contest:
    """TLS 1.3 with no resumption. The worker and its load share a core, as in servers.py."""
    key, reference = _key_and_reference(kind)
    certificate = make_identity(SCRATCH, kind, key).certificate
    config = support.write_config(SCRATCH / "handshakes.cnf", poll_cpus=two_cores()[1])
    directives = f"""
        ssl_conf_command Ciphersuites {SUITES[cipher]};
        ssl_session_tickets off;
        keepalive_timeout 0;
    """
    with contextlib.ExitStack() as stack:
        servers = {
            peer: stack.enter_context(
                Nginx(
                    setting,
                    identity=Identity(certificate, file),
                    workers=1,
                    server=directives,
                    cpu=two_cores()[0],
                )
            )
            for peer, setting, file in (
                (SYSTEM, support.NATIVE_CONFIG, key),
                (OURS, config, reference),
            )
        }
        # wrk spins while it waits for a handshake. At equal priority, that makes the result the
        # scheduler's share for each process, and not the work that nginx does.
        for nginx in servers.values():
            (worker,) = nginx.workers()
            os.sched_setscheduler(worker, os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, os.sched_param(1))
        turns = {peer: functools.partial(_handshake_turn, each) for peer, each in servers.items()}
        contest = hold(f"nginx, full handshakes, {kind}, {cipher}", 1, turns, rounds)
        handshakes = sum(1e9 / each.turns[OURS].call_ns for each in contest.rounds)
        signatures = total_work(servers[OURS].workers(), "keys")["calls"]
        assert signatures > 0.95 * handshakes, (
            f"{signatures} signatures for {handshakes} handshakes"
        )
        assert servers[OURS].curl(f"{URL}/1k") == FILES["1k"], "nginx served a different file"
    return contest


def _print(contests: Sequence[Contest]) -> None:
    def row(name: str, distance: str, part: Contest) -> list[object]:
        times = [
            part.median(peer, which) / 1e3
            for which in ("call_ns", "cpu_ns")
            for peer in (SYSTEM, OURS)
        ]
        cores = f"{distance} ({len(part.rounds)})"
        return [name, cores, *times, part.ratio(), part.median(OURS, "polled")]

    print_table(
        [
            *("Work", "Cores (rounds)", "Native us", "Ours us", "Native CPU us", "Our CPU us"),
            *("Ratio", "Polled"),
        ],
        (row(each.name, *part) for each in contests for part in each.by_distance().items()),
    )


def _judge_one_core(contest: Contest) -> Verdict:
    excess = statistics.median(
        (each.turns[OURS].call_ns - each.turns[BARE].call_ns) / each.turns[SYSTEM].call_ns
        for each in contest.rounds
    )
    note = f"a bare {BARE} takes {figure(contest.median(BARE) / 1e3)} us"
    return Verdict(f"{contest.name}: time less one {BARE}, over native", excess, 1.1, True, note)


def signing(report: Report) -> None:
    """signing and nginx's handshakes with a protected key"""
    contests, verdicts = [], []
    for kind in filter(report.wants, KINDS):
        contests.append(_time_signing(kind, "message", rounds=9))
        if kind not in SIGNING_TARGETS:
            continue
        two = _time_signing(kind, "digest", rounds=15)
        one = _time_signing(kind, "digest", rounds=9, free_core=False)
        aes, chacha = (_time_handshakes(kind, cipher, rounds=9) for cipher in SUITES)
        contests += [two, one, aes, chacha]
        verdicts.append(Verdict(two.name, two.ratio(), SIGNING_TARGETS[kind]))
        if kind == "RSA-2048":
            verdicts.append(_judge_one_core(one))
        verdicts += [Verdict(each.name, each.ratio(), HANDSHAKE_TARGET) for each in (aes, chacha)]
    report.keep(contests)
    _print(contests)
    report.judge(verdicts)
