"""virtine-cc in the place of cc, and its modes for guest-only code."""

import re
import sys

import pytest

import support

HEADER = "#include <virtine.h>\nvirtine int twice(const char *text virtine_in(n), int n);\n"
FILES = {
    "api.h": HEADER,
    # Each file has a static named `state`, and only the virtine calls helper.c's `deep`.
    "api.c": '#include "api.h"\nint deep(void); static int state = 1;'
    "int twice(const char *text, int n) { return text[n - 1] + state++ + deep(); }",
    "helper.c": "static int state = 10; int only_here(void);"
    "void set(int n) { state = n; } int deep(void) { return state++ + only_here(); }",
    "leaf.c": "int only_here(void) { return 1000; }",
    "main.c": '#include "api.h"\n#include <stdio.h>\nvoid set(int);'
    'int main(void) { set(100); for (int i = 0; i < 2; i++) printf("%d ", twice("\\0\\2", 2)); }',
}
ISOLATED = "1103 1103 "


@pytest.fixture
def project(shop):
    for name, text in FILES.items():
        shop.write(name, text)
    return shop


def test_make_builds_objects_and_an_archive(project):
    project.write(
        "Makefile",
        "main: main.o lib.a\nlib.a: api.o helper.o leaf.o\n\tar rcs $@ $^\nCFLAGS = -O2 -MMD\n",
    )
    project.run("make", f"CC={project.virtine_cc}")
    assert project.run("./main").stdout == ISOLATED
    assert "api.h" in (project.folder / "api.d").read_text()
    assert ".virtine.bitcode" not in project.run("readelf", "-SW", "main").stdout
    assert ".debug_info" not in project.run("readelf", "-SW", "api.o").stdout


def test_meson_builds_static_and_shared_libraries(project):
    project.write(
        "meson.build",
        "project('p', 'c', default_options: ['werror=true'])\n"
        "assert(meson.get_compiler('c').has_function('puts'))\n"
        "parts = static_library('parts', 'helper.c', 'leaf.c')\n"
        "api = both_libraries('api', 'api.c', link_with: parts)\n"
        "executable('static', 'main.c', link_with: api.get_static_lib())\n"
        "executable('shared', 'main.c', link_with: api.get_shared_lib())\n",
    )
    project.run("meson", "setup", "out", env={"CC": project.virtine_cc})
    project.run("ninja", "-C", "out")
    assert project.run("out/static").stdout == ISOLATED
    assert project.run("out/shared").stdout == ISOLATED
    assert ".debug_info" in project.run("readelf", "-SW", "out/static.p/main.c.o").stdout


def test_partial_links_assembly_and_response_files(project):
    project.cc("-r", "api.c", "helper.c", "-o", "two parts.o")
    project.cc("-S", "-save-temps", "leaf.c")
    project.write("options", '"two parts.o" leaf.s -x c - -o "a \\"b\\" $c"')
    project.cc("@options", input=FILES["main.c"])
    assert project.run('./a "b" $c').stdout == ISOLATED


def test_a_shared_library_serves_any_program_and_may_be_unloaded(project):
    project.cc("-shared", "-fPIC", "api.c", "helper.c", "leaf.c", "-o", "api.so")
    script = (
        "import ctypes, _ctypes, time; api = ctypes.CDLL('./api.so');"
        "print(api.twice(b'A', 1), api.twice(b'A', 1)); _ctypes.dlclose(api._handle);"
        "time.sleep(0.3)"
    )
    assert project.run(sys.executable, "-c", script).stdout == "1076 1076\n"


@pytest.mark.parametrize(
    "flags", ["-fsanitize=address -O1", "--coverage", "-fprofile-instr-generate", "-pg"]
)
def test_instrumentation_stays_on_the_host(project, flags):
    project.cc(*flags.split(), "main.c", "api.c", "helper.c", "leaf.c")
    assert project.run("./a.out").stdout == ISOLATED


def test_a_program_without_virtines_gains_nothing(shop):
    shop.write("plain.c", "static int unused; int main(void) { return 0; }")
    shop.cc("plain.c")
    shop.cc("plain.c", "-o", "/dev/null")
    shop.run("./a.out")
    assert not re.search("virtine|unused", shop.run("readelf", "-SsW", "a.out").stdout)


def test_what_a_program_marks_as_used_is_kept(shop):
    shop.write("kept.c", '__attribute__((used)) static const char kept[] = "x";')
    shop.cc("-O2", "-c", "kept.c")
    assert "kept" in shop.run("nm", "kept.o").stdout


def test_a_programs_own_write_does_not_capture_the_guests_stdio(shop):
    shop.source(
        "own.c",
        'int puts(const char *); int write(void) { return puts("mine"); }'
        "virtine_permissive void f(void) { write(); } int main(void) { f(); }",
    )
    shop.cc("own.c")
    assert shop.run("./a.out").stdout == "mine\n"


def test_a_link_by_another_driver_fails_at_the_first_call(shop):
    shop.source("a.c", "virtine int f(void) { return 0; } int main(void) { return f(); }")
    shop.cc("-c", "a.c")
    sanitizers = "-fsanitize=address,undefined"  # which the library may have been built with
    shop.run("clang-19", sanitizers, "a.o", support.BUILD / "host-runtime" / "libvirtine.a")
    assert "link it with virtine-cc" in shop.run("./a.out", check=False).stderr


def test_guest_code_classifies_a_long_double_at_its_full_range(shop):
    shop.write("a.c", "#include <math.h>\nint f(void) { return fpclassify(1e400L) == FP_NORMAL; }")
    shop.cc("--guest", "-O2", "-S", "-emit-llvm", "a.c", "-o", "a.ll")
    assert "ret i32 1" in shop.run("cat", "a.ll").stdout


def test_an_image_holds_only_what_its_entries_reach(shop):
    shop.source(
        "entry.c",
        "int used(int), in_assembly(void);virtine int f(int n) { return used(n) + in_assembly(); }",
    )
    shop.write(
        "library.c",
        "#include <errno.h>\n"
        "int missing(void); int unreached(void) { return missing(); } int from_assembly = 1;"
        "int used(int n) { return n + errno; }",
    )
    shop.write("code.S", ".globl in_assembly\nin_assembly: mov from_assembly(%rip), %eax; ret\n")
    shop.cc("--guest", "-O2", "-c", "library.c", "code.S")
    shop.run("llvm-ar-19", "rcs", "libparts.a", "library.o", "code.o")
    shop.cc("--image", "entry.c", "-L.", "-lparts", "-o", "image")

    symbols = shop.run("nm", "image").stdout
    assert "from_assembly" in symbols
    assert not re.search("unreached|malloc|printf", symbols)
    layout = shop.run("readelf", "-lSW", "image").stdout
    assert re.findall(r"LOAD .* (R[ W][ E]) 0x1000", layout) == ["R E", "R  ", "RW "]
    assert ".debug" not in layout

    shop.cc("--image", "-g", "entry.c", "libparts.a", "-o", "image")
    assert ".debug_info" in shop.run("readelf", "-SW", "image").stdout
