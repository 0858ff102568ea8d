"""Compares AES in virtines with native AES. Run it with ./dev bench, on an idle machine.

A ratio is our throughput over a peer's in the same round, and every figure is a median of rounds.
It fails if a program fails or gives wrong output, but not if a target is missed.
"""

import argparse
import os
import subprocess
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path

# The benchmark starts its servers with the tests' own harness.
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from measure import chart, keys, limits, machine, others, sweep, targets
from measure.report import Report

SECTIONS: dict[str, Callable[[Report], None]] = {
    "targets": targets.throughput,
    "crossings": limits.crossings,
    "busy": limits.busy,
    "costs": limits.costs,
    "modes": sweep.modes,
    "threads": sweep.threads,
    "commands": sweep.commands,
    "keys": keys.signing,
    "chart": chart.draw,
    "paper": others.paper,
}


def read_arguments() -> argparse.Namespace:
    listing = "\n".join(f"  {name:10} {section.__doc__}" for name, section in SECTIONS.items())
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description=__doc__,
        epilog=f"sections:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("sections", nargs="*", metavar="SECTION", help="all of them by default")
    parser.add_argument(
        "--only", default="", metavar="TEXT", help="time only the work with TEXT in its name"
    )
    parser.add_argument(
        "--output",
        type=Path,
        default=machine.PROGRAMS / "results",
        metavar="FOLDER",
        help="for results.json and throughput.svg; build/bench/results by default",
    )
    arguments = parser.parse_args()
    for name in arguments.sections:
        if name not in SECTIONS:
            parser.error(f"there is no section {name!r}; choose from {', '.join(SECTIONS)}")
    return arguments


def main() -> None:
    arguments = read_arguments()
    if os.geteuid() != 0:
        sys.exit("The benchmark makes namespaces and a control group, so it needs root.")
    os.sched_setaffinity(0, machine.two_cores())
    report = Report(arguments.output, machine.describe(), arguments.only)
    failed = []
    for name in arguments.sections or SECTIONS:
        start = time.monotonic()
        report.begin(name, SECTIONS[name].__doc__ or "")
        try:
            SECTIONS[name](report)
        except (AssertionError, OSError, subprocess.SubprocessError) as failure:
            report.text("".join(traceback.format_exception(failure, limit=0)))
            failed.append(name)
        report.end(time.monotonic() - start)
    report.conclude()
    if failed:
        sys.exit(f"These sections failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
