"""Records the fixtures of today's formats, for a change that adds a format or a migration.

    tests/offline .venv/bin/python -m tests.store.format_fixtures

A fixture that exists is left as it is. The log holds the masked session, as the cassette
does, so that neither names the machine that recorded it.
"""

import shutil

from lsptape.recorder.store.schema import REVISION
from lsptape.recorder.store.writer import TapeProgress
from lsptape.replay.cassette.format import FORMAT
from tests.store.support import scratch_workspace, writing
from tests.support.programs import REPOSITORY

FORMATS = REPOSITORY / "tests/fixtures/formats"
SOURCE = "export function double(x: number): number {\n  return x * 2;\n}\n"


def main():
    with scratch_workspace() as ws:
        ws.install("typescript-language-server")
        ws.seed({"double.ts": SOURCE})
        ws.check("double.ts")
        ws.query("hover", "double.ts", 1, 17)
        assert "not assignable" in ws.edit("double.ts", SOURCE.replace("x * 2", '"two"'))
        ws.edit("double.ts", SOURCE)
        ws.turn()
        ws.ask("end")
        cassette = ws.keep("format")
        entries, log = list(cassette), ws.folder / "masked" / "log.sqlite"
        with writing(log) as writer:
            writer.append(TapeProgress(entries[0].event), entries)
        FORMATS.mkdir(exist_ok=True)
        fixtures = {f"cassette-{FORMAT}.jsonl": cassette.path, f"log-{REVISION}.sqlite": log}
        for name, recorded in fixtures.items():
            if not (FORMATS / name).exists():
                print(shutil.copyfile(recorded, FORMATS / name))


if __name__ == "__main__":
    main()
