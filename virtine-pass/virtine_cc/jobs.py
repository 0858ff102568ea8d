"""Has Clang turn a command line into jobs, so that virtine-cc need not understand its options."""

import os
import re
import sys
from typing import NamedTuple

from .tools import BuildError, Toolchain, pass_settings, run, run_for_messages

WORD = r' "((?:[^"\\]|\\.)*)"'
JOB = re.compile(rf"^(?:{WORD})+\n", re.MULTILINE | re.DOTALL)
BANNER = re.compile(
    r"^(.*clang version .*|(Target|Thread model|InstalledDir|Build config): .*| \(in-process\))\n",
    re.MULTILINE,
)
CODE_ACTIONS = {"-emit-obj", "-S", "-emit-llvm", "-emit-llvm-bc"}


class Plan(NamedTuple):
    """What Clang would run: compilers and assemblers, then perhaps a linker."""

    steps: list[list[str]]
    link: list[str] | None
    warnings: str


def is_link(job: list[str]) -> bool:
    return job[1] not in ("-cc1", "-cc1as") and not re.search(r"\b(as|objcopy)$", job[0])


def plan(toolchain: Toolchain, arguments: list[str], folder: str) -> Plan:
    """The jobs keep their temporary files in `folder`."""
    colour = ["-fcolor-diagnostics"] if sys.stderr.isatty() else []
    command = [toolchain.program("clang"), "-###", *colour, *arguments]
    try:
        text = run_for_messages(command, {"TMPDIR": folder})
    except BuildError as error:
        raise BuildError(BANNER.sub("", JOB.sub("", str(error)))) from None

    jobs = [
        [re.sub(r"\\(.)", r"\1", word) for word in re.findall(WORD, job[0], re.DOTALL)]
        for job in JOB.finditer(text)
    ]
    link = jobs.pop() if jobs and is_link(jobs[-1]) else None
    return Plan(jobs, link, BANNER.sub("", JOB.sub("", text)))


def makes_code(job: list[str]) -> bool:
    return "-cc1" in job and not CODE_ACTIONS.isdisjoint(job)


def wants_debug_info(job: list[str]) -> bool:
    return any(word.startswith("-debug-info-kind=") for word in job)


def output_of(job: list[str]) -> str:
    return job[job.index("-o") + 1]


def run_step(toolchain: Toolchain, job: list[str], *, guest_only: bool) -> None:
    """Runs one job, with the pass and what it reads: C's types and the names of arguments."""
    if not makes_code(job):
        run(job)
        return
    extra = [f"-fpass-plugin={toolchain.plugin}", "-debug-info-kind=unused-types"]
    # This would replace the records that tie each parameter to its address.
    extra.append("-fexperimental-assignment-tracking=disabled")
    if not wants_debug_info(job):
        extra.append("-dwarf-version=5")
    if not guest_only:
        extra.append("-fkeep-persistent-storage-variables")  # see dropUnusedStatics()
    elif "-emit-obj" in job:
        extra += ["-emit-llvm-bc", "-flto=full"]
    unwanted = {"-discard-value-names", "-emit-obj" if guest_only else None}
    command = [word for word in job if word not in unwanted]
    run(command + extra, pass_settings(guest_only=guest_only, debug_info=wants_debug_info(job)))


def run_steps(toolchain: Toolchain, jobs: Plan, *, guest_only: bool) -> None:
    sys.stderr.write(jobs.warnings)
    for job in jobs.steps:
        run_step(toolchain, job, guest_only=guest_only)


def remove_output(path: str) -> None:
    """Leaves no half-made program for Make to trust, and never removes /dev/null."""
    if os.path.isfile(path):
        os.remove(path)
