"""The drop-in mode: links an ordinary program, with an image if it has virtines."""

import os
import struct
import sys
from pathlib import Path

from .host_object import make_host_object
from .image import link_image, pass_options, read_manifest, run_lld
from .jobs import output_of, plan, remove_output, run_steps
from .tools import Toolchain, fail, pass_settings, run, run_for_messages

SECTION = ".virtine.bitcode"
RECORD = struct.Struct("<Q?")


def take_bitcode(program: str, folder: str) -> list[tuple[bool, bytes]]:
    """Takes the records that compile.cpp embeds out of `program`: whether a file mentions a
    virtine, and its bitcode."""
    if not os.path.isfile(program) or SECTION.encode() not in Path(program).read_bytes():
        return []
    dump = Path(folder, "bitcode")
    options = [f"--dump-section={SECTION}={dump}", f"--remove-section={SECTION}"]
    # LLVM's objcopy refuses programs that are linked statically with glibc.
    run(["objcopy", *options, program])

    data, records, at = dump.read_bytes(), [], 0
    while at < len(data):
        size, has_virtines = RECORD.unpack_from(data[at : at + RECORD.size].ljust(RECORD.size))
        at += RECORD.size + size
        if at > len(data):
            raise fail(f"an input's {SECTION} section is damaged; compile the inputs again")
        records.append((has_virtines, data[at - size : at]))
    return records


def build_virtines(toolchain: Toolchain, modules: list[bytes], folder: str) -> str | None:
    """Returns a host object that holds the program's image, if it defines any virtine."""
    paths = [Path(folder, f"{number}.bc") for number in range(len(modules))]
    for path, module in zip(paths, modules, strict=True):
        path.write_bytes(module)

    # The program's code is linked by itself first, so that a function of its own that is named,
    # say, `write` does not capture the calls of the guest's C library.
    code = f"{folder}/code.o"
    options = ["-r", "-o", code, "--allow-multiple-definition"]
    run_lld(
        toolchain,
        [*options, *pass_options(toolchain, "default<O2>"), *map(str, paths)],
        pass_settings(guest_only=False, debug_info=False, folder=folder),
    )
    manifest = read_manifest(folder)
    if not manifest["entries"]:
        return None
    image = link_image(toolchain, [code], folder, debug_info=False)
    output = f"{folder}/virtines.o"
    make_host_object(toolchain, image, manifest, "virtine.image", ["-o", output])
    return output


def with_inputs(link: list[str], inputs: list[str]) -> list[str]:
    """Adds inputs after the user's own and before the system's libraries."""
    system = {"-lgcc", "-lgcc_s", "-lgcc_eh", "-lc", "--as-needed", "--no-as-needed"}
    system |= {"--start-group", "--end-group"}
    at = len(link)
    while link[at - 1] in system or os.path.basename(link[at - 1]).startswith(("crtend", "crtn.")):
        at -= 1
    return [*link[:at], "--push-state", "--no-whole-archive", *inputs, "--pop-state", *link[at:]]


def link_program(toolchain: Toolchain, link: list[str], folder: str) -> None:
    """Links once to have the linker choose the objects, and again if they hold virtines."""
    output = output_of(link)
    messages = run_for_messages(with_inputs(link, [toolchain.host_runtime]))
    try:
        records = take_bitcode(output, folder)
        if any(has_virtines for has_virtines, _ in records):
            virtines = build_virtines(toolchain, [module for _, module in records], folder)
            if virtines is not None:
                # The runtime's threads would outlive the code of a library that was unloaded.
                pinned = ["-z", "nodelete"] if "-shared" in link else []
                inputs = [*pinned, virtines, toolchain.host_runtime]
                messages = run_for_messages(with_inputs(link, inputs))
                take_bitcode(output, folder)
    except BaseException:
        remove_output(output)
        raise
    sys.stderr.write(messages)


def build_program(toolchain: Toolchain, arguments: list[str], folder: str) -> None:
    jobs = plan(toolchain, arguments, folder)
    if not jobs.steps and jobs.link is None:
        # A question, such as --version or -print-search-dirs.
        run([toolchain.program("clang"), *arguments])
        return
    run_steps(toolchain, jobs, guest_only=False)
    if jobs.link is None:
        return
    if {"-r", "--relocatable"}.isdisjoint(jobs.link):
        link_program(toolchain, jobs.link, folder)
    else:
        run(jobs.link)
