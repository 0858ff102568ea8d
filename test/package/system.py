"""A view of this machine that can be installed into, and whose changes are thrown away."""

import contextlib
import subprocess
from pathlib import Path

import support

OVERLAID = ("etc", "usr", "var")

# Arguments: a folder for the changes, then the folders to hide. It lasts until its input ends.
SETUP = f"""
set -e
changes=$1
shift
mount -t tmpfs changes "$changes"
for name in {" ".join(OVERLAID)}; do
    mkdir "$changes/$name" "$changes/$name.work"
    mount -t overlay overlay "/$name" \\
        -o "lowerdir=/$name,upperdir=$changes/$name,workdir=$changes/$name.work"
done
for hidden in /run "$@"; do
    [ ! -d "$hidden" ] || mount -t tmpfs -o mode=755 hidden "$hidden"
done
echo ready
exec cat
"""


class System:
    def __init__(self, pid, changes):
        self._root = Path(f"/proc/{pid}/root")
        self._changes = changes
        clean = ("env", "--ignore-environment", "PATH=/usr/bin:/usr/sbin:/bin:/sbin")
        self.prefix = ("nsenter", f"--target={pid}", "--mount", "--", *clean)

    def run(self, *command, **options):
        """Like support.run(), but inside, from /, and with a bare environment."""
        return support.run(*self.prefix, *command, **{"text": True, **options})

    def path(self, inside):
        return self._root / Path(inside).relative_to("/")

    def changed_files(self):
        """Every file written since the start, by its path inside."""
        changes = self.path(self._changes)
        files = (file for name in OVERLAID for file in (changes / name).rglob("*"))
        return {"/" / file.relative_to(changes) for file in files if not file.is_dir()}


@contextlib.contextmanager
def throwaway_system(folder):
    """Yields a System in which the checkout, its build and its fetched sources are gone."""
    changes = folder / "changes"
    changes.mkdir()
    hidden = (support.DEPS, support.BUILD, support.SOURCE)
    with subprocess.Popen(
        ["unshare", "--mount", "sh", "-c", SETUP, "sh", changes, *hidden],
        cwd="/",
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as holder:
        assert holder.stdout.readline() == b"ready\n", "the mounts failed"
        yield System(holder.pid, changes)
