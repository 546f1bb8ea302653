"""Whether `verify` finds nothing on the same server, and something on another release.

Neovim's editing session is recorded once on each server, and then verified RUNS times through the
command. *Compared* and *skipped* count its requests and diagnostics. Then ty's session is verified
on the older ty that `tests/benchmarks/install` fetches, or that OLD_TY names. Arguments pick
servers by name.
"""

import json
import os
import sys
import time
from collections import Counter
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from lsptape.recorder.cli.output import table
from lsptape.replay.cassette.format import Cassette
from tests.cassette.editing import GO, PYTHON, record_editing
from tests.support.programs import TOOLS
from tests.support.workspace import Workspace

RUNS = 20
OLD_TY = os.environ.get("OLD_TY", TOOLS / "old-ty/bin/ty")
SESSIONS = {
    "ty": (PYTHON, ["ty", "server"], []),
    "pyright": (PYTHON, ["pyright-langserver", "--stdio"], []),
    "gopls": (GO, ["gopls"], ["go"]),
}


def measure(ws, name):
    project, command, helpers = SESSIONS[name]
    ws.install(command[0], *helpers)
    cassette = record_editing(ws, project, *command)
    entries, outcomes, seconds = list(Cassette(cassette)), Counter(), []
    for _ in range(RUNS):
        started = time.perf_counter()
        report = json.loads(ws.run("verify", cassette, "--json", "--", *command).stdout)
        seconds.append(time.perf_counter() - started)
        outcomes[report["outcome"]] += 1
        for result in report["results"]:
            if result["outcome"] in ("different", "slower"):
                print(name, str(result)[:300])
    if name == "ty":
        print(ws.run("verify", cassette, "--", OLD_TY, "server").stdout)
    skipped = sum(result["outcome"] == "skipped" for result in report["results"])
    counts = len(report["results"]) - skipped, skipped, outcomes["different"], outcomes["slower"]
    times = entries[-1].at - entries[0].at, median(seconds)
    return [name, *map(str, counts), *(f"{each:.1f} s" for each in times)]


def main():
    rows = []
    for name in sys.argv[1:] or SESSIONS:
        with TemporaryDirectory() as folder:
            rows.append(measure(Workspace(Path(folder)), name))
    headers = ["Server", "Compared", "Skipped", "Runs different", "Runs slower", "Live", "verify"]
    table(headers, rows)


if __name__ == "__main__":
    main()
