"""Chooses the mode from the command line."""

import re
import signal
import sys
import tempfile

from .guest import build_image, compile_for_guest
from .program import build_program
from .tools import BuildError, Toolchain, fail

USAGE = """\
Usage: virtine-cc [CLANG OPTIONS] FILE...          compile and link like cc, with virtines
       virtine-cc --guest -c FILE [-o OBJECT]      compile code that runs only in guests
       virtine-cc --image -o IMAGE FILE...         link such code into an image
       virtine-cc --stubs=NAME -o OBJECT FILE...   link it into a host object, with stubs

See virtine-cc(1), and clang --help for the other options.
"""


def is_mode(word: str) -> bool:
    return word in ("--guest", "--image", "--stubs") or word.startswith("--stubs=")


def build(toolchain: Toolchain, words: list[str], folder: str) -> None:
    modes = {word for word in words if is_mode(word)}
    arguments = [
        *["--start-no-unused-arguments", "-D__VIRTINE_CC__", "-isystem", toolchain.include],
        *["--end-no-unused-arguments", *(word for word in words if not is_mode(word))],
    ]
    # Flags for compiling are often repeated when linking.
    links = sorted(modes - {"--guest"})
    if len(links) > 1:
        raise fail(f"{links[0]} and {links[1]} cannot be used together")
    if not modes:
        build_program(toolchain, arguments, folder)
    elif not links:
        compile_for_guest(toolchain, arguments, folder)
    elif links == ["--image"]:
        build_image(toolchain, arguments, folder, None)
    elif name := re.fullmatch(r"--stubs=([A-Za-z_]\w*)", links[0]):
        build_image(toolchain, arguments, folder, name[1])
    else:
        raise fail("--stubs=NAME needs a C identifier, to name the image")


def main(toolchain: Toolchain, words: list[str]) -> int:
    if words == ["--help"]:
        sys.stdout.write(USAGE)
        return 0
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with tempfile.TemporaryDirectory(prefix="virtine-cc-") as folder:
            build(toolchain, words, folder)
    except BuildError as error:
        sys.stderr.write(str(error))
        return 1
    except OSError as error:
        sys.stderr.write(str(fail(str(error))))
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0
