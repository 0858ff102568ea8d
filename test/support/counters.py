"""The counters that a running process publishes."""

import json

from .paths import VIRTINECTL
from .process import run


def read_counters(pid):
    """Returns {pool: {counter: value}}, with no entry for a pool that has served no call.

    The pools are "aes" and "keys". The counters are "calls", "bytes", "direct-crossings",
    "polled-crossings", "restores" and "faults".
    """
    result = run(VIRTINECTL, "status", "--json", pid, check=False)
    assert result.returncode in (0, 1), result.stderr.decode()
    (process,) = json.loads(result.stdout)["processes"]
    return process["pools"]
