"""What edits add to the log, and to the daemon's memory.

Growth: 1,000 one-line edits of a 1,000-line TypeScript file, checked by a real server. Every tenth
plants an error, which the next takes out. Each text that was written must read back from the
messages on the tape. Memory: 10,000 such edits, checked by the scripted server for speed.
"""

import random
from pathlib import Path

from lsptape.recorder.cli.output import table
from lsptape.recorder.store.files import log_bytes
from lsptape.replay.cassette.player import first_difference
from tests.store.support import daemon_of, scratch_workspace


def versions(count, error):
    chance = random.Random(1)

    def line(number):
        return f"export const value{number} = '{chance.randbytes(12).hex()}';"

    lines = list(map(line, range(1000)))
    for step in range(count):
        if step % 10 != 1:
            number = chance.randrange(len(lines))
        lines[number] = error.format(step) if step % 10 == 0 else line(number)
        yield "\n".join(lines) + "\n"


def growth():
    texts = list(versions(1001, "export const wrong{0}: number = 'wrong{0}';"))
    with scratch_workspace() as ws:
        ws.install("typescript-language-server")
        ws.write("a.ts", texts[0])
        ws.check("a.ts")
        ws.stop()
        before = log_bytes(Path(ws.places.log))
        ws.check("a.ts")
        for text in texts[1:]:
            ws.edit("a.ts", text)
        ws.stop()
        entries = ws.entries("default")
        sent = set()
        for entry in entries:
            match getattr(entry.event, "message", {}).get("params"):
                case {"contentChanges": [{"text": text}]} | {"textDocument": {"text": text}}:
                    sent.add(text)
        assert sent == set(texts)
        assert first_difference(entries) is None
        return log_bytes(Path(ws.places.log)) - before


def memory():
    with scratch_workspace() as ws:
        ws.script()
        ws.write("a.txt", "")
        ws.check("a.txt")
        daemon, sizes = daemon_of(ws), {}
        for step, text in enumerate(versions(10_000, "ERROR number {}"), start=1):
            ws.edit("a.txt", text)
            if step in (1000, 5000, 10_000):
                sizes[step] = daemon.memory_info().rss
        return sizes


def main():
    rows = [["the log's growth over 1,000 edits", f"{growth() / 1e6:.2f} MB", "5 MB"]]
    for step, size in memory().items():
        rows.append([f"the daemon after {step:,} edits", f"{size / 1e6:.1f} MB", "100 MB"])
    table(["", "Size", "Goal"], rows)


if __name__ == "__main__":
    main()
