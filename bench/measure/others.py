"""Benchmarks that are programs of their own, and print their own tables."""

import support

from .machine import output_of
from .report import Report


def paper(report: Report) -> None:
    """the experiments of the paper that introduced virtines"""
    report.text(output_of(support.SOURCE / "bench/paper/run.sh", support.BUILD, timeout=600))
