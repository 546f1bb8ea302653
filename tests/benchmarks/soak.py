"""Seeded random edits to real libraries, judged by `tsc` and `pyright` after every tenth.

Usage: python -m tests.benchmarks.soak [EDITS [SEED [LIBRARY]]]. Exits 1 on any fault.
"""

import sys
from pathlib import Path
from tempfile import mkdtemp

from tests.support.projects import npm_library, pypi_library
from tests.support.soak import Soak
from tests.support.workspace import Workspace


def main(edits=1000, seed=1, only=None):
    failed = False
    for project in (npm_library("immer"), pypi_library("h11")):
        if only not in (None, project.name):
            continue
        ws = Workspace(Path(mkdtemp(prefix="lsptape-soak-")))
        try:
            soak = Soak(ws, project, int(seed))
            soak.run(int(edits))
            cassette = ws.folder / "soak.jsonl"
            replays = not (
                ws.run("export", cassette).returncode or ws.run("replay", cassette).returncode
            )
        finally:
            ws.close()
        print(f"{project.name}: {dict(soak.tally)}; replays identically: {replays}; in {ws.folder}")
        for kind, faults in soak.faults.items():
            print(f"  {kind}: {len(faults)}", *faults[:5])
        failed |= not replays or any(soak.faults.values())
    return failed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
