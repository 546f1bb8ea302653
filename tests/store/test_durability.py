"""The daemon and its log, under kills, locks, damage, a full disk and many agents."""

import random
import resource
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from msgspec import Struct
from msgspec.structs import astuple

from lsptape.recorder.client.connection import Connection
from lsptape.recorder.store import files
from lsptape.recorder.store.live_tape import LiveTape
from lsptape.recorder.store.log import Log
from lsptape.recorder.store.snapshots import freeze, resume, thaw
from lsptape.replay.cassette.format import Cassette, find_cassettes
from lsptape.replay.cassette.player import first_difference
from lsptape.replay.cassette.proxy_events import with_outputs
from lsptape.replay.fold.state import State
from lsptape.replay.fold.step import step
from lsptape.replay.model.events import Checked, Output, Seen
from tests.store.kills import kill_daemons
from tests.store.support import daemon_of, listed, locked, sql, writing
from tests.support.workspace import CASSETTES, wait_until


@pytest.fixture
def warm(ws):
    ws.script()
    ws.write("a.txt", "")
    ws.check("a.txt")
    return ws


def hear(ws, word, padding=""):
    """Breaks the file anew; returns all that the agent was told up to the news of that."""
    heard = [ws.edit("a.txt", f"ERROR {word}\n{padding}")]
    wait_until(lambda: word in heard[-1] or heard.append(ws.turn()))
    assert word in ws.query("hover", "a.txt", 1, 1)
    return "".join(heard)


def trouble(ws):
    return ws.ask("status")["data"]["log_trouble"]


def test_kills_lose_nothing_that_was_told(ws):
    kill_daemons(ws, 3)


def test_work_goes_on_under_a_lock_and_all_of_it_is_stored_later(warm):
    warm.ask("flush")
    with locked(warm.places.log):
        heard = hear(warm, "first")
        wait_until(lambda: trouble(warm))
        heard += hear(warm, "second")
        warm.ask("end")  # The session is closed and resumed while its end is still in the queue.
        heard += hear(warm, "third")
    assert heard.count("database is locked") == 1
    wait_until(lambda: not trouble(warm))

    assert first_difference(warm.entries("default")) is None
    assert [name for name in listed(warm.places.log) if "default" in name] == ["default"]
    assert any("third" in offer.text for offer in warm.events("offered"))


def test_a_session_whose_past_cannot_be_read_starts_anew_beside_it(warm):
    hear(warm, "before")
    warm.stop()
    before = listed(warm.places.log)["default"]
    with closing(sqlite3.connect(warm.places.log, isolation_level=None)) as connection:
        connection.execute("PRAGMA locking_mode = EXCLUSIVE")  # Keeps readers out too.
        connection.execute("BEGIN EXCLUSIVE")
        assert "database is locked" in hear(warm, "during")
    wait_until(lambda: not trouble(warm))

    assert first_difference(warm.entries("default")) is None
    assert listed(warm.places.log)[f"default~{before.id}"].events == before.events


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="needs prlimit")
def test_a_full_disk_is_told_once_and_leaves_a_gap_on_record(warm):
    daemon, unlimited = daemon_of(warm), resource.RLIM_INFINITY
    warm.ask("flush")
    daemon.rlimit(resource.RLIMIT_FSIZE, (1, unlimited))
    heard = "".join(
        hear(warm, f"number-{n}", random.Random(n).randbytes(450_000).hex()) for n in range(12)
    )
    assert heard.count("The log cannot be written") == 1
    daemon.rlimit(resource.RLIMIT_FSIZE, (unlimited, unlimited))
    wait_until(lambda: not trouble(warm) and warm.events("gap"))
    hear(warm, "afterwards")

    assert any("afterwards" in offer.text for offer in warm.events("offered"))
    assert "It ends at a gap" in warm.run_here("export", "tape.jsonl").stdout
    assert first_difference(Cassette(warm.root / "tape.jsonl")) is None
    warm.stop()
    hear(warm, "anew")
    assert first_difference(warm.entries("default")) is None


