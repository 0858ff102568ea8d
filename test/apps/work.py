"""Proof, from the counters that processes publish, that virtines did some work."""

import contextlib
from collections import Counter

import support


def total_work(pids, pool="aes"):
    """The sum of these processes' counters. A missing counter reads as 0."""
    total = Counter()
    for pid in pids:
        total.update(support.read_counters(pid).get(pool, {}))
    return total


@contextlib.contextmanager
def virtines_process(size, pids):
    """Fails unless the processes put at least `size` bytes through virtines during the block."""
    before = total_work(pids)
    yield
    work = total_work(pids) - before
    assert work["bytes"] >= size, f"virtines got {work['bytes']} of {size} bytes: {work}"
    assert work["faults"] == 0, work
