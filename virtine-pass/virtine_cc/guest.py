"""The modes for code that runs only in guests: --guest, --image and --stubs."""

import re
from pathlib import Path

from .host_object import make_host_object
from .image import link_image, read_manifest
from .jobs import Plan, output_of, plan, run_steps
from .tools import GUEST_TARGET, Toolchain, fail

# An input that marks where a link job starts to list its inputs.
BEGIN_INPUTS = "-Wl,--virtine-inputs"


def guest_options(toolchain: Toolchain) -> list[str]:
    return [
        *[GUEST_TARGET, "-nostdlibinc", "-isystem", f"{toolchain.sysroot}/include"],
        *["-D__VIRTINE_GUEST__", "-ffunction-sections", "-fdata-sections"],
        "-fgnuc-version=4.4",  # or newlib's fpclassify() narrows a long double to a double
    ]


def plan_guest(toolchain: Toolchain, arguments: list[str], folder: str, *, linking: bool) -> Plan:
    # Guest code is always bitcode, but Clang would refuse to plan such a link for this target.
    arguments = [*arguments, "-fno-lto"]
    if linking:
        arguments = [BEGIN_INPUTS, *arguments]
    jobs = plan(toolchain, guest_options(toolchain) + arguments, folder)
    if linking and jobs.link is None:
        raise fail("--image and --stubs link; use --guest with -c, -S or -E")
    if not linking and jobs.link is not None:
        raise fail("--guest only compiles; add -c, or link with --image or --stubs=NAME")
    return jobs


def linker_inputs(link: list[str]) -> list[str]:
    """For the guest's target Clang would link through GCC. This is what GCC would pass on."""
    inputs = [word for word in link if word.startswith("-L")]
    inputs += [f"--undefined={link[at + 1]}" for at, word in enumerate(link) if word == "-u"]
    for word in link[link.index(BEGIN_INPUTS) + 1 :]:
        if word.startswith("-Wl,"):
            inputs += word.split(",")[1:]
        elif word != "-Xlinker":
            inputs.append(word)
    return inputs


def compile_for_guest(toolchain: Toolchain, arguments: list[str], folder: str) -> None:
    run_steps(toolchain, plan_guest(toolchain, arguments, folder, linking=False), guest_only=True)


def build_image(toolchain: Toolchain, arguments: list[str], folder: str, stubs: str | None) -> None:
    """Writes the image, or with `stubs` a host object that holds it under that name."""
    jobs = plan_guest(toolchain, arguments, folder, linking=True)
    link = jobs.link or []
    run_steps(toolchain, jobs, guest_only=True)
    levels = [word for word in arguments if re.fullmatch(r"-g(gdb|dwarf-)?\d?", word)]
    debug_info = bool(levels) and levels[-1] != "-g0"
    image = link_image(toolchain, linker_inputs(link), folder, debug_info=debug_info)
    if stubs is None:
        Path(output_of(link)).write_bytes(Path(image).read_bytes())
        return
    with_stubs = ["-Xclang", "-mlink-bitcode-file", "-Xclang", f"{folder}/stubs.bc"]
    options = [*with_stubs, "-o", output_of(link)]
    make_host_object(toolchain, image, read_manifest(folder), stubs, options)
