"""The examples and the C API, from an installed toolchain."""

import random
import socket
import subprocess
import urllib.parse
from pathlib import Path

import ahead
import pytest

import support


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = ahead.folder("installed", tmp_path_factory)
    options = ["-C", support.BUILD, "--no-rebuild", "--destdir", folder]
    ahead.build("meson", "install", *options, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def virtine_cc(root):
    (path,) = root.glob("**/bin/virtine-cc")
    assert str(support.BUILD) not in path.read_text()
    return path


@pytest.fixture(scope="module")
def examples(virtine_cc, tmp_path_factory):
    folder = ahead.folder("examples", tmp_path_factory)
    ahead.build("cp", "-R", f"{support.SOURCE}/examples/.", ".", cwd=folder)
    ahead.build("make", "clean", cwd=folder)
    # Optimizing Duktape, once for each side, takes a minute.
    flags = "CFLAGS=-O0 -Wall -Wextra -Werror"
    ahead.build("make", "-j2", f"CC={virtine_cc}", flags, cwd=folder, timeout=200)
    ahead.end_of_builds()
    return folder


def test_fib(examples):
    assert support.run(examples / "fib/fib", 25).stdout == b"fib(25) = 75025\n"


def test_each_script_starts_from_the_snapshot(examples):
    scripts = ["x = 6; print(base64('hi')); x * 7", "typeof x", "new Date(86400e3).toISOString()"]
    assert support.run(examples / "javascript/js", *scripts, text=True).stdout.splitlines() == [
        "aGk=",
        "42",
        "undefined",
        "1970-01-02T00:00:00.000Z",
    ]


def test_a_bad_script_does_not_stop_the_next(examples):
    scripts = ["for (;;);", "null.x", "Math.sqrt(16)"]
    result = support.run(examples / "javascript/js", *scripts, text=True, check=False)
    first, second = result.stderr.splitlines()
    assert "script 1" in first
    assert "2000 ms" in first
    assert "script 2: TypeError" in second
    assert (result.returncode, result.stdout) == (1, "4\n")


@pytest.fixture
def ask(examples, tmp_path):
    """Sends a request to a server of tmp_path/site, and returns the status and the body."""
    (tmp_path / "site").mkdir()
    command = [examples / "http/server", tmp_path / "site", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as server:
        port = urllib.parse.urlsplit(server.stdout.readline().strip()).port

        def send(request):
            with socket.create_connection(("127.0.0.1", port), support.scaled(10)) as connection:
                connection.sendall(request)
                connection.shutdown(socket.SHUT_WR)
                head, _, body = connection.makefile("rb").read().partition(b"\r\n\r\n")
            return int(head.split()[1]), body

        yield send
        server.terminate()
        assert server.stderr.read() == b""


def test_the_server_sends_files(ask, tmp_path):
    large = random.Random(7).randbytes(300_000)
    (tmp_path / "site/index.html").write_text("home")
    (tmp_path / "site/a b").write_bytes(large)
    (tmp_path / "site/empty").touch()
    assert ask(b"GET /?query HTTP/1.1\r\nHost: x\r\n\r\n") == (200, b"home")
    assert ask(b"GET /a%20b HTTP/1.0\n\n") == (200, large)
    assert ask(b"GET /empty HTTP/1.0\r\n\r\n") == (200, b"")
    assert ask(b"HEAD / HTTP/1.0\r\n\r\n") == (200, b"")
    assert ask(b"GET /missing HTTP/1.0\r\n\r\n") == (404, b"")
    assert ask(b"PUT / HTTP/1.0\r\n\r\n") == (501, b"")


def test_the_servers_virtines_stay_in_its_folder(ask, tmp_path):
    (tmp_path / "private").write_text("private")
    assert ask(b"GET /../private HTTP/1.0\r\n\r\n") == (404, b"")
    assert ask(b"GET /%2e%2e/private HTTP/1.0\r\n\r\n") == (404, b"")


def test_the_server_refuses_nonsense(ask):
    chance = random.Random(7)
    parts = [b"GET ", b"/", b"%", b"%0", b"%00", b"..", b"?", b"\0", b"\r\n", b"\xff", b"a" * 700]
    for _ in range(30 if support.EMULATED else 300):
        request = b"GET /" + b"".join(chance.choices(parts, k=chance.randrange(10)))
        assert ask(request + chance.choice([b"", b"\r\n\r\n"]))[0] in (400, 404), request


def test_a_plain_compiler_uses_stubs_through_pkg_config(root, virtine_cc, tmp_path_factory):
    folder = ahead.folder("stubs", tmp_path_factory)
    (description,) = root.glob("**/virtine.pc")
    settings = {"PKG_CONFIG_PATH": description.parent, "PKG_CONFIG_SYSROOT_DIR": root}
    flags = support.run("pkg-config", "--cflags", "--libs", "virtine", env=settings, text=True)
    source = Path(__file__).parent / "programs" / "own_image.c"
    ahead.build(virtine_cc, "--stubs=image", "-O2", source, "-o", "stubs.o", cwd=folder)
    ahead.build("gcc", "-DHOST", source, "stubs.o", *flags.stdout.split(), cwd=folder)
    ahead.end_of_builds()
    result = support.run(folder / "a.out", env={"LD_LIBRARY_PATH": description.parents[1]})
    assert result.stdout == b"21 ok\n42 ok\n0 fault\n"
