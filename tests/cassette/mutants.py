"""Breaks each rule in turn, in a copy of the source, and names the cassette test that then fails.

    python -m tests.cassette.mutants [WORD...]

With words, only the faults whose name or file has one of them are tried.
A crash does not count: the cassette must differ. Exits 1 if a fault goes unnoticed.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.cassette.faults import FAULTS
from tests.support.programs import REPOSITORY

PYTEST = [
    sys.executable,
    "-m",
    "pytest",
    "-qx",
    "-p",
    "lsptape.replay.testing.pytest_plugin",
    "-p",
    "no:cacheprovider",
]


def first_failure(copy):
    """The cassette that differs, or None if all pass."""
    # Were bytecode kept, a fault of the same size in the same second could go unseen.
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run([*PYTEST, "cassettes"], cwd=copy, env=env, capture_output=True, text=True)
    if done.returncode == 0:
        return None
    assert "\n+++ replayed\n" in done.stdout, done.stdout + done.stderr
    return re.search(r"^FAILED cassettes/(.*)/", done.stdout, re.MULTILINE)[1]


def main(words):
    faults = [f for f in FAULTS if not words or any(w in f"{f.name} {f.file}" for w in words)]
    with TemporaryDirectory() as folder:
        copy = Path(folder)
        for name in ("lsptape", "cassettes"):
            left_out = shutil.ignore_patterns("__pycache__", "workspace")
            shutil.copytree(REPOSITORY / name, copy / name, ignore=left_out)
        assert first_failure(copy) is None, "a cassette fails with nothing broken"
        caught = 0
        for fault in faults:
            source = (copy / fault.file).read_text()
            (copy / fault.file).write_text(fault.applied_to(source))
            failure = first_failure(copy)
            (copy / fault.file).write_text(source)
            caught += failure is not None
            print(f"{fault.name:40} {f'fails {failure}' if failure else 'UNNOTICED'}", flush=True)
    print(f"{caught} of {len(faults)} faults fail a cassette test")
    return 0 if caught == len(faults) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
