"""What the integration tests of several areas share."""

from .config import CROSSINGS, NATIVE_CONFIG, write_config
from .counters import read_counters
from .paths import BUILD, DEPS, MODULE, SHIPPED_CONFIG, SOURCE, VIRTINECTL
from .process import EMULATED, environment, openssl, run, sampled, scaled, wait_until
from .scan import find_secrets

__all__ = [
    "BUILD",
    "CROSSINGS",
    "DEPS",
    "EMULATED",
    "MODULE",
    "NATIVE_CONFIG",
    "SHIPPED_CONFIG",
    "SOURCE",
    "VIRTINECTL",
    "environment",
    "find_secrets",
    "openssl",
    "read_counters",
    "run",
    "sampled",
    "scaled",
    "wait_until",
    "write_config",
]
