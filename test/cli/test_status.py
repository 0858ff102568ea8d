import contextlib
import json
import os
import random
import shutil
import struct
import subprocess
import tempfile

import pytest

import support

CHUNK = 8192  # what `openssl enc` reads at a time
KEY = "5e" * 16
COUNTERS = ("calls", "bytes", "direct-crossings", "polled-crossings", "restores", "faults")
ROWS = 127


@contextlib.contextmanager
def encrypting(config, program="/usr/bin/openssl", prefix=()):
    with subprocess.Popen(
        [*prefix, program, "enc", "-aes-128-ecb", "-K", KEY],
        env=support.environment(config),
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        bufsize=0,
    ) as process:
        yield process
    assert process.returncode == 0


def feed(process, total, pid=None):
    """Gives the process one more chunk, and returns its counters once they show `total` bytes."""

    def counters():
        pool = support.read_counters(pid or process.pid).get("aes")
        return pool if pool and pool["bytes"] >= total else None

    process.stdin.write(bytes(CHUNK))
    return support.wait_until(counters, f"{total} bytes to be counted")


def table(pid, *rows, version=1):
    """A struct virtine_counter_table."""
    lines = [struct.pack("<Ii", version, pid), *(struct.pack("<6Q", *row) for row in rows)]
    return b"".join(line.ljust(64, b"\0") for line in lines).ljust(64 * (1 + ROWS), b"\0")


@pytest.fixture
def publish():
    """Publishes bytes from this process as a pool's counters."""
    with contextlib.ExitStack() as stack:

        def add(name, content):
            descriptor = os.memfd_create(b"virtine-counters:" + name)
            stack.callback(os.close, descriptor)
            os.write(descriptor, content)

        yield add


def test_counters_follow_a_running_process(tmp_path):
    with encrypting(support.write_config(tmp_path / "c", crossing="direct")) as process:
        first, second = feed(process, CHUNK), feed(process, 2 * CHUNK)
    assert tuple(first) == COUNTERS
    assert (first["bytes"], second["bytes"]) == (CHUNK, 2 * CHUNK)
    assert second["direct-crossings"] >= second["calls"] > first["calls"]
    assert second["polled-crossings"] == second["faults"] == 0


def test_the_table_lists_users_of_virtines_only_and_no_secret(ctl, config):
    with encrypting(config) as process:
        feed(process, CHUNK)
        result = ctl("status", check=True)
    rows = {line.split()[0]: line.split()[1:] for line in result.stdout.splitlines()}
    assert rows[str(process.pid)][:3] == ["openssl", "active", "aes"]
    assert str(os.getpid()) not in rows
    assert KEY not in result.stdout


def test_a_process_without_the_provider_is_off(ctl):
    result = ctl("status", "--json", os.getpid())
    assert result.returncode == 1
    assert json.loads(result.stdout)["processes"][0]["state"] == "off"


def test_a_process_that_made_no_call_is_loaded(ctl, config):
    command = ["/usr/bin/openssl", "base64"]
    with subprocess.Popen(command, env=support.environment(config), stdin=subprocess.PIPE) as idle:
        support.wait_until(lambda: " loaded" in ctl("status", idle.pid).stdout, "the module")
        assert ctl("status", idle.pid).returncode == 1


def test_a_process_in_another_pid_namespace_is_counted(config):
    with encrypting(config, prefix=("unshare", "--pid", "--fork")) as outer:

        def child():
            return support.run("pgrep", "--parent", outer.pid, check=False, text=True).stdout

        pid = int(support.wait_until(child, "the child"))
        assert feed(outer, CHUNK, pid)["calls"] > 0


def test_a_hostile_process_name_stays_text(ctl, config, tmp_path):
    program = tmp_path / 'a"b\\c\x1b[2J'
    program.symlink_to("/usr/bin/openssl")
    with encrypting(config, program) as process:
        feed(process, CHUNK)
        listing = json.loads(ctl("status", "--json", process.pid).stdout)
    assert listing["processes"][0]["name"] == 'a"b\\c?[2J'


def test_another_user_sees_nothing(config):
    with tempfile.TemporaryDirectory() as folder, encrypting(config) as process:
        os.chmod(folder, 0o755)
        copy = shutil.copy(support.VIRTINECTL, folder)
        feed(process, CHUNK)
        one, every = (
            support.run(copy, "status", "--json", *pid, user="nobody", check=False, text=True)
            for pid in ([process.pid], [])
        )
    assert (one.returncode, one.stdout) == (2, "")
    assert "hidden from you" in one.stderr
    listing = json.loads(every.stdout)
    assert process.pid not in [shown["pid"] for shown in listing["processes"]]
    assert listing["hidden"] > 0


def test_root_in_a_container_is_told_why_processes_are_hidden(config):
    without_ptrace = ("setpriv", "--bounding-set=-sys_ptrace", "--inh-caps=-sys_ptrace")
    with encrypting(config) as process:
        feed(process, CHUNK)
        result = support.run(*without_ptrace, support.VIRTINECTL, "status", check=False, text=True)
    assert "Seeing them takes CAP_SYS_PTRACE" in result.stdout


def test_rows_and_pools_of_one_name_add_up(publish):
    publish(b"aes", table(os.getpid(), range(6), range(10, 16)))
    publish(b"aes", table(os.getpid(), [100] * 6))
    expected = dict(zip(COUNTERS, range(110, 122, 2), strict=True))
    assert support.read_counters(os.getpid()) == {"aes": expected}


def test_inherited_short_and_unknown_tables_are_ignored(publish):
    publish(b"inherited", table(os.getppid(), [1] * 6))
    publish(b"short", table(os.getpid(), [1] * 6)[:-1])
    publish(b"unknown", table(os.getpid(), [1] * 6, version=2))
    assert support.read_counters(os.getpid()) == {}


def test_random_tables_give_valid_json(publish):
    seeded = random.Random(5)
    for _ in range(40):
        name = bytes(seeded.choices(range(1, 256), k=seeded.randrange(200)))
        publish(name, table(os.getpid())[:8] + seeded.randbytes(seeded.randrange(8000, 9000)))
    pools = support.read_counters(os.getpid())
    assert len(pools) == 16
    assert all(name.isascii() and name.isprintable() for name in pools)
