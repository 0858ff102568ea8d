"""Links a guest image."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import TypedDict

from .tools import BuildError, Toolchain, fail, pass_settings, run, run_for_messages

NO_ENTRIES = "no input has a virtine function; compile with --guest, and list objects, not archives"


class Entry(TypedDict):
    name: str
    symbol: str  # of its descriptor; empty for the entry that runs the set-up functions
    globals: list[int]


class Global(TypedDict):
    name: str
    symbol: str
    size: int
    pointers: list[int]


class Manifest(TypedDict):
    """What link.cpp found."""

    entries: list[Entry]
    globals: list[Global]
    chains: dict[str, str]


def read_manifest(folder: str) -> Manifest:
    """The pass does not run, and writes nothing, if the link holds no bitcode."""
    path = Path(folder, "manifest.json")
    manifest: Manifest = {"entries": [], "globals": [], "chains": {}}
    if path.exists():
        manifest = json.loads(path.read_bytes())
    return manifest


def run_lld(toolchain: Toolchain, arguments: list[str], environment: dict[str, str]) -> None:
    try:
        messages = run_for_messages([toolchain.program("ld.lld"), *arguments], environment)
    except BuildError as error:
        raise BuildError(str(error).replace("ld.lld: error:", "virtine-cc: error:")) from None
    sys.stderr.write(messages)


def pass_options(toolchain: Toolchain, pipeline: str) -> list[str]:
    return [f"--load-pass-plugin={toolchain.plugin}", f"--lto-newpm-passes=virtine-link,{pipeline}"]


def chain_to(symbol: str, user: str, folder: str) -> str:
    """The calls that lead to `symbol`, which the object file `user` needs.

    The pass knows the way through bitcode. From there on, through native archive members, it
    follows the reasons that the linker gives for taking each.
    """
    chains = read_manifest(folder)["chains"]
    rows = [line.split("\t") for line in Path(folder, "why").read_text().splitlines()]
    reasons = {member.rpartition("(")[2]: (taker, name) for taker, member, name in rows}
    tail = ""
    while symbol not in chains and user.rpartition("(")[2] in reasons:
        user, caller = reasons.pop(user.rpartition("(")[2])
        tail = f"\n    {caller} needs {symbol}{tail}"
        symbol = caller
    return chains.get(symbol, "") + tail


def explain_undefined(messages: str, folder: str) -> str:
    def explain(error: re.Match[str]) -> str:
        member = re.search(r"(\S+):\(.*\) in archive", error[2])
        chain = chain_to(error[1], f"({member[1]})" if member else "", folder)
        why = f"'{error[1]}' cannot be used in a virtine: nothing in the image defines it"
        return f"{why}{chain}\n" if chain else f"{why}\n{error[2]}"

    return re.sub(r"undefined (?:hidden )?symbol: (.*)\n((?:>>>.*\n)*)", explain, messages)


def arithmetic_library(toolchain: Toolchain) -> str:
    """The host's library of what the compiler calls, for 128-bit division and the like."""
    question = [toolchain.program("clang"), "-print-libgcc-file-name"]
    return subprocess.run(question, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def link_image(toolchain: Toolchain, inputs: list[str], folder: str, *, debug_info: bool) -> str:
    """Links objects, archives and linker options with the guest's libraries. Returns the path."""
    image = os.path.join(folder, "image.elf")
    libraries = os.path.join(toolchain.sysroot, "lib")
    arguments = [
        *["-o", image, "-static", "--gc-sections", "-z", "max-page-size=4096", "-z", "norelro"],
        *["-T", toolchain.linker_script, f"--why-extract={folder}/why"],
        *pass_options(toolchain, "lto<O2>"),
        *([] if debug_info else ["--strip-debug"]),
        *inputs,
        *[toolchain.guest_runtime, f"-L{libraries}", "-lm", "-lc", arithmetic_library(toolchain)],
    ]
    try:
        settings = pass_settings(guest_only=True, debug_info=debug_info, folder=folder)
        run_lld(toolchain, arguments, settings)
    except BuildError as error:
        if "undefined symbol: virtine_entries" in str(error):
            raise fail(NO_ENTRIES) from None
        raise BuildError(explain_undefined(str(error), folder)) from None

    entries = read_manifest(folder)["entries"]
    if not entries:
        raise fail(NO_ENTRIES)
    names = Path(folder, "names")
    names.write_bytes(b"".join(entry["name"].encode() + b"\0" for entry in entries))
    run([toolchain.program("llvm-objcopy"), f"--add-section=.virtine.entries={names}", image])
    return image
