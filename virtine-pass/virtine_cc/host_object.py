"""Makes the host's object file that holds an image, and what <virtine/stub.h> says of it."""

import os
from pathlib import Path

from .image import Global, Manifest
from .tools import Toolchain, run


def quoted(text: str) -> str:
    """A string literal for C or the assembler."""
    return '"' + "".join(f"\\{byte:03o}" for byte in os.fsencode(text)) + '"'


def array(kind: str, numbers: list[int]) -> str:
    """A pointer to these numbers and their count, as two initializers."""
    items = ",".join(map(str, numbers))
    return f"(const {kind}[]){{{items}}}, {len(numbers)}" if numbers else "0, 0"


def describe_image(image: str, name: str) -> list[str]:
    assembly = f".pushsection .rodata\n.balign 4096\n.Limage: .incbin {quoted(image)}\n.popsection"
    return [
        f"__asm__({quoted(assembly)});",
        'extern HIDDEN const char bytes[] __asm__(".Limage");',
        f"HIDDEN const struct virtine_image image __asm__({quoted(name)})",
        f"    = {{bytes, {os.path.getsize(image)}}};",
    ]


def describe_globals(variables: list[Global]) -> list[str]:
    lines, rows, copies = [], [], []
    for number, variable in enumerate(variables):
        size, initial = variable["size"], "0"
        lines.append(f"extern char global{number}[] __asm__({quoted(variable['symbol'])});")
        if variable["pointers"]:
            initial = f"initial{number}"
            lines.append(f"static char {initial}[{size}];")
            copies.append(f"__builtin_memcpy({initial}, global{number}, {size});")
        bounds = array("size_t", variable["pointers"])
        rows.append(f"{{{quoted(variable['name'])}, global{number}, {size}, {bounds}, {initial}}},")
    lines += ["static const struct virtine_global globals[] = {", *rows, "{0}};"]
    if copies:
        lines += ["__attribute__((constructor(0))) static void keep_initial(void) {", *copies, "}"]
    return lines


def describe_entries(manifest: Manifest) -> list[str]:
    entries = manifest["entries"]
    has_setup = not entries[-1]["symbol"]
    setup = f"&function{len(entries) - 1}" if has_setup else "0"
    lines = ["static struct virtine_program program;"]
    for number, entry in enumerate(entries):
        declaration = f"const struct virtine_function function{number}"
        if entry["symbol"]:
            lines.append(f"HIDDEN {declaration} __asm__({quoted(entry['symbol'])})")
        else:
            lines.append(f"static {declaration}")
        numbers = array("unsigned", entry["globals"])
        lines.append(f"    = {{{number}, {quoted(entry['name'])}, &program, {numbers}}};")
    return [*lines, f"static struct virtine_program program = {{&image, globals, {setup}, 0}};"]


def make_host_object(
    toolchain: Toolchain, image: str, manifest: Manifest, name: str, options: list[str]
) -> None:
    """`name` is the image's symbol. `options` go to Clang, and name the output."""
    source = Path(image).with_name("virtines.c")
    lines = [
        "#include <virtine/stub.h>",
        '#define HIDDEN __attribute__((visibility("hidden")))',
        *describe_image(image, name),
        *describe_globals(manifest["globals"]),
        *describe_entries(manifest),
    ]
    source.write_text("\n".join(lines) + "\n")
    flags = ["-c", "-O2", "-fPIC", "-w", "-fcf-protection", "-isystem", toolchain.include]
    run([toolchain.program("clang"), *flags, str(source), *options])
