"""What a replay costs, against the live session and against merely decoding the same file.

*Live* is the time from a cassette's first event to its last, as recorded: tests make their calls
back to back, so it holds no thinking time. *Decode* reads the file and decodes each line to a typed
event. *Replay* opens the cassette, folds it and compares every output. Both are the best of several
interleaved rounds in this process. The long session is recorded here, on ty.
"""

import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from lsptape.recorder.cli.output import table
from lsptape.replay.cassette.format import Cassette
from lsptape.replay.cassette.player import first_difference
from lsptape.replay.model.events import Event
from tests.cassette.shelf import CALC, EVERY, REAL
from tests.support.programs import LSPTAPE
from tests.support.workspace import CASSETTES, Workspace

ROUNDS = 9
EDITS = 300
FUNCTIONS = 60

_decode = msgspec.json.Decoder(Event).decode


def decode(path):
    for line in path.read_bytes().splitlines()[1:-1]:
        _decode(line)


def replay(path):
    assert first_difference(Cassette(path)) is None


def seconds(job, *arguments):
    started = time.perf_counter()
    job(*arguments)
    return time.perf_counter() - started


def measure(name, paths):
    tapes = [list(Cassette(path)) for path in paths]
    live = sum(tape[-1].at - tape[0].at for tape in tapes)
    decoding = replaying = 0
    for path in paths:
        rounds = [(seconds(decode, path), seconds(replay, path)) for _ in range(ROUNDS)]
        decoding += min(each for each, _ in rounds)
        replaying += min(each for _, each in rounds)
    return [
        name,
        f"{sum(map(len, tapes)):,}",
        *(f"{each * 1000:,.1f}" for each in (live, decoding, replaying)),
        f"1/{live / replaying:.0f}",
        f"{replaying / decoding:.1f}x",
    ]


def record_long_session(folder):
    """Each edit breaks one function and mends another; a turn and a hover follow some."""

    def module(broken):
        return "".join(
            f"def f{n}(x: int) -> {'str' if n in broken else 'int'}:\n    return x + {n}\n\n\n"
            for n in range(FUNCTIONS)
        )

    ws = Workspace(folder)
    try:
        ws.install("ty")
        ws.write("sums.py", module(()))
        ws.check("sums.py")
        for edit in range(EDITS):
            ws.edit("sums.py", module({edit % FUNCTIONS, (edit + 1) % FUNCTIONS}))
            ws.turn()
            if edit % 3 == 0:
                ws.query("hover", "sums.py", 1, 5)
        return ws.keep("long").path
    finally:
        ws.close()


def replay_all():
    subprocess.run(
        [LSPTAPE, "replay", CASSETTES], env={"PATH": ""}, check=True, capture_output=True
    )


def main():
    with TemporaryDirectory() as folder:
        rows = [
            measure("calc", [CALC]),
            measure(f"{len(REAL)} of real servers", REAL.values()),
            measure(f"all {len(EVERY)}", EVERY.values()),
            measure(f"{EDITS} edits on ty", [record_long_session(Path(folder))]),
        ]
    times = "Live ms", "Decode ms", "Replay ms"
    table(["Cassettes", "Events", *times, "Of live", "Of decode"], rows)
    print(f"\n`lsptape replay cassettes`, as a process: {seconds(replay_all):.2f} s")


if __name__ == "__main__":
    main()
