"""Benchmarks that are programs of their own, and print their own tables."""

from collections.abc import Callable

from .report import Report

SECTIONS: dict[str, Callable[[Report], None]] = {}
