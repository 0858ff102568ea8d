"""The chart in docs/performance.md."""

from collections.abc import Sequence

import matplotlib
from matplotlib.figure import Figure

from . import softhsm
from .contest import Contest, size_name
from .evp import Work, time_calls
from .machine import DIRECT, NEWER, OURS, SYSTEM, TOKEN, describe
from .report import Report

SIZES = [16 << shift for shift in range(0, 18, 2)]
PEERS = (SYSTEM, NEWER, OURS, DIRECT)

# Each is a peer, the distance that its rounds must have, and how to draw them.
LINES = [
    (SYSTEM, None, {"color": "black"}),
    (NEWER, None, {"color": "grey", "linestyle": ":"}),
    (OURS, "near", {"color": "tab:blue", "marker": "o", "label": "virtine, near cores"}),
    (OURS, "far", {"color": "tab:cyan", "marker": "s", "label": "virtine, far cores"}),
    (DIRECT, None, {"color": "tab:orange", "marker": "^", "label": "virtine, no free core"}),
    (TOKEN, None, {"color": "tab:red", "marker": "x", "label": "SoftHSM behind p11-kit"}),
]


def _points(contests: Sequence[Contest], peer: str, distance: str | None) -> dict[int, float]:
    """MB/s by size."""
    parts = (contest.at(distance) if distance else contest for contest in contests)
    return {
        part.size: 1e3 * part.size / part.median(peer)
        for part in parts
        if part.rounds and peer in part.peers
    }


def _plot(panels: dict[str, list[Contest]]) -> Figure:
    versions = {peer: " ".join(describe()[peer].split()[:2]) for peer in (SYSTEM, NEWER)}
    chart = Figure(figsize=(10, 4.2), layout="constrained")
    all_axes = chart.subplots(1, len(panels), sharey=True)
    for axes, (title, contests) in zip(all_axes, panels.items(), strict=True):
        for peer, distance, style in LINES:
            if points := _points(contests, peer, distance):
                look = {"label": versions.get(peer), "markersize": 4, **style}
                axes.loglog(list(points), list(points.values()), **look)
        axes.set(title=title, xlabel="Bytes in a call")
        axes.set_xticks(SIZES[::2], map(size_name, SIZES[::2]))
        axes.minorticks_off()
        axes.yaxis.set_major_formatter("{x:g}")
        axes.grid(alpha=0.3)
        axes.legend(loc="lower right", fontsize="small")
    all_axes[0].set_ylabel("MB/s")
    return chart


def draw(report: Report) -> None:
    """throughput by size, drawn as throughput.svg"""

    def series(cipher: str, pattern: str, peers: Sequence[str]) -> list[Contest]:
        return [
            time_calls(Work(cipher, pattern, size), peers, rounds=15, turn_ms=3, through=through)
            for size in SIZES
        ]

    with softhsm.serving() as through:
        panels = {
            "AES-128-GCM, TLS 1.3 records": series("AES-128-GCM", "record", PEERS),
            "AES-128-ECB, updates": series("AES-128-ECB", "stream", (*PEERS, TOKEN)),
        }
    report.keep(contest for contests in panels.values() for contest in contests)
    path = report.folder / "throughput.svg"
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "virtine"}):
        _plot(panels).savefig(path, metadata={"Date": None, "Creator": None})
    report.text(f"Drew {path}.\n")
