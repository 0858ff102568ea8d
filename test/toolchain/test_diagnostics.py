"""What virtine-cc refuses, and how it says so."""

import random
import re

import pytest

TYPES = (
    "struct node { int n; struct { char *names[2]; } inner; }; struct opaque; struct none {};"
    "union either { long n; void *p; }; struct virtine_config config;\n"
)

# Each is a declaration and a part of its error.
BAD_FUNCTIONS = [
    ("virtine void f(int *p)", "parameter 'p' of virtine 'f' is a pointer with no length"),
    ("virtine void f(char *p)", "pointer with no length"),
    ("virtine void f(int p[4])", "pointer with no length"),
    ("virtine void f(const char *p, size_t n)", "virtine_string or virtine_in(n)"),
    ("virtine void f(const char *p, int length)", "could be a string or a buffer"),
    ("virtine void f(void (*p)(void))", "is a function pointer"),
    ("virtine void f(struct node s)", "holds the pointer 's.inner.names[]'"),
    ("virtine void f(union either u)", "holds the pointer 'u.p'"),
    ("virtine void f(char **p virtine_in(sizeof *p))", "holds the pointer 'p[]'"),
    ("virtine void f(struct node *p virtine_in(sizeof *p))", "holds the pointer"),
    ("virtine void f(struct opaque *p virtine_in(8))", "incomplete type"),
    ("virtine void f(const char *p virtine_out(8))", "points to const"),
    ("virtine void f(int *p virtine_in(n), int n)", "write it with 'sizeof *p'"),
    ("virtine void f(int n virtine_in(4))", "is not a pointer"),
    ("virtine void f(char *p virtine_in(4) virtine_out(4))", "annotations that disagree"),
    ("virtine void f(char *p virtine_in(size))", "no parameter or constant named 'size'"),
    ("virtine void f(char *p virtine_in(n), double n)", "'n' is not an integer"),
    ("virtine void f(char *p virtine_in(sizeof p))", "write sizeof *p"),
    ("virtine void f(char *p virtine_in(sizeof *n), int n)", "'n' is not a pointer"),
    ("virtine void f(void *p virtine_in(sizeof *p))", "has no fixed size"),
    ("virtine void f(char *p virtine_in(sizeof(struct what)))", "no type named 'struct what'"),
    ("virtine void f(char *p virtine_in(n % 2), int n)", "cannot read '% 2'"),
    ("virtine void f(char *p virtine_in())", "ends too soon"),
    ("virtine void f(char *p virtine_in(99999999999999999999))", "not an integer of 64 bits"),
    (f"virtine void f(char *p virtine_in({'(' * 65}1{')' * 65}))", "more than 64 parentheses"),
    (
        "enum { N = 1 }; void g(void) { enum { N = 2 } e; } virtine void f(char *p virtine_in(N))",
        "more than one meaning",
    ),
    ("virtine void f(long fd virtine_fd)", "must be an 'int'"),
    ("virtine void f(char *p virtine_string)", "must be a 'const char *'"),
    ("virtine void f(void *p virtine_streamed)", "must be a 'struct virtine_stream *'"),
    ("virtine void f(void *p virtine_via)", "must be a 'struct virtine_route *'"),
    ("virtine void f(struct virtine_route *r virtine_via)", "compiled with --guest"),
    ("virtine void f(int n virtine)", "belongs on a function"),
    ("virtine void f(struct none s)", "parameter of no size"),
    ("virtine void f(int n, ...)", "variable number of arguments"),
    ("virtine __attribute__((ms_abi)) void f(int n)", "ordinary calling convention"),
    ("virtine char *f(void)", "result of virtine 'f' is a pointer"),
    ("virtine struct node f(void)", "holds the pointer 'result.inner.names[]'"),
    ("virtine virtine_returns_string(8) int f(void)", "needs a 'char *'"),
    ("virtine virtine_returns_string(n) char *f(void)", "bad length"),
    ("virtine_returns_string(8) char *f(void)", "is not marked virtine"),
    ("virtine_permissive virtine_config(config) void f(void)", "marked both"),
    ("virtine_setup void f(int n)", "takes nothing"),
]


def errors_by_line(messages):
    return {
        int(line): text for line, text in re.findall(r"bad\.c:(\d+):\d+: error: (.*)", messages)
    }


def test_what_cannot_cross_is_an_error_at_its_line(shop):
    lines = [
        re.sub(r"\bf\(", f"f{n}(", text) + " {}\n" for n, (text, _) in enumerate(BAD_FUNCTIONS)
    ]
    shop.source("bad.c", TYPES + "".join(lines))
    errors = errors_by_line(shop.refusal("-c", "-w", "-ferror-limit=0", "bad.c"))
    for number, (text, expected) in enumerate(BAD_FUNCTIONS):
        found = errors.get(number + 3, "no error").replace(f"'f{number}'", "'f'")
        assert expected in found, text


def test_an_error_points_at_the_parameter(shop):
    shop.source("bad.c", "virtine void f(int a,\n int *b,\n int c) {}")
    assert list(errors_by_line(shop.refusal("-c", "-O2", "bad.c"))) == [3]


