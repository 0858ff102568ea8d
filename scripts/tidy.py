"""tidy.py BUILD FILE...: runs clang-tidy on the files, in parallel, with the build's own flags.

Meson's compilation database leaves out what custom targets compile, which is all guest code, so the
flags come from Ninja's list of every command. A file that only a test compiles gets HOST_FLAGS.
"""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
HOST_FLAGS = ["-D_GNU_SOURCE"]

# The flags that decide how a file is parsed.
FLAGS_WITH_VALUE = ("-I", "-D", "-U", "-isystem", "-iquote", "-idirafter", "-include", "--sysroot")
FLAG_PREFIXES = (*FLAGS_WITH_VALUE, "-std=", "--target=", "-nostd", "-m", "-ffreestanding", "-fno-")


def parsing_flags(words: list[str]) -> list[str]:
    return [
        word
        for previous, word in zip(["", *words], words, strict=False)
        if previous in FLAGS_WITH_VALUE or word.startswith(FLAG_PREFIXES)
    ]


def guest_flags(build: Path) -> list[str]:
    """What `virtine-cc --guest` adds."""
    headers = build / "guest-runtime/sysroot/include"
    return ["--target=x86_64-unknown-none-elf", "-nostdlibinc", f"-isystem{headers}"]


def flags_by_file(build: Path) -> dict[Path, list[str]]:
    flags: dict[Path, list[str]] = {}
    for edge in json.loads(subprocess.check_output(["ninja", "-t", "compdb"], cwd=build)):
        words = shlex.split(edge["command"])
        found = parsing_flags(words) + (guest_flags(build) if "--guest" in words else [])
        for word in words:
            if found and word.endswith((".c", ".cpp")):
                flags.setdefault((build / word).resolve(), found)
    return flags


def main() -> int:
    build = Path(sys.argv[1])
    flags = flags_by_file(build)
    # C++ takes far longer, so it starts first.
    files = sorted((Path(name).resolve() for name in sys.argv[2:]), key=lambda f: f.suffix == ".c")

    def is_clean(file: Path) -> bool:
        command = ["clang-tidy-19", "--quiet", str(file), "--", f"-I{ROOT / 'include'}"]
        command += flags.get(file, HOST_FLAGS)
        result = subprocess.run(command, cwd=build, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            print(result.stdout or result.stderr, flush=True)
        return result.returncode == 0

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return 0 if all(list(pool.map(is_clean, files))) else 1


if __name__ == "__main__":
    sys.exit(main())
