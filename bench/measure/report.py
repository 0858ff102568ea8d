"""Prints results as Markdown tables, and keeps every sample in results.json."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from tabulate import tabulate

from .contest import Contest
from .machine import NEWER, OURS, SYSTEM

WORST_SHOWN = 15


@dataclass(frozen=True)
class Verdict:
    """A figure beside its target. A figure of None was not seen in this run."""

    what: str
    figure: float | None
    target: float
    at_most: bool = False
    note: str = ""

    @property
    def outcome(self) -> str:
        if self.figure is None:
            return "not seen"
        met = self.figure <= self.target if self.at_most else self.figure >= self.target
        return "met" if met else "MISSED"


def figure(value: float | None) -> str:
    """To three digits, with no exponent."""
    if value is None or math.isnan(value):
        return ""
    decimals = 2 - math.floor(math.log10(abs(value))) if value else 0
    return f"{value:.{min(max(decimals, 0), 4)}f}"


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [[figure(cell) if isinstance(cell, float) else cell for cell in row] for row in rows]
    if cells:
        print(tabulate(cells, headings, "github", disable_numparse=True), end="\n\n", flush=True)


class Report:
    def __init__(self, folder: Path, machine: dict[str, str], only: str) -> None:
        self.folder = folder
        self._only = only.lower()
        self._saved: dict[str, Any] = {"machine": machine, "sections": {}}
        self._verdicts: list[Verdict] = []
        self._untargeted: list[Contest] = []
        folder.mkdir(parents=True, exist_ok=True)
        print_table(["Machine", ""], machine.items())

    def wants(self, name: str) -> bool:
        return self._only in name.lower()

    def begin(self, name: str, summary: str) -> None:
        print(f"## {name}: {summary}\n", flush=True)
        self._section: dict[str, Any] = {"contests": [], "verdicts": []}
        self._saved["sections"][name] = self._section

    def end(self, seconds: float) -> None:
        self._section["seconds"] = round(seconds, 1)
        (self.folder / "results.json").write_text(json.dumps(self._saved, indent=1) + "\n")
        print(f"({seconds:.0f} s)\n", flush=True)

    def keep(self, contests: Iterable[Contest]) -> None:
        self._section["contests"] += map(asdict, contests)

    def rank(self, contests: Iterable[Contest]) -> None:
        """Enters work that has no target in the search for the worst ratios."""
        self._untargeted += contests

    def text(self, output: str) -> None:
        self._section["text"] = output
        print(output, flush=True)

    def details(self, contests: Sequence[Contest]) -> None:
        """Keeps the samples, and prints a line for each peer at each distance."""
        self.keep(contests)
        print_table(
            [
                *("Work", "Cores (rounds, trip ns)", "Peer", "MB/s", "Ratio", "CPU s/GB"),
                *("p50 us", "p99 us", "Polled"),
            ],
            (row for contest in contests for row in _detail_rows(contest)),
        )

    def judge(self, verdicts: Sequence[Verdict]) -> None:
        self._verdicts += verdicts
        self._section["verdicts"] += [asdict(each) | {"outcome": each.outcome} for each in verdicts]
        _print_verdicts(verdicts)

    def conclude(self) -> None:
        if self._untargeted:
            print("## The worst ratios outside the table of targets\n")
            _print_worst(self._untargeted)
        outcomes = [verdict.outcome for verdict in self._verdicts]
        if "MISSED" in outcomes:
            print("## Missed targets\n")
            _print_verdicts([each for each in self._verdicts if each.outcome == "MISSED"])
        totals = (
            f"{outcomes.count(name)} {name.lower()}" for name in ("met", "MISSED", "not seen")
        )
        print(f"Targets: {', '.join(totals)}. Every sample is in {self.folder}/results.json.")


def _cores(distance: str, part: Contest) -> str:
    return f"{distance} ({len(part.rounds)}, {part.round_trip_ns():.0f})"


def _detail_rows(contest: Contest) -> Iterable[list[object]]:
    name = contest.name
    for distance, part in contest.by_distance().items():
        cores = _cores(distance, part)
        for peer in part.peers:
            polled = part.median(peer, "polled")
            yield [
                *(name, cores, peer),
                1e3 * part.size / part.median(peer),
                part.ratio(peer, over=part.peers[0]),
                part.median(peer, "cpu_ns") / part.size,
                part.median(peer, "p50_ns") / 1e3,
                part.median(peer, "p99_ns") / 1e3,
                f"{polled:.0%}" if peer == OURS and not math.isnan(polled) else "",
            ]
            name = cores = ""


def _print_verdicts(verdicts: Sequence[Verdict]) -> None:
    def row(verdict: Verdict) -> list[object]:
        target = f"{'at most' if verdict.at_most else 'at least'} {verdict.target:g}"
        return [verdict.what, verdict.figure, target, verdict.outcome, verdict.note]

    print_table(["Target", "Measured", "Wanted", "Outcome", "Note"], map(row, verdicts))


def _print_worst(contests: Sequence[Contest]) -> None:
    """Tiny calls pay for a crossing whatever the mode, so larger ones get a list of their own."""
    parts = [
        (part, distance)
        for contest in contests
        for distance, part in contest.by_distance().items()
        if SYSTEM in part.peers
    ]
    parts.sort(key=lambda pair: pair[0].ratio())
    for heading, least in ("Work of any size", 0), ("Work of 16 KiB or more", 16384):
        rows = [
            [part.name, _cores(distance, part), part.ratio(), part.ratio(over=NEWER)]
            for part, distance in parts
            if part.size >= least
        ]
        headings = [heading, "Cores (rounds, trip ns)", f"Over {SYSTEM}", f"Over {NEWER}"]
        print_table(headings, rows[:WORST_SHOWN])
