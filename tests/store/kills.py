"""Killing the daemon, or a proxy, at random moments, and judging what is left."""

import os
import random
import signal
import threading
import time
from collections import Counter
from contextlib import suppress

import psutil

from lsptape.recorder.client.connection import Connection, DaemonError
from lsptape.replay.cassette.player import first_difference
from lsptape.replay.protocol.framing import frame
from tests.store.support import daemon_of, is_gone, listed, proxy, sql
from tests.support.workspace import wait_until


def kill_daemons(ws, kills, seed=1):
    """An agent breaks a file anew at each step. Returns how many answers it was given."""
    chance, told, step = random.Random(seed), [], 0
    ws.script()
    ws.edit("a.txt", "")
    for number in range(kills):
        daemon, agent = daemon_of(ws), Connection(ws.places, ws.env)
        if number % 4 != 1:  # The other kills find the session resuming or the server starting.
            ws.check("a.txt")
            told.append(ws.edit("a.txt", f"ERROR before kill {number}\n") or ws.turn())
        killer = threading.Timer(chance.uniform(0, 0.25), daemon.kill)
        killer.start()
        with suppress(DaemonError):
            while True:
                ws.write("a.txt", f"ERROR number {(step := step + 1)}\n")
                answer = agent.ask_if_running("edited", paths=[str(ws.root / "a.txt")])
                if answer is None:
                    break
                agent.confirm()
                told += filter(None, [answer["text"]])
        killer.join()
        wait_until(lambda daemon=daemon: is_gone(daemon) and not _servers(ws))
        assert sql(ws.places.log, "PRAGMA quick_check") == [("ok",)]

    # A killed process keeps its locks until its last thread is gone.
    wait_until(lambda: listed(ws.places.log)["default"].state == "abrupt")
    ws.check("a.txt")
    assert "the last" in ws.edit("a.txt", "ERROR the last\n") + ws.turn()
    entries = ws.entries("default")
    offered = Counter(entry.event.text for entry in entries if entry.event.kind == "offered")
    assert any(told) and not Counter(told) - offered
    assert [entry.seq for entry in entries] == list(range(1, len(entries) + 1))
    assert first_difference(entries) is None
    assert sql(ws.places.log, "PRAGMA integrity_check") == [("ok",)]
    return len(told)


def kill_proxy(ws, name, seconds, with_recorder):
    """Returns for how many seconds before the kill the traffic is missing from the tape."""
    client, echoed = proxy(ws, ["/bin/cat"], "--session", name), []
    wait_until(lambda: os.path.exists(ws.places.log) and name in listed(ws.places.log))
    family = [psutil.Process(client.pid), *psutil.Process(client.pid).children()]
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        ping = frame({"method": "ping", "params": [len(echoed)]})
        client.stdin.write(ping)
        client.stdin.flush()
        assert client.stdout.read(len(ping)) == ping
        echoed.append(time.monotonic())
        time.sleep(0.001)
    killed_at = time.monotonic()
    for process in reversed(family) if with_recorder else family[:1]:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(signal.SIGKILL)
    client.communicate()
    wait_until(lambda: all(map(is_gone, family)))

    wait_until(lambda: listed(ws.places.log)[name].state == "abrupt")
    kept = [event.message["params"][0] for event in ws.events("received", name)]
    assert kept == list(range(len(kept)))
    return killed_at - echoed[len(kept)] if len(kept) < len(echoed) else 0


def _servers(ws):
    """The scripted servers of this workspace, whoever their parent now is."""
    return [
        process
        for process in psutil.process_iter(["cwd", "status"])
        if process.info["cwd"] == str(ws.root) and process.info["status"] != psutil.STATUS_ZOMBIE
    ]
