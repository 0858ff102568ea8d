"""A private network, mount table and process tree, so that a test changes nothing outside it."""

import contextlib
import ctypes
import os
import shutil
import socket
import stat
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import support

from .programs import library_path

CLONE_NEWNET = 0x40000000


class Sandbox(contextlib.ExitStack):
    """Only root may open /dev/kvm in it. Closing it, or our own death, ends all that runs in it.

    `folder` is for files, and any user may enter it. Process numbers are those seen from outside.
    With `cpu`, programs start pinned to that CPU.
    """

    def __init__(self, cpu=None):
        super().__init__()
        self._pin = [] if cpu is None else ["taskset", "--cpu-list", cpu]
        self._variables = {"LD_LIBRARY_PATH": library_path()}
        self.folder = Path(tempfile.mkdtemp(prefix="virtine-apps-"))
        self.callback(shutil.rmtree, self.folder)
        self.folder.chmod(0o755)
        self._jobs = []
        with self.closed_on_failure():
            self._start_first_process()
            self._furnish()

    @contextlib.contextmanager
    def closed_on_failure(self):
        try:
            yield
        except BaseException:
            self.close()
            raise

    def _start_first_process(self):
        # A shell reaps orphans while it waits for the end of its input.
        script = "echo ready; cat; exit"
        holder = subprocess.Popen(
            ["unshare", "--net", "--pid", "--fork", "--mount-proc", "bash", "-c", script],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.callback(self._reap)
        self.enter_context(holder)
        assert holder.stdout.readline(), "cannot make namespaces; this needs root"
        (self.pid,) = pgrep("--parent", holder.pid)

    def _reap(self):
        for job in self._jobs:
            job.wait()

    def _furnish(self):
        self.run("ip", "link", "set", "lo", "up")
        self.run("mount", "-t", "tmpfs", "-o", "mode=755", "run", "/run")
        os.mknod(self.outside("/run/kvm"), stat.S_IFCHR | 0o600, os.stat("/dev/kvm").st_rdev)
        self.replace("/dev/kvm", "/run/kvm")

    def outside(self, path):
        """Where we find what the sandbox sees at `path`."""
        return Path(f"/proc/{self.pid}/root{path}")

    def write(self, name, contents):
        path = self.folder / name
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        path.chmod(0o644)
        return path

    def replace(self, path, replacement):
        """Makes the sandbox see `replacement` at `path`."""
        self.run("mount", "--bind", replacement, path)

    def _inside(self, command):
        enter = ["nsenter", f"--target={self.pid}", "--net", "--mount", "--pid"]
        return [*self._pin, *enter, f"--wdns={self.folder}", *command]

    def run(self, *command, env=None, **options):
        """As support.run()."""
        return support.run(*self._inside(command), env=self._variables | (env or {}), **options)

    def start(self, *command, config=support.NATIVE_CONFIG, env=None, **options):
        """As subprocess.Popen(), with no input unless it is asked for."""
        job = subprocess.Popen(
            [str(word) for word in self._inside(command)],
            env=support.environment(config, **self._variables, **(env or {})),
            **{"stdin": subprocess.DEVNULL, **options},
        )
        self._jobs.append(job)
        return job

    def pids(self, pattern, *options):
        """The processes in the sandbox whose command line starts with the regular expression."""
        return pgrep("--ns", self.pid, "--nslist", "pid", *options, "--full", f"^{pattern}")

    def pid_of(self, pattern):
        (pid,) = support.wait_until(lambda: self.pids(pattern), f"{pattern} to start")
        return pid

    def socket(self):
        """A TCP socket on the sandbox's network."""

        def join_and_open():
            with open(f"/proc/{self.pid}/ns/net") as network:
                if ctypes.CDLL(None, use_errno=True).setns(network.fileno(), CLONE_NEWNET) != 0:
                    raise OSError(ctypes.get_errno(), "setns")
            return socket.socket()

        # Only this short-lived thread changes its network.
        with ThreadPoolExecutor() as executor:
            result = executor.submit(join_and_open).result()
        result.settimeout(support.scaled(20))
        return result

    def wait_for_port(self, port):
        listing = ["ss", "--no-header", "--listening", "--tcp", f"sport = :{port}"]
        support.wait_until(lambda: self.run(*listing).stdout, f"a listener on port {port}")


def pgrep(*arguments):
    result = support.run("pgrep", *arguments, check=False)
    assert result.returncode in (0, 1), result.stderr.decode()
    return [int(pid) for pid in result.stdout.split()]


def process_status(pid):
    """The fields of /proc/PID/status, each as a list of words."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {name.rstrip(":"): words for name, *words in map(str.split, lines)}
