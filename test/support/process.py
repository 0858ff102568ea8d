"""Running programs under a chosen OpenSSL config."""

import os
import random
import shlex
import subprocess
import time

from .config import NATIVE_CONFIG

# Under QEMU's emulation, ./dev says by how much to stretch time limits.
_SLOWDOWN = int(os.environ.get("VIRTINE_SLOWDOWN", "1"))
EMULATED = _SLOWDOWN > 1


def scaled(seconds):
    """A time limit that suits this machine."""
    return seconds * _SLOWDOWN


def sampled(cases, count):
    """All the cases, or under emulation `count` of them: the same ones each time, in order."""
    cases = list(cases)
    if not EMULATED:
        return cases
    return [cases[at] for at in sorted(random.Random(1).sample(range(len(cases)), count))]


def environment(config=NATIVE_CONFIG, **variables):
    """This process's environment, with `config` as the only OpenSSL setting, plus `variables`."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("OPENSSL_")}
    added = {"OPENSSL_CONF": config, **variables}
    return kept | {name: str(value) for name, value in added.items()}


def run(*command, config=NATIVE_CONFIG, env=None, check=True, timeout=60, **options):
    """subprocess.run() with the output captured, as bytes unless text=True.

    `env` adds to the environment. With `check`, a failure shows what the command printed.
    """
    words = [str(word) for word in command]
    result = subprocess.run(
        words,
        env=environment(config, **(env or {})),
        capture_output=True,
        timeout=scaled(timeout),
        check=False,
        **options,
    )
    if check and result.returncode != 0:
        raise AssertionError(
            f"{shlex.join(words)} exited with {result.returncode}\n"
            f"stdout: {_readable(result.stdout)}\nstderr: {_readable(result.stderr)}"
        )
    return result


def openssl(*arguments, **options):
    """Runs the system's `openssl`; takes the options of run()."""
    return run("/usr/bin/openssl", *arguments, **options)


def wait_until(condition, what, timeout=10):
    """Returns the first true result of `condition()`, or fails naming `what`."""
    deadline = time.monotonic() + scaled(timeout)
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(scaled(0.02))
    return result


def _readable(output):
    text = output if isinstance(output, str) else output.decode(errors="backslashreplace")
    return text[-4000:]
