"""Time from an edit on disk to its verdict: lsptape, its peers and the bare server.

Each contender gets its own copy of the project and the same edits: break, fix, keep clean, with
the same seeded pauses of up to 0.6 s between them, in which lsptape checks importers. The first
cycles warm it up and are not counted. An answer is right if it names the error just planted and
no other planted error. Usage: python -m tests.benchmarks.edit [CYCLES [PROJECT_WORD]]
"""

import random
import re
import statistics
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from tests.benchmarks.contenders import AgentLsp, BareServer, NewProcess, Serena, Standing
from tests.support import projects
from tests.support.programs import TOOLS
from tests.support.workspace import Workspace

WARM_UP_CYCLES = 5
SERVERS = {"typescript": "typescript-language-server", "python": "pyright-langserver"}
FASTER_SERVERS = {"typescript": TOOLS / "ts7/node_modules/.bin/tsc", "python": "ty"}


class Score(NamedTuple):
    ms: float
    wrong: int


def measure(contender, project, server, cycles):
    with TemporaryDirectory(prefix="lsptape-benchmark-") as folder:
        ws = Workspace(Path(folder))
        ws.install(str(server))
        ws.seed(project.files)
        asker, pauses = contender(ws, project), random.Random(1)
        original, language = project.files[project.target], project.language
        times, wrong = [], 0
        for cycle in range(-WARM_UP_CYCLES, cycles):
            marker = f"planted_{cycle + WARM_UP_CYCLES}"
            for line, expected in [
                (language.error.format(marker), {marker}),
                (language.harmless.format(f"fixed_{cycle + WARM_UP_CYCLES}"), set()),
                (language.comment.format(cycle), set()),
            ]:
                time.sleep(pauses.uniform(0, 0.6))
                ws.write(project.target, f"{original}\n{line}\n")
                began = time.perf_counter()
                verdict = asker.verdict()
                if cycle >= 0:
                    times.append(time.perf_counter() - began)
                    wrong += set(re.findall(r"planted_\d+", verdict)) != expected
        asker.close()
        ws.close()
    return Score(statistics.mean(times) * 1000, wrong)


def report(project, cycles):
    server, faster = SERVERS[project.language.name], FASTER_SERVERS[project.language.name]
    scores = {
        each.__name__: measure(each, project, server, cycles)
        for each in (BareServer, Standing, NewProcess, AgentLsp, Serena)
    }
    scores["Standing, on " + Path(faster).name] = measure(Standing, project, faster, cycles)
    right = [scores[peer].ms for peer in ("AgentLsp", "Serena") if not scores[peer].wrong]
    print(f"\n{project.name}: mean of {cycles * 3} edits")
    for name, (ms, wrong) in scores.items():
        against = f"{min(right) / ms:6.1f}x the fastest right peer's speed" if right else ""
        print(f"  {name:20} {ms:8.1f} ms  {wrong:2} wrong  {against}", flush=True)
    print(f"  1.25x the bare server plus 10 ms: {scores['BareServer'].ms * 1.25 + 10:.1f} ms")


def main(cycles=5, word=""):
    for project in (
        projects.small_typescript(),
        projects.small_python(),
        projects.npm_library("rxjs", "src/internal/Observable.ts"),
        projects.pypi_library("packaging", "packaging/specifiers.py"),
        projects.pypi_library("requests", "requests/models.py"),
    ):
        if word in project.name:
            report(project, int(cycles))


if __name__ == "__main__":
    main(*sys.argv[1:])
