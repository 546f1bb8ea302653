"""Breaks each rule in turn, in a copy of the source, and names the cassette test that then fails.

    python -m tests.cassette.mutants [WORD...]

With words, only the faults whose name or file has one of them are tried.
A crash does not count: the cassette must differ. Exits 1 if a fault goes unnoticed.
"""

import json
import shutil
import subprocess
import sys
from importlib.util import cache_from_source
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.cassette.faults import FAULTS
from tests.support.programs import REPOSITORY, TOOLS

REPLAY = [sys.executable, "-c", "from lsptape.recorder.cli.main import main; main()", "replay"]


def first_failure(copy):
    """The cassette that differs, or None if all pass."""
    done = subprocess.run([*REPLAY, "--json", "cassettes"], cwd=copy, capture_output=True, env={})
    assert not done.stderr, done.stderr.decode()
    differing = (each for each in json.loads(done.stdout) if each["outcome"] == "different")
    return next((Path(each["cassette"]).parent.name for each in differing), None)


def rewrite(file, text):
    """Its bytecode goes too: that would hide a change of the same size in the same second."""
    file.write_text(text)
    Path(cache_from_source(file)).unlink(missing_ok=True)


def main(words):
    faults = [f for f in FAULTS if not words or any(w in f"{f.name} {f.file}" for w in words)]
    with TemporaryDirectory() as folder:
        copy = Path(folder)
        for name, left_out in {"lsptape": "__pycache__", "cassettes": "workspace"}.items():
            shutil.copytree(REPOSITORY / name, copy / name, ignore=shutil.ignore_patterns(left_out))
        # One rule is for format 1 alone.
        shutil.copytree(TOOLS / "released/cassettes/scripted-shell", copy / "cassettes/format-1")
        assert first_failure(copy) is None, "a cassette fails with nothing broken"
        caught = 0
        for fault in faults:
            source = (copy / fault.file).read_text()
            rewrite(copy / fault.file, fault.applied_to(source))
            failure = first_failure(copy)
            rewrite(copy / fault.file, source)
            caught += failure is not None
            print(f"{fault.name:40} {f'fails {failure}' if failure else 'UNNOTICED'}", flush=True)
    print(f"{caught} of {len(faults)} faults fail a cassette test")
    return 0 if caught == len(faults) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
