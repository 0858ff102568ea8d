"""Where the toolchain's parts are, and how they are run."""

import os
import subprocess
from typing import NamedTuple

GUEST_TARGET = "--target=x86_64-unknown-none-elf"


class BuildError(Exception):
    """The build failed. The text is for standard error, and is empty if a tool has said why."""


class Toolchain(NamedTuple):
    llvm: str
    plugin: str
    include: str
    sysroot: str
    guest_runtime: str
    host_runtime: str
    linker_script: str

    def program(self, name: str) -> str:
        return os.path.join(self.llvm, name)


def fail(message: str) -> BuildError:
    return BuildError(f"virtine-cc: error: {message}\n")


def pass_settings(*, guest_only: bool, debug_info: bool, folder: str = "") -> dict[str, str]:
    """The environment that plugin.cpp reads."""
    return {
        "VIRTINE_PASS_GUEST_ONLY": str(int(guest_only)),
        "VIRTINE_PASS_DEBUG_INFO": str(int(debug_info)),
        "VIRTINE_PASS_FOLDER": folder,
    }


def run(command: list[str], environment: dict[str, str] | None = None) -> None:
    # Make's job server and paths such as /dev/fd/63 need the inherited descriptors.
    merged = os.environ | (environment or {})
    if subprocess.run(command, env=merged, close_fds=False, check=False).returncode != 0:
        raise BuildError


def run_for_messages(command: list[str], environment: dict[str, str] | None = None) -> str:
    """Returns the command's standard error, or raises BuildError with it."""
    merged = os.environ | (environment or {})
    done = subprocess.run(command, env=merged, stderr=subprocess.PIPE, close_fds=False, check=False)
    messages = os.fsdecode(done.stderr)
    if done.returncode != 0:
        raise BuildError(messages)
    return messages
