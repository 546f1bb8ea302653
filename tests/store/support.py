"""What the tests and benchmarks of the log and the proxy share."""

import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from lsptape.recorder.store.log import Log
from lsptape.recorder.store.write_queue import WriteQueue
from lsptape.recorder.store.writer import TapeProgress
from lsptape.replay.model.events import Entry, Started
from tests.support.programs import LSPTAPE
from tests.support.workspace import Workspace


def append(writer, progress, *events):
    writer.append(
        progress, [Entry(seq, 0, each) for seq, each in enumerate(events, progress.last_seq + 1)]
    )


def begin(writer, name, *events, role="agent"):
    progress = TapeProgress(Started(name, "/project", role))
    append(writer, progress, progress.started, *events)
    return progress


@contextmanager
def writing(path, told=None):
    writer = WriteQueue(Path(path), (told if told is not None else []).append)
    try:
        yield writer
    finally:
        writer.close()


def stored(path, name):
    with closing(Log(Path(path))) as log:
        return [entry.event for entry in log.tape(name)]


def listed(path):
    with closing(Log(Path(path))) as log:
        return {info.name: info for info in log.tapes()}


def sql(path, statement, *values):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(statement, values).fetchall()


@contextmanager
def locked(path):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        yield


def python(source):
    return [sys.executable, "-S", "-c", source]


def proxy(ws, command, *options, **popen):
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    arguments = [LSPTAPE, "proxy", *options, "--", *command]
    return subprocess.Popen(arguments, cwd=ws.root, **({"env": ws.env} | streams | popen))


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def daemon_of(ws):
    return psutil.Process(ws.ask("status")["data"]["pid"])


@contextmanager
def scratch_workspace():
    with TemporaryDirectory(prefix="lsptape-") as folder, closing(Workspace(Path(folder))) as ws:
        yield ws