def test_a_corrupt_log_is_set_aside_and_the_agent_hears_of_it_once(ws):
    log = Path(ws.places.log)
    files.create(log)
    log.write_bytes(b"not a database" * 1000)
    ws.script()

    heard = hear(ws, "first") + hear(ws, "second")
    (aside,) = files.damaged_logs(log)
    assert heard.count("The log was damaged") == 1
    assert aside.read_bytes() == b"not a database" * 1000
    assert first_difference(ws.entries("default")) is None


def test_damage_that_only_a_resume_meets_is_set_aside_too(warm):
    for number in range(30):
        warm.edit("a.txt", f"ERROR number {number}\n")
    warm.stop()
    log = Path(warm.places.log)
    content = log.read_bytes()
    page = content.index(b'{"kind":"finished","call":15}') // 4096 * 4096
    log.write_bytes(damaged := content[:page] + bytes(4096) + content[page + 4096 :])

    assert hear(warm, "afterwards").count("The log was damaged") == 1
    assert [aside.read_bytes() for aside in files.damaged_logs(log)] == [damaged]
    assert first_difference(warm.entries("default")) is None


def test_sixteen_agents_at_once_get_complete_separate_tapes(warm):
    def agent(name):
        with closing(Connection(warm.places, warm.env | {"LSPTAPE_SESSION": name})) as connection:
            told = []
            for number in range(5):
                warm.write(f"{name}.txt", f"ERROR {name} broke {number}\n")
                told.append(connection.ask("edited", paths=[f"{warm.root}/{name}.txt"])["text"])
                connection.confirm()
            return told

    names = [f"agent-{letter}" for letter in "abcdefghijklmnop"]
    with ThreadPoolExecutor(16) as pool:
        told = dict(zip(names, pool.map(agent, names), strict=True))
    for name in names:
        entries = warm.entries(name)
        assert [entry.seq for entry in entries] == list(range(1, len(entries) + 1))
        assert [each.event.text for each in entries if each.event.kind == "offered"] == told[name]
        assert {other for other in names if other in repr(entries)} == {name}
        assert any(told[name]) and first_difference(entries) is None


def test_a_snapshot_is_only_a_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("lsptape.recorder.store.live_tape.SNAPSHOT_EVENTS", 30)
    path = tmp_path / "log.sqlite"
    started, *events = [entry.event for entry in Cassette(CASSETTES / "calc/session.jsonl")]
    with writing(path) as writer:
        live = LiveTape(writer, started)
        for event in events:
            if not isinstance(event, Output):
                live.record(event)

    def resumed(harm):
        copy = Path(shutil.copy(path, tmp_path / "copy.sqlite"))
        sql(copy, harm)
        with closing(Log(copy)) as log:
            return resume(log.tape(None))

    whole = resumed("DELETE FROM snapshots")
    assert whole == live.state
    assert resumed("DELETE FROM events WHERE seq = 1") == whole  # So the snapshot is used.
    assert resumed("UPDATE snapshots SET data = substr(data, 1, length(data) / 2)") == whole
    assert resumed("UPDATE snapshots SET data = zeroblob(100)") == whole


def test_a_snapshot_at_any_point_of_any_cassette_changes_no_output():
    for path in find_cassettes([CASSETTES]):
        plain, cached = State(), State()
        # Each state gets events of its own.
        for entry, twin in zip(*(with_outputs(Cassette(path)) for _ in range(2)), strict=True):
            if not isinstance(entry.event, Output):
                cached = thaw(freeze(cached).data)
                assert step(cached, twin.event) == step(plain, entry.event), path


def changeable_parts(value):
    if isinstance(value, Struct) and not value.__struct_config__.frozen:
        inner = astuple(value)
    elif isinstance(value, dict | list | set):
        inner = value.values() if isinstance(value, dict) else value
    else:
        return
    yield value
    for each in inner:
        yield from changeable_parts(each)


def test_the_state_shares_nothing_that_a_snapshot_would_part():
    for path in find_cassettes([CASSETTES]):
        state = State()
        for event in (entry.event for entry in Cassette(path)):
            if not isinstance(event, Output):
                step(state, event)
            if isinstance(event, Seen | Checked):
                parts = [*changeable_parts([state.documents, state.agents])]
                assert len(parts) == len(set(map(id, parts))), path
