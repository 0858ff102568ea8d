"""The sealing key lives in the MMX registers, so no other code in a guest may touch them."""

import re
import struct

import support

# 64 bits, little-endian, version 1, then after the padding: an executable for x86-64.
EXECUTABLE = re.compile(rb"\x7fELF\x02\x01\x01.{9}\x02\x00\x3e\x00", re.DOTALL)
# Every x87 mnemonic starts with "f". MMX shares its mnemonics with SSE, but not its registers.
TOUCHES_THEM = re.compile(r"^(f|emms|xrstor|xsave)|%mm\d|%st\b")
ALLOWED = {
    "virtine_read_secret": re.compile(r"movq\s+%mm\d, "),
    "_start": re.compile(r"xrstor64\s"),  # with a mask that leaves them out
}


def embedded_images():
    module = support.MODULE.read_bytes()
    for match in EXECUTABLE.finditer(module):
        (sections,) = struct.unpack_from("<Q", module, match.start() + 40)
        row_size, rows = struct.unpack_from("<HH", module, match.start() + 58)
        yield module[match.start() : match.start() + sections + row_size * rows]


def uses_of_the_registers(image_file):
    listing = support.run(
        "llvm-objdump-19", "-d", "--no-show-raw-insn", "--no-leading-addr", image_file, text=True
    ).stdout
    function = None
    for line in listing.splitlines():
        if heading := re.fullmatch(r"<(.+)>:", line):
            function = heading[1]
        elif function and TOUCHES_THEM.search(line.strip()):
            yield function, line.strip()


def test_only_the_secrets_reader_uses_x87_or_mmx(tmp_path):
    images = list(embedded_images())
    assert any(b"aes_run" in image for image in images)
    for image in images:
        (tmp_path / "image").write_bytes(image)
        uses = list(uses_of_the_registers(tmp_path / "image"))
        assert sum(function == "virtine_read_secret" for function, _ in uses) == 8
        assert [
            (function, instruction)
            for function, instruction in uses
            if not (function in ALLOWED and ALLOWED[function].match(instruction))
        ] == []
