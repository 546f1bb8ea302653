"""The proxy beside lsp-devtools (`agent` with `record --to-sqlite`), both storing in SQLite.

A client sends distinct messages, one at a time, to a server that echoes them. Added delay is the
median round trip less that of a direct connection. For the storing rate the client sends 300-byte
messages without waiting, and the clock stops when the last of both directions is committed.
Each run starts once its recorder is warm, and ends by counting what was stored.
"""

import socket
import sqlite3
import statistics
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil

from lsptape.recorder.cli.output import table
from lsptape.replay.protocol.framing import frame
from tests.store.support import proxy, python, scratch_workspace, sql
from tests.support.programs import TOOLS
from tests.support.workspace import wait_until

DEVTOOLS = TOOLS / "peers/lsp-devtools/bin/lsp-devtools"
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
ECHO = python("""
import sys
read, out = sys.stdin.buffer, sys.stdout.buffer
while header := read.readline():
    out.write(header + read.read(int(header.split(b":")[1]) + 2))
    out.flush()
""")
ROUNDS = 3


def message(number, size):
    lines = (f"const value{n} = compute({n * number});\n" for n in range(size // 25))
    params = {"textDocument": {"uri": "file:///a.ts"}, "text": "".join(lines)[: size - 125]}
    return frame({"jsonrpc": "2.0", "id": number, "method": "echo", "params": params})


def counter(path, query):
    def count():
        with suppress(sqlite3.Error):
            return (path.exists() and sql(path, query)[0][0]) or 0
        return 0

    return count


@contextmanager
def direct(ws):
    with subprocess.Popen(ECHO, **PIPES) as server:
        yield server, None


@contextmanager
def ours(ws):
    with proxy(ws, ECHO, **PIPES) as server:
        yield server, counter(Path(ws.places.log), "SELECT max(last_seq) - 2 FROM tapes")


@contextmanager
def theirs(ws):
    with closing(socket.create_server(("127.0.0.1", 0))) as free:
        port = str(free.getsockname()[1])
    database, place = ws.folder / "devtools.db", {"env": ws.env, "cwd": ws.root}
    record = [DEVTOOLS, "record", "--bind", "127.0.0.1", "-p", port, "--to-sqlite", database]
    with subprocess.Popen(record, stdout=subprocess.DEVNULL, **place) as recorder:
        try:
            wait_until(psutil.Process(recorder.pid).net_connections)
            agent = [DEVTOOLS, "agent", "--host", "127.0.0.1", "-p", port, "--", *ECHO]
            with subprocess.Popen(agent, **PIPES, **place) as server:
                yield server, counter(database, "SELECT max(rowid) FROM messages")
                server.kill()
        finally:
            recorder.kill()


def round_trip(server, sent):
    began = time.perf_counter()
    server.stdin.write(sent)
    server.stdin.flush()
    received = server.stdout.read(len(sent))
    seconds = time.perf_counter() - began
    assert received == sent
    return seconds


def delay(server, messages, stored):
    return statistics.median(round_trip(server, each) for each in messages)


def rate(server, messages, stored):
    traffic, began = b"".join(messages), time.perf_counter()
    threading.Thread(target=lambda: (server.stdin.write(traffic), server.stdin.flush())).start()
    assert server.stdout.read(len(traffic)) == traffic
    stored()
    return 2 * len(messages) / (time.perf_counter() - began)


def measure(method, way, messages):
    total = 2 * (1 + len(messages))
    with scratch_workspace() as ws, way(ws) as (server, count):

        def stored(expected=total):
            return count is None or wait_until(lambda: count() == expected, 120)

        round_trip(server, message(0, 300))
        stored(2)
        result = method(server, messages, stored)
        stored()
    return result


def main():
    rows = []
    for label, size, count, goal in (("300 B", 300, 500, 12), ("1 MB", 10**6, 8, 200)):
        messages = [message(number, size) for number in range(1, count + 1)]
        rounds = [
            [measure(delay, way, messages) for way in (direct, ours, theirs)] for _ in range(ROUNDS)
        ]
        bare, *through = (1e6 * statistics.median(each) for each in zip(*rounds, strict=True))
        mine, other = (each - bare for each in through)
        ratio = f"{other / mine:.1f}x" if mine > 0 else "none added"
        rows.append([f"µs added to {label} ({bare:,.0f} direct)", mine, other, ratio, goal])
    messages = [message(number, 300) for number in range(1, 50_001)]
    mine, other = measure(rate, ours, messages), measure(rate, theirs, messages[:1500])
    rows.append(["messages stored a second", mine, other, f"{mine / other:.1f}x", 20])
    table(
        ["", "lsptape", "lsp-devtools", "Better by", "Goal"],
        [[label, f"{a:,.0f}", f"{b:,.0f}", ratio, f"{goal}x"] for label, a, b, ratio, goal in rows],
    )


if __name__ == "__main__":
    sys.exit(main())
