"""Programs from Debian's packages, unpacked into the dependencies folder on first use."""

import functools
from pathlib import Path

import support

APPLICATIONS = [
    "curl",
    "haproxy",
    "iperf3",
    "nginx",
    "openssh-client",
    "openssh-server",
    "openvpn",
    "wrk",
]


def unpack(name, packages):
    """Returns the folder that holds the packages' files."""
    script = Path(__file__).with_name("unpack")
    support.run(script, name, *packages, env={"VIRTINE_DEPS": support.DEPS}, timeout=600)
    return support.DEPS / name


@functools.cache
def applications():
    return unpack("applications", APPLICATIONS)


def program(name):
    (path,) = applications().glob(f"usr/*bin/{name}")
    return path


def library_path():
    return ":".join(str(applications() / top / "x86_64-linux-gnu") for top in ("usr/lib", "lib"))
