"""Work that has no target of its own, searched for the worst ratios."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from . import targets
from .commands import enc_name, speed_name, time_enc, time_speed
from .contest import Contest, size_name
from .evp import Work, time_calls
from .machine import NEWER, OURS, SYSTEM
from .report import Report, figure, print_table

SIZES = [16, 61, 1408, 4099, 16384, 300_007, 16 << 20]


@dataclass(frozen=True)
class Mode:
    cipher: str
    pattern: str
    unit: int = 1  # sizes are rounded up to this
    largest: int = SIZES[-1]  # lower for modes that take seconds over 16 MiB natively
    peers: Sequence[str] = (SYSTEM, NEWER, OURS)


MODES = [
    Mode("AES-128-ECB", "stream"),
    Mode("AES-128-CBC", "stream"),
    Mode("AES-256-CBC", "record"),
    Mode("AES-128-CBC-CTS", "message"),
    Mode("AES-128-CBC-HMAC-SHA1", "stream", unit=16, largest=16384),
    Mode("AES-128-CBC-HMAC-SHA256", "stream", unit=16, largest=16384),
    Mode("AES-128-CTR", "stream"),
    Mode("AES-192-OFB", "stream"),
    Mode("AES-128-CFB", "stream"),
    Mode("AES-128-CFB8", "stream", largest=300_007),
    Mode("AES-128-CFB1", "stream", largest=16384),
    Mode("AES-256-XTS", "record"),
    Mode("AES-128-GCM", "record"),
    Mode("AES-256-GCM", "message"),
    Mode("AES-128-CCM", "record", largest=300_007),  # TLS's nonce limits it to under 16 MiB
    Mode("AES-128-OCB", "record"),
    Mode("AES-128-SIV", "message"),
    Mode("AES-128-GCM-SIV", "message", largest=300_007, peers=(NEWER, OURS)),  # 3.0 has none
    Mode("AES-128-WRAP", "message", unit=8, largest=16384),
    Mode("AES-128-WRAP-PAD", "message", largest=16384),
]


def _rank(report: Report, contests: Sequence[Contest]) -> None:
    report.rank(contest for contest in contests if contest.name not in targets.NAMES)


def _cell(contest: Contest) -> str:
    marks = {"near": "", "far": "f", "unsure": "?"}
    return " ".join(
        figure(part.ratio(over=part.peers[0])) + marks[distance]
        for distance, part in contest.by_distance().items()
    )


def modes(report: Report) -> None:
    """the ratio in every mode, both directions, 16 B to 16 MiB; f marks far cores"""
    rows = []
    for mode, decrypt in itertools.product(MODES, (False, True)):
        name = f"{mode.cipher} {mode.pattern} {'decrypt' if decrypt else 'encrypt'}"
        if not report.wants(name):
            continue
        sizes = [size + -size % mode.unit for size in SIZES if size <= mode.largest]
        contests = [
            time_calls(
                Work(mode.cipher, mode.pattern, size, decrypt), mode.peers, rounds=3, turn_ms=3
            )
            for size in sizes
        ]
        report.keep(contests)
        _rank(report, contests)
        over = "" if mode.peers[0] == SYSTEM else f", over {mode.peers[0]}"
        rows.append([name + over, *map(_cell, contests)])
    print_table(["Work", *map(size_name, SIZES)], rows)


def threads(report: Report) -> None:
    """as many threads as cores, and four times as many"""
    works = [
        Work(cipher, pattern, size, threads=count)
        for cipher, pattern in (("AES-128-GCM", "record"), ("AES-128-CBC", "stream"))
        for size in (1408, 16384, 1 << 20)
        for count in (2, 8)
    ]
    contests = [time_calls(work, rounds=3, turn_ms=50) for work in works if report.wants(work.name)]
    report.details(contests)
    _rank(report, contests)


def commands(report: Report) -> None:
    """openssl speed and openssl enc"""
    contests = [
        time_speed(cipher, size, decrypt=decrypt, rounds=1)
        for cipher, size, decrypt in (("AES-128-GCM", 1024, True), ("AES-256-CBC", 16384, False))
        if report.wants(speed_name(cipher, size, decrypt))
    ] + [
        time_enc(cipher, decrypt=decrypt, rounds=3)
        for cipher, decrypt in (
            ("AES-256-CBC", False),
            ("AES-256-CBC", True),
            ("AES-256-CTR", False),
        )
        if report.wants(enc_name(cipher, decrypt))
    ]
    report.details(contests)
    _rank(report, contests)
