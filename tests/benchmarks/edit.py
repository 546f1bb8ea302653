"""Time from an edit on disk to its verdict: lsptape, its peers and the bare server.

Each contender gets its own copy of the project and the same edits: break, fix, keep clean, with
the same seeded pauses of up to 0.6 s between them, in which lsptape checks importers. The first
cycles warm it up and are not counted. An answer is right if it names the error just planted and
no other planted error. Usage: python -m tests.benchmarks.edit [CYCLES [PROJECT_WORD]]
"""

import random
import re
import signal
import statistics
import sys
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from tests.benchmarks import contenders
from tests.benchmarks.contenders import AgentLsp, BareServer, NewProcess, Serena, Standing
from tests.support import projects
from tests.support.jvm import install_jvm
from tests.support.programs import TOOLS
from tests.support.workspace import Workspace

WARM_UP_CYCLES = 5
PEERS, PEER_SECONDS_PER_CYCLE = (AgentLsp, Serena), 25
PROGRAMS = {
    "typescript": ["typescript-language-server"],
    "python": ["pyright-langserver"],
    "java": ["jdtls"],
    "cpp": ["clangd"],
    "go": ["gopls", "go"],
    "rust": ["rust-analyzer", "cargo", "rustc", "cc"],
}
BARE = {
    "java": contenders.BareJdtls,
    "cpp": contenders.BareClangd,
    "rust": contenders.BareRustAnalyzer,
}
FASTER_SERVERS = {"typescript": TOOLS / "ts7/node_modules/.bin/tsc", "python": "ty"}

PROJECTS = {
    "10 files, TypeScript": projects.small_typescript,
    "10 files, Python": projects.small_python,
    "10 files, Java": projects.small_java,
    "10 files, C++": projects.small_cpp,
    "10 files, Go": projects.small_go,
    "10 files, Rust": projects.small_rust,
    "rxjs": partial(projects.npm_library, "rxjs", "src/internal/Observable.ts"),
    "packaging": partial(projects.pypi_library, "packaging", "packaging/specifiers.py"),
    "requests": partial(projects.pypi_library, "requests", "requests/models.py"),
}


class Score(NamedTuple):
    ms: float
    wrong: int


def measure(contender, project, programs, cycles):
    scratch = TemporaryDirectory(prefix="lsptape-benchmark-")
    with scratch as folder, closing(Workspace(Path(folder))) as ws:
        (partial(install_jvm, ws) if "jdtls" in programs else ws.install)(*programs)
        ws.seed(project.files)
        with closing(contender(ws, project)) as asker:
            return run_edits(ws, asker, project, cycles)


def run_edits(ws, asker, project, cycles):
    original, language = project.files[project.target], project.language
    times, wrong, pauses = [], 0, random.Random(1)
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
    return Score(statistics.mean(times) * 1000, wrong)


def measure_peer(peer, project, programs, cycles):
    """None if it fails, or outlasts its time."""

    def give_up(*_):
        raise TimeoutError("it ran out of time")

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(PEER_SECONDS_PER_CYCLE * (WARM_UP_CYCLES + cycles))
    try:
        return measure(peer, project, programs, cycles)
    except (AssertionError, TimeoutError) as error:
        print(f"{peer.__name__} gave no score: {str(error)[:500]}")
        return None
    finally:
        signal.alarm(0)


def report(project, cycles):
    language = project.language.name
    scores = {
        "BareServer": measure(BARE.get(language, BareServer), project, PROGRAMS[language], cycles)
    }
    for each in (Standing, NewProcess):
        scores[each.__name__] = measure(each, project, PROGRAMS[language], cycles)
    peers = {p.__name__: measure_peer(p, project, PROGRAMS[language], cycles) for p in PEERS}
    scores |= {name: score for name, score in peers.items() if score}
    if faster := FASTER_SERVERS.get(language):
        name = f"Standing, on {Path(faster).name}"
        scores[name] = measure(Standing, project, [str(faster)], cycles)
    right = [score.ms for score in peers.values() if score and not score.wrong]
    print(f"\n{project.name}: mean of {cycles * 3} edits")
    for name, (ms, wrong) in scores.items():
        against = f"{min(right) / ms:6.1f}x the fastest right peer's speed" if right else ""
        print(f"  {name:20} {ms:8.1f} ms  {wrong:2} wrong  {against}", flush=True)
    print(f"  1.25x the bare server plus 10 ms: {scores['BareServer'].ms * 1.25 + 10:.1f} ms")


def main(cycles=5, word=""):
    for name, make in PROJECTS.items():
        if word in name:
            report(make(), int(cycles))


if __name__ == "__main__":
    main(*sys.argv[1:])
