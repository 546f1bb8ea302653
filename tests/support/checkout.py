"""A real project's checkout, lent to a benchmark and given back as it was."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from tempfile import mkdtemp

from tests.support.programs import require


class Checkout:
    """Has a scratch HOME, and a PATH with only the given programs and the system's.

    A state is what differs from the commit: each such file's text, or None if it is gone.
    """

    def __init__(self, folder, programs, env):
        self.root = Path(folder).resolve()
        self.scratch = Path(mkdtemp(prefix="lsptape-checkout-"))
        home, bin = self.scratch / "home", self.scratch / "bin"
        home.mkdir(), bin.mkdir()
        for program in map(Path, map(require, programs)):
            (bin / program.name).symlink_to(program)
        self.env = {"HOME": str(home), "PATH": f"{bin}:/usr/bin:/bin", "LANG": "C.UTF-8"} | env
        if self.git("status", "--porcelain"):
            sys.exit(f"{self.root} has uncommitted changes")
        self.commit = self.git("rev-parse", "--short", "HEAD").strip()
        self.tracked = set(self.git("ls-files", "-z").split("\0")[:-1])
        self._originals = {}

    def __enter__(self):
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
        return self

    def __exit__(self, *_):
        self.show({})
        self.git("checkout", "--", ".")  # For the modes of deleted files.
        for each in (".cache", "target"):  # Large, and of no use in explaining a fault.
            shutil.rmtree(self.scratch / "home" / each, ignore_errors=True)

    def run(self, *command):
        return subprocess.run(command, cwd=self.root, env=self.env, capture_output=True, text=True)

    def git(self, *arguments):
        done = self.run("git", *arguments)
        done.check_returncode()
        return done.stdout

    def relative(self, path):
        return os.path.relpath(self.root / path, self.root)

    def read(self, path):
        file = self.root / path
        return file.read_bytes().decode() if file.exists() else None

    def original(self, path):
        """The committed text. Ask before changing a file in any way but `show`."""
        if path not in self._originals:
            self._originals[path] = self.read(path)
        return self._originals[path]

    def write(self, path, text):
        if text is None:
            (self.root / path).unlink()
        else:
            (self.root / path).write_bytes(text.encode())

    def show(self, state):
        for path in {*self._originals, *state}:
            if (text := state.get(path, self.original(path))) != self.read(path):
                self.write(path, text)