def test_a_parameters_keyword_is_refused_on_a_local(shop):
    shop.source("bad.c", "virtine void f(void) { int fd virtine_fd; }")
    assert "belongs on a parameter" in shop.refusal("-c", "bad.c")


def test_any_text_as_a_length_is_accepted_or_diagnosed(shop):
    chance = random.Random(7)
    tokens = [*"np01+-*/[.é", "0x", "09", "1e9", "sizeof", "struct", "int", "unsigned", "[0]"]

    def nonsense(depth=0):
        return " ".join(
            f"({nonsense(depth + 1)})"
            if depth < 3 and chance.random() < 0.2
            else chance.choice(tokens)
            for _ in range(chance.randrange(5))
        )

    lines = [f"virtine void f{n}(char *p virtine_in({nonsense()}), int n) {{}}" for n in range(999)]
    shop.source("bad.c", "\n".join(lines))
    errors = errors_by_line(shop.refusal("-c", "-ferror-limit=0", "bad.c"))
    assert 0 < len(errors) < len(lines)
    assert all("has a bad length" in text for text in errors.values())


def test_cxx_is_refused(shop):
    shop.write("bad.cpp", '[[clang::annotate("virtine.entry")]] int f() { return 0; }')
    assert "must be written in C" in shop.refusal("-c", "bad.cpp")


def test_a_config_is_refused_in_guest_only_code(shop):
    shop.source("bad.c", TYPES + "virtine_config(config) void f(void) {}")
    assert "needs host code" in shop.refusal("--guest", "-c", "bad.c")


@pytest.mark.parametrize("mode", [[], ["--image"]])
def test_an_unavailable_function_is_shown_with_its_call_chain(shop, mode):
    shop.source("a.c", "int middle(int);\nvirtine int top(int n) { return middle(n); }")
    shop.write(
        "b.c",
        "int fork(void);\nstatic int leaf(void) { return fork(); }\nint (*table[])(void) = {leaf};"
        "\nint middle(int n) { return table[n](); }\nint main(void) {}",
    )
    lines = shop.refusal(*mode, "a.c", "b.c").splitlines()
    assert "'fork' cannot be used in a virtine" in lines[0]
    assert [line.strip() for line in lines[1:5]] == [
        "top calls middle at a.c:3",
        "middle refers to table at b.c:4",
        "table refers to leaf",
        "leaf calls fork at b.c:2",
    ]


def test_the_chain_goes_on_through_newlib(shop):
    shop.source("a.c", '#include <stdio.h>\nvirtine int top(void) { return remove("x"); }')
    assert re.search(
        r"'unlink' cannot .*\n +top calls remove at a.c:3\n +remove needs _unlink_r\n",
        shop.refusal("--image", "a.c"),
    )


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("_Thread_local int t; virtine int f(void) { return t; }", "'t' .* thread-local"),
        ('virtine void f(void) { __asm__("syscall"); }', "'f' .* system call"),
        (
            'static void *pick(void) { return 0; } int g(void) __attribute__((ifunc("pick")));'
            "virtine int f(void) { return g(); }",
            "'g' .* indirect function",
        ),
        # newlib has these, with other constants and layouts.
        ("#include <locale.h>\nvirtine void f(void) { setlocale(LC_ALL, 0); }", "'setlocale'"),
        ("extern int optind; virtine int f(void) { return optind; }", "f refers to optind"),
    ],
)
def test_what_a_guest_cannot_run_fails_the_link(shop, code, expected):
    shop.source("bad.c", code + "\nint main(void) {}")
    assert re.search(expected, shop.refusal("bad.c"))


def test_code_from_another_compiler_fails_the_link(shop):
    shop.write("plain.c", "int plain(void) { return 1; }")
    shop.run("clang-19", "-c", "plain.c")
    shop.source("a.c", "int plain(void); virtine int f(void) { return plain(); } int main(void) {}")
    assert re.search("'plain' .* that virtine-cc compiled", shop.refusal("a.c", "plain.o"))


def test_a_definition_that_lost_its_keyword_fails_the_link(shop):
    shop.source("a.c", "virtine int f(void); int main(void) { return f(); }")
    shop.write("b.c", "int f(void) { return 0; }")
    assert "'f' is declared virtine but defined without" in shop.refusal("a.c", "b.c")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("--image plain.c", "no input has a virtine function"),
        ("--guest plain.c", "--guest only compiles"),
        ("--image -c plain.c", "use --guest with -c"),
        ("--image --stubs=x plain.c", "cannot be used together"),
        ("--stubs=not-a-name plain.c", "needs a C identifier"),
        ("missing.c", "no such file or directory: 'missing.c'"),
        ("--no-such-option plain.c", "--no-such-option"),
    ],
)
def test_a_bad_command_line_names_the_cause(shop, arguments, expected):
    shop.write("plain.c", "int main(void) {}")
    assert expected in shop.refusal(*arguments.split())


def test_a_damaged_object_is_refused(shop):
    shop.write("main.c", "int main(void) {}")
    shop.write("bad.s", '.section .virtine.bitcode,"R"\n.quad 1000000000\n.byte 1\n')
    assert "section is damaged" in shop.refusal("main.c", "bad.s")
