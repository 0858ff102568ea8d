"""The table of throughput targets."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from . import commands, servers
from .contest import Contest
from .evp import Work, time_calls
from .machine import NEWER, SYSTEM
from .report import Report, Verdict, figure

PASSES = 2  # over the whole table, to give the cores time to move
FEWEST_ROUNDS = 3


@dataclass(frozen=True)
class Target:
    name: str
    measure: Callable[[], Contest]
    near: float
    far: float
    near_over_newer: float | None = None


def _evp(work: Work, *ratios: float) -> Target:
    return Target(work.name, partial(time_calls, work, rounds=50, turn_ms=8), *ratios)


def _nginx(file: str, near: float, far: float) -> Target:
    return Target(servers.nginx_name(file), partial(servers.time_nginx, file, rounds=4), near, far)


SPEED = "AES-128-GCM", 16384
TARGETS = [
    _evp(Work("AES-128-CBC", "stream", 16384), 0.93, 0.85),
    _evp(Work("AES-128-GCM", "record", 16384), 2.0, 0.8, 0.5),
    Target(commands.speed_name(*SPEED), partial(commands.time_speed, *SPEED, rounds=3), 1.5, 0.65),
    _evp(Work("AES-256-XTS", "stream", 16384), 1.3, 0.5),
    _evp(Work("AES-128-CTR", "stream", 16384), 0.7, 0.35),
    _evp(Work("AES-128-GCM", "record", 1408), 0.8, 0.3),
    _evp(Work("AES-128-GCM", "record", 64), 0.35, 0.15),
    _nginx("1k", 0.96, 0.9),
    _nginx("1m", 1.05, 0.9),
    Target(servers.TUNNEL_NAME, partial(servers.time_tunnel, rounds=4), 0.95, 0.9),
]
NAMES = {target.name for target in TARGETS}


def judge_ratio(what: str, part: Contest, target: float, over: str = SYSTEM) -> Verdict:
    count = len(part.rounds)
    if count < FEWEST_ROUNDS:
        return Verdict(what, None, target, note=f"{count} rounds")
    note = f"{count} rounds"
    if over == SYSTEM:
        note += f"; native {NEWER} gives {figure(part.ratio(NEWER))}"
    return Verdict(what, part.ratio(over=over), target, note=note)


def throughput(report: Report) -> None:
    """throughput against the table of targets, with a second core free"""
    chosen = [target for target in TARGETS if report.wants(target.name)]
    contests = [target.measure() for target in chosen]
    for _ in range(PASSES - 1):
        for target, contest in zip(chosen, contests, strict=True):
            contest.rounds.extend(target.measure().rounds)
    report.details(contests)

    verdicts = []
    for target, contest in zip(chosen, contests, strict=True):
        near, far = contest.at("near"), contest.at("far")
        verdicts.append(judge_ratio(f"{target.name}: near", near, target.near))
        if target.near_over_newer is not None:
            what = f"{target.name}: near, over {NEWER}"
            verdicts.append(judge_ratio(what, near, target.near_over_newer, over=NEWER))
        verdicts.append(judge_ratio(f"{target.name}: far", far, target.far))
    report.judge(verdicts)
