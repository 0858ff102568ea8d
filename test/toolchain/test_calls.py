"""What virtines do when they run."""

import random
import re
import signal

import pytest

import support

HARDENED = "-O2 -D_FORTIFY_SOURCE=3 -fstack-protector-strong -D_FILE_OFFSET_BITS=64"
# A program that QEMU runs is compiled on a CPU with more features.
THIS_CPU = "x86-64-v3" if support.EMULATED else "native"


@pytest.mark.parametrize(
    ("program", "flags"),
    [
        ("arguments.c", "-O0"),
        ("arguments.c", f"-O3 -g -march={THIS_CPU}"),
        ("globals.c", "-O0 -g -no-pie -fno-pie -fcommon"),
        ("globals.c", "-O2 -flto -fuse-ld=lld"),
        ("globals.c", "-Os -s -ffunction-sections -fdata-sections -Wl,--gc-sections"),
        ("policy.c", "-O1"),
    ],
)
def test_cmocka_program_passes(shop, program, flags):
    shop.copy(program, "expect.h")
    shop.cc(*flags.split(), "-Wall", "-Werror", program, "-lcmocka", "-o", "program")
    assert "PASSED" in shop.run("./program").stderr


@pytest.mark.parametrize("flags", ["-O0", HARDENED])
def test_the_c_library_behaves_as_glibc_does(shop, flags):
    shop.copy("libc.c")
    arguments = [*flags.split(), "-w", "-D_GNU_SOURCE", "libc.c", "-lm", "-o"]
    shop.run("clang-19", "-I", support.SOURCE / "include", *arguments, "native")
    shop.cc(*arguments, "isolated")
    native, isolated = (shop.run(f"./{name}", input="line\n") for name in ("native", "isolated"))
    assert isolated.stdout.splitlines() == native.stdout.splitlines()
    assert isolated.stderr == native.stderr == "read line\n"


def test_every_listed_symbol_of_the_c_library_links(shop):
    listed = (support.SOURCE / "virtine-pass" / "libc.def").read_text().split("format off")[1]
    names = []
    for kind, name in re.findall(r"([A-Z]+)\((\w+)", listed):
        names += [name, name + {"MATH": "f", "UNLOCKED": "_unlocked"}.get(kind, "")]
    names = sorted(set(names))
    declarations = "".join(f'extern char s{n}[] __asm__("{s}");\n' for n, s in enumerate(names))
    table = ",".join(f"s{n}" for n in range(len(names)))
    shop.source(
        "all.c",
        f"{declarations} static char *const all[] = {{{table}}};"
        "virtine int has(int i) { return all[i] != 0; } int main(void) { return !has(0); }",
    )
    # This machine's glibc need not have them all.
    shop.cc("all.c", "-lm", "-Wl,--unresolved-symbols=ignore-all", "-static", "-o", "all")
    assert len(names) > 400
    shop.run("./all")


@pytest.mark.parametrize(
    ("body", "flags", "cause"),
    [
        ("return *(volatile int *)(long)n;", "-O2", r"outside its memory.* in risky\(\)"),
        ("return n / (n - 64);", "-O0", r"in risky\(\)"),
        ('return puts("hello");', "-O2", r"write.*denied"),
        ("char b[8]; memset(b, 1, n); return b[n % 3];", HARDENED, "buffer overflow"),
        ("char b[24]; memset(b, 1, n / 2); return 0;", "-fstack-protector-all", "stack smashing"),
        ("return 1 << n;", "-fsanitize=undefined", "undefined behaviour"),
    ],
)
def test_a_failed_call_stops_the_program_with_the_cause(shop, body, flags, cause):
    shop.source(
        "risky.c",
        f"#include <stdio.h>\n#include <string.h>\nvirtine int risky(int n) {{ {body} }}"
        'int main(void) { printf("before"); printf("%d", risky(64)); }',
    )
    shop.cc(*flags.split(), "risky.c", "-o", "program")
    result = shop.run("./program", check=False)
    assert (result.returncode, result.stdout) == (-signal.SIGABRT, "before")
    assert re.match(rf"program: a virtine failed: risky: .*{cause}", result.stderr)


def test_a_checked_call_does_not_hide_another_functions_failure(shop):
    shop.source(
        "other.c",
        "virtine int bad(void) { __builtin_trap(); } virtine void good(int n) {}"
        "int main(void) { struct virtine_error e; return virtine_try_void(&e, good, bad()); }",
    )
    shop.cc("other.c", "-o", "other")
    assert "a virtine failed: bad: " in shop.run("./other", check=False).stderr


def random_length(chance, depth=0):
    if depth > 2 or chance.random() < 0.2:
        return chance.choice(["a", "b", "3", "0x10", "010", "2UL", "SEVEN", "sizeof(short)"])
    left, right = random_length(chance, depth + 1), random_length(chance, depth + 1)
    text = chance.choice([f"{left} + {right}", f"{left}*{right}", f"{left} / b"])
    return chance.choice([text, f"({text})", f"({text} + 9 - a)"])


def test_lengths_have_the_value_that_c_gives_them(shop):
    chance = random.Random(7)
    lengths = [random_length(chance) for _ in range(100)]
    functions = "".join(
        f"virtine void f{n}(char *p virtine_out({length}), int a, unsigned char b) {{}}\n"
        for n, length in enumerate(lengths)
    )
    checks = "".join(
        f"memset(p, 1, sizeof p); f{n}(p, a, b);"
        f'if ((char *)memchr(p, 1, sizeof p) - p != {length}) puts("{length}");\n'
        for n, length in enumerate(lengths)
    )
    shop.source(
        "lengths.c",
        f"#include <stdio.h>\n#include <string.h>\nenum {{ SEVEN = 7 }};\n{functions}"
        f"char p[1 << 21]; int main(void) {{ int a = 5, b = 2; {checks} }}",
    )
    shop.cc("lengths.c", "-o", "lengths")
    assert shop.run("./lengths").stdout == ""
