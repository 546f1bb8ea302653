"""How large a cassette is, how long its export takes, and whose text it holds.

Usage: python -m tests.benchmarks.cassettes [LOG...]. With logs, such as `breakage` leaves in its
scratch folder, it exports their sessions. Without, it records its own on real servers:

  edits     50 one-line edits of a 60 KB file, each of which moves the lines below it. With old
            errors, the file has 40 of them throughout.
  comment   One comment is added to a library of 62 importers, each with a marker and an old error.
  watches   A file imports 1,000 packages that are linked from outside the workspace. For each,
            typescript-language-server registers all its file watches anew.

*As events* is the JSON of the session's events, which is what a cassette with no patches would
take. The time is the processor's, in this process, so a command's start comes on top.
"""

import json
import sys
import time
from bisect import bisect
from contextlib import closing
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from lsptape.recorder.cli.output import table
from lsptape.recorder.client.machine import this_machine
from lsptape.recorder.store.log import Log
from lsptape.replay.cassette.export import export
from lsptape.replay.cassette.format import Cassette
from lsptape.replay.cassette.player import first_difference
from tests.store.support import scratch_workspace
from tests.support.projects import PYTHON, TSCONFIG, TYPESCRIPT

PROGRAMS = {PYTHON: "ty", TYPESCRIPT: "typescript-language-server"}


def edits(ws, language, old_errors):
    path = f"src/large{language.suffix}"
    names = (f"a_value_with_a_long_name_that_fills_the_line_{n}" for n in range(1200))
    lines = [
        (language.error if old_errors and n % 20 == 0 and n < 800 else language.harmless).format(
            name
        )
        for n, name in enumerate(names)
    ]
    lines = lines[: bisect(list(accumulate(len(line) + 1 for line in lines)), 60_000) + 1]
    ws.install(PROGRAMS[language])
    ws.seed({"tsconfig.json": TSCONFIG, path: "\n".join(lines)})
    ws.check(path)
    for edit in range(50):
        lines.insert(edit * 17, language.harmless.format(f"added_{edit}"))
        ws.edit(path, "\n".join(lines))
        ws.turn()


def comment(ws):
    library = "def price(n: int) -> int:\n    return n\n"
    importer = "from price import price\n\nMARKER = 'untouched'\nprice('old')\n"
    ws.install("ty")
    ws.seed({"price.py": library} | {f"till{n}.py": importer for n in range(62)})
    ws.check("price.py")
    ws.edit("price.py", library + "# a comment\n")
    ws.query("diagnostics")


def watches(ws):
    packages = [f"package-{n}" for n in range(1000)]
    (ws.root / "node_modules").mkdir()
    for name in packages:
        ws.write(f"../store/{name}/package.json", json.dumps({"name": name}))
        ws.write(f"../store/{name}/index.d.ts", "export {};\n")
        (ws.root / "node_modules" / name).symlink_to(f"../../store/{name}")
    imports = "".join(f'import "{name}";\n' for name in packages)
    ws.install("typescript-language-server")
    ws.seed({".gitignore": "node_modules\n", "tsconfig.json": TSCONFIG, "src/app.ts": imports})
    ws.check("src/app.ts")
    assert "Error" in ws.edit("src/app.ts", imports + TYPESCRIPT.error.format("wrong"))


def is_registration(event):
    return getattr(event, "method", "").endswith("registerCapability")


def json_size(entries):
    return sum(len(msgspec.json.encode(entry.event)) + 1 for entry in entries)


def measured(name, tape):
    with TemporaryDirectory() as folder:
        began = time.process_time()
        header = export(tape, path := Path(folder, "out.jsonl"), this_machine())
        seconds = time.process_time() - began
        assert header.as_recorded or first_difference(Cassette(path)) is None
        assert "untouched" not in path.read_text() or name != "comment"
        sizes = (f"{size / 1000:,.0f} KB" for size in (json_size(tape), path.stat().st_size))
        held = f"{len(header.files)} whole, {len(header.excerpts)} in part"
        return [name, f"{tape.info.events:,}", *sizes, f"{seconds:.2f} s", held]


def print_watches(name, log):
    servers = (log.tape(info.name) for info in log.tapes() if info.role == "server")
    watched = (e for tape in servers for e in tape if is_registration(e.event))
    print(f"{name}: {json_size(watched) / 1000:,.0f} KB of watches stayed in the log")


def recorded(name, play, *arguments):
    with scratch_workspace() as ws:
        play(ws, *arguments)
        ws.stop()
        with closing(Log(Path(ws.places.log))) as log:
            print_watches(name, log)
            return measured(name, log.tape("default"))


def own_sessions():
    for language, program in PROGRAMS.items():
        yield recorded(f"edits, {program}", edits, language, False)
        yield recorded(f"edits with old errors, {program}", edits, language, True)
    yield recorded("comment", comment)
    yield recorded("watches", watches)


def sessions_of(logs):
    for path in logs:
        with closing(Log(Path(path))) as log:
            print_watches(path, log)
            for info in (info for info in log.tapes() if info.role == "agent"):
                minutes = (info.last_at - info.started_at) / 60
                yield measured(f"{info.name}, {minutes:.0f} min", log.tape(info.name))


if __name__ == "__main__":
    rows = list(sessions_of(sys.argv[1:]) if sys.argv[1:] else own_sessions())
    table(["Session", "Events", "As events", "Cassette", "Export", "Files"], rows)
