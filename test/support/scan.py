"""Looking for secrets from outside a process; scan.h says what is searched."""

from .paths import BUILD
from .process import run


def find_secrets(target, secrets):
    """Searches a process, given by its id, or a file for `secrets`, a dict of name: bytes.

    Returns a dict of name: place, for those that are there.
    """
    kind = "process" if isinstance(target, int) else "file"
    wanted = [f"{name}={value.hex()}" for name, value in secrets.items()]
    output = run(BUILD / "test/support/scan", kind, target, *wanted, text=True).stdout
    return dict(line.split(": ", 1) for line in output.splitlines())
