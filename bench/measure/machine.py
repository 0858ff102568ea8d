"""The machine, and the peers that the benchmark sets against each other on it."""

import functools
import os
import platform
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import support

PROGRAMS: Path = support.BUILD / "bench"

# The peers' names. SYSTEM is the one that ratios are to, unless they say otherwise.
SYSTEM = "system"
NEWER = "3.5"
OURS = "virtine"
DIRECT = "direct"
TOKEN = "p11-kit"
BARE = "KVM_RUN"

_scratch = tempfile.TemporaryDirectory(prefix="virtine-bench-")
SCRATCH = Path(_scratch.name)


def output_of(*command: object, **options: object) -> str:
    return str(support.run(*command, text=True, **options).stdout)


@functools.cache
def two_cores() -> tuple[int, int]:
    """Two CPUs that are not threads of one core. Everything runs on these."""
    first, *others = sorted(os.sched_getaffinity(0))

    def siblings(cpu: int) -> str:
        return Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings").read_text()

    for cpu in others:
        if siblings(cpu) != siblings(first):
            return first, cpu
    sys.exit("The benchmark needs two cores.")


@functools.cache
def newer_openssl() -> Path:
    """A native build of the OpenSSL that the guest runs."""
    script, source = support.SOURCE / "scripts/hosts.sh", support.DEPS / "openssl-source"
    subprocess.run([script, "3.5", source], stdout=sys.stderr, check=True)
    return Path(support.DEPS / "openssl-3.5")


@dataclass(frozen=True)
class Setting:
    """Makes an unchanged program one of the peers."""

    config: Path = support.NATIVE_CONFIG
    env: dict[str, str] = field(default_factory=dict)


def settings(**provider_settings: object) -> dict[str, Setting]:
    libraries = " ".join(f"{newer_openssl()}/lib/lib{name}.so.3" for name in ("crypto", "ssl"))
    config = support.write_config(SCRATCH / "virtine.cnf", **provider_settings)
    return {SYSTEM: Setting(), NEWER: Setting(env={"LD_PRELOAD": libraries}), OURS: Setting(config)}


def describe() -> dict[str, str]:
    cpuinfo = Path("/proc/cpuinfo").read_text()
    features = [name for name in ("aes", "avx2", "vaes", "avx512f") if f" {name} " in cpuinfo]
    model = re.findall(r"model name\s*: (.*)", cpuinfo)[0]
    return {
        "CPU": f"{model} ({' '.join(features)}), CPUs {two_cores()}",
        "kernel": platform.release(),
        "load average": f"{os.getloadavg()[0]:.2f}",
        SYSTEM: output_of("/usr/bin/openssl", "version").split(" (")[0],
        NEWER: output_of(newer_openssl() / "bin/openssl", "version").split(" (")[0],
    }
