"""Fixtures that build programs with virtine-cc."""

import shutil
from pathlib import Path

import ahead
import pytest

import support

BUILD_TOOLS = {"virtine-cc", "clang-19", "llvm-ar-19", "make", "meson", "ninja"}


class Workshop:
    """A folder to build in."""

    virtine_cc = support.BUILD / "virtine-pass" / "virtine-cc"

    def __init__(self, folder, spare):
        self.folder = folder
        self._spare = spare
        self._builds = 0

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return name

    def source(self, name, text):
        """Writes a C file. `text` starts on its line 2."""
        return self.write(name, "#include <virtine.h>\n" + text)

    def copy(self, *names):
        for name in names:
            shutil.copy(Path(__file__).parent / "programs" / name, self.folder)

    def run(self, *command, **options):
        if Path(command[0]).name in BUILD_TOOLS:
            self._builds += 1
            return ahead.build(*command, cwd=self.folder, step=self._builds, text=True, **options)
        ahead.end_of_builds()
        self.folder = ahead.local(self.folder, self._spare)
        return support.run(*command, cwd=self.folder, text=True, **options)

    def cc(self, *arguments, **options):
        return self.run(self.virtine_cc, *arguments, **options)

    def refusal(self, *arguments):
        """What virtine-cc says as it fails."""
        result = self.cc(*arguments, "-o", "refused", check=False)
        assert result.returncode == 1, result.stderr
        assert not (self.folder / "refused").exists()
        return result.stderr


@pytest.fixture
def shop(request, tmp_path_factory, tmp_path):
    return Workshop(ahead.folder(request.node.nodeid, tmp_path_factory), tmp_path)
