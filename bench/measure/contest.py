"""Samples: peers take turns at one piece of work, round after round."""

import statistics
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from .machine import OURS, PROGRAMS, SYSTEM, output_of


@dataclass(frozen=True)
class Turn:
    """As struct turn in evp/turn.h. What a way of measuring cannot see is None."""

    call_ns: float
    cpu_ns: float
    p50_ns: float | None = None
    p99_ns: float | None = None
    longest_ns: float | None = None
    stalls: int | None = None
    polled: float | None = None


@dataclass(frozen=True)
class Round:
    round_trip_ns: float
    distance: str
    turns: dict[str, Turn]


@dataclass(frozen=True)
class Contest:
    name: str
    size: int  # bytes in a call
    rounds: list[Round]

    @property
    def peers(self) -> list[str]:
        return list(self.rounds[0].turns)

    def at(self, distance: str) -> "Contest":
        return replace(self, rounds=[each for each in self.rounds if each.distance == distance])

    def by_distance(self) -> dict[str, "Contest"]:
        """The near rounds and the far ones; only if there are neither, the unsure ones."""
        parts = {name: part for name in ("near", "far") if (part := self.at(name)).rounds}
        return parts or {"unsure": self}

    def median(self, peer: str, figure: str = "call_ns") -> float:
        """NaN if the figure is not known."""
        values = [getattr(each.turns[peer], figure) for each in self.rounds]
        return float("nan") if None in values else float(statistics.median(values))

    def ratio(self, peer: str = OURS, over: str = SYSTEM) -> float:
        """Of throughputs."""
        pairs = ((each.turns[peer], each.turns[over]) for each in self.rounds)
        return statistics.median(theirs.call_ns / ours.call_ns for ours, theirs in pairs)

    def round_trip_ns(self) -> float:
        return statistics.median(each.round_trip_ns for each in self.rounds)


def hold(name: str, size: int, peers: Mapping[str, Callable[[], Turn]], rounds: int) -> Contest:
    """A contest between other programs. Only our own speed depends on the distance between the
    cores, so that is probed on either side of our turn, which comes in the middle."""
    others = [peer for peer in peers if peer != OURS]
    results = []
    for _ in range(rounds):
        turns = {others[0]: peers[others[0]]()}
        before, _ = output_of(PROGRAMS / "round-trip").split()
        turns[OURS] = peers[OURS]()
        after, distance = output_of(PROGRAMS / "round-trip", before).split()
        turns |= {peer: peers[peer]() for peer in others[1:]}
        others.reverse()
        in_order = {peer: turns[peer] for peer in peers}
        results.append(Round((float(before) + float(after)) / 2, distance, in_order))
    return Contest(name, size, results)


def size_name(size: int) -> str:
    for unit, factor in ("MiB", 1 << 20), ("KiB", 1 << 10):
        if size % factor == 0:
            return f"{size // factor} {unit}"
    return f"{size} B"
