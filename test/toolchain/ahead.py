"""Compiling ahead, on the real machine, what the emulated one will run.

./dev runs these tests twice, with one new folder as $VIRTINE_AHEAD. The first run, outside QEMU,
has $VIRTINE_BUILD_ONLY and takes each test as far as its builds go. The second finds those builds
done, and does any that are not. Without the variables, every build is done on the spot.
"""

import hashlib
import os
import pickle
import shutil
from pathlib import Path

import pytest

import support

_ROOT = os.environ.get("VIRTINE_AHEAD")


def folder(name, tmp_path_factory):
    """A folder to build in. Both runs get the same one for a name."""
    if not _ROOT:
        return tmp_path_factory.mktemp("build")
    path = _path_for("folder", name)
    path.mkdir(exist_ok=True)
    return path


def build(*command, cwd, step=0, **options):
    """As support.run(). `step` tells apart commands that are the same, in the same folder."""
    if not _ROOT:
        return support.run(*command, cwd=cwd, **options)
    record = _path_for("result", cwd, step, *command)
    if not record.exists():
        record.write_bytes(pickle.dumps(support.run(*command, cwd=cwd, **options)))
    return pickle.loads(record.read_bytes())


def end_of_builds():
    """In the first run, ends the test."""
    if "VIRTINE_BUILD_ONLY" in os.environ:
        pytest.skip("the rest runs under QEMU")


def local(built, empty):
    """A folder to run in: `built`, or its copy in `empty`. QEMU's shared folders take no FIFOs."""
    if not _ROOT or built == empty:
        return built
    return shutil.copytree(built, empty, symlinks=True, dirs_exist_ok=True)


def _path_for(*words):
    return Path(_ROOT) / hashlib.sha256(repr(words).encode()).hexdigest()[:16]
