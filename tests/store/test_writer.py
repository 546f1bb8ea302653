"""The writer beside locks, other writers, and files that go away or go bad."""

import os
import random
import shutil
import stat
import subprocess
import sys
from contextlib import closing

import pytest

from lsptape.recorder.store import files, write_queue
from lsptape.recorder.store.database import shows_damage
from lsptape.recorder.store.importing import store_tape
from lsptape.recorder.store.log import Log
from lsptape.recorder.store.write_queue import WriteQueue
from lsptape.replay.errors import LsptapeError, UnreadableTape
from lsptape.replay.model.events import Ended, Entry, Gap, Read, Received, Seen, Started, Turn
from lsptape.replay.model.index import InMemory, Slice
from tests.store.support import append, begin, listed, locked, python, sql, stored, writing
from tests.support.workspace import wait_until


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr("lsptape.recorder.store.writer.BUSY_SECONDS", 0.05)
    monkeypatch.setattr(write_queue, "RETRY_SECONDS", 0.01)
    return tmp_path / "home" / "workspaces" / "project" / "log.sqlite"


def bulky(number, size=2000):
    return Seen("a.txt", random.Random(number).randbytes(size // 2).hex())


def recover(writer):
    wait_until(lambda: not writer.trouble)
    wait_until(lambda: writer.wait() or not writer.queued_bytes)
    writer.wait()


def test_edits_cost_what_changed_read_back_exactly_and_stay_private(path):
    rows = [random.Random(number).randbytes(20).hex() for number in range(1000)]
    items = [{"message": row} for row in rows[:50]]
    events = []
    for number in range(200):
        rows[number] = f"edit {number} é"
        push = {"params": {"uri": "file:///a", "version": number, "diagnostics": items}}
        events += [Seen("a", "\n".join(rows)), Received("server", "push", push, "a")]
    with writing(path) as writer:
        begin(writer, "s", *events)
        writer.wait()
        made = [*path.parents[:3], *path.parent.rglob("*")]
        assert {stat.S_IMODE(each.stat().st_mode) for each in made} == {0o600, 0o700}

    assert stored(path, "s")[1:] == events
    assert sql(path, "SELECT count(*) FROM blobs") == [(200 + 1,)]
    assert files.log_bytes(path) < 10 * len(events[0].text)


def test_a_lock_is_told_once_and_what_overflows_the_queue_becomes_a_gap(path, monkeypatch):
    monkeypatch.setattr(write_queue, "MAX_STALLED_BYTES", 20_000)
    told = []
    with writing(path, told) as writer:
        progress = begin(writer, "early")
        writer.wait()
        with locked(path):
            append(writer, progress, bulky(0))
            writer.wait()
            for number in range(1, 100):
                append(writer, progress, bulky(number))
            late = begin(writer, "late", Read("a"), Read("b"))
            assert writer.queued_bytes < 25_000
        recover(writer)
        append(writer, late, Ended())

    assert len(told) == 1 and "database is locked" in told[0]
    _, *kept, gap = stored(path, "early")
    assert kept == [bulky(number) for number in range(len(kept))]
    assert gap == Gap(100 - len(kept), "database is locked")
    assert stored(path, "late") == [late.started, Gap(2, "database is locked"), Ended()]
    with closing(Log(path)) as log:
        tape = log.tape("early")
        assert tape.holes() == InMemory(tape).holes() != []
        assert not tape.info.is_resumable


def test_a_writer_that_has_to_give_up_leaves_its_gap_to_the_next(path):
    writer = WriteQueue(path)
    progress = begin(writer, "s", Read("a"))
    writer.wait()
    with locked(path):
        append(writer, progress, Read("b"), Read("c"))
        writer.wait()
        writer.close(0)
        wait_until(lambda: listed(path)["s"].state == "abrupt")
    with writing(path):
        pass
    assert stored(path, "s")[1:] == [Read("a"), Gap(2, "database is locked")]
    assert not list(path.with_name("writers").iterdir())


@pytest.mark.parametrize("offset", [0, 4096], ids=["header", "tables"])
def test_a_damaged_file_is_set_aside_as_it_is(path, offset):
    with writing(path) as writer:
        begin(writer, "old", *map(bulky, range(20)))
    damaged = path.read_bytes()[:offset].ljust(path.stat().st_size, b"\xab")
    path.write_bytes(damaged)
    with pytest.raises(UnreadableTape, match="cannot read the log"):
        stored(path, "old")

    told = []
    with writing(path, told) as one, writing(path, told) as other:
        reels = begin(one, "one", Read("a")), begin(other, "other", Read("b"))
        wait_until(lambda: all(progress.is_stored for progress in reels))
    (aside,) = files.damaged_logs(path)
    assert aside.read_bytes() == damaged
    assert len([sentence for sentence in told if str(aside) in sentence]) == 1
    assert sorted(listed(path)) == ["one", "other"] and stored(path, "one")[1:] == [Read("a")]


def test_damage_under_a_running_writer_is_noticed_before_the_file_is_written_again(path):
    with writing(path) as writer:
        begin(writer, "old")
    with writing(path) as writer:
        progress = begin(writer, "s", Read("a"))
        writer.wait()
        subprocess.run([*python("import sys; open(sys.argv[1], 'w').write('x' * 65536)"), path])
        append(writer, progress, Read("b"))
    assert [aside.read_bytes() for aside in files.damaged_logs(path)] == [b"x" * 65536]
    assert [event.kind for event in stored(path, "s")] == ["started", "gap", "read"]


def test_a_log_deleted_under_its_writer_starts_again_with_a_gap(path):
    with writing(path) as writer:
        progress = begin(writer, "s", bulky(1), bulky(2))
        writer.wait()
        shutil.rmtree(path.parents[2])
        append(writer, progress, bulky(2))
        writer.wait()
        assert listed(path)["s"].state == "open"
    started, gap, last = stored(path, "s")
    assert (started, gap.lost, last) == (progress.started, 2, bulky(2))


def test_the_newest_tape_has_the_name_but_an_agent_keeps_it_from_a_proxy(path):
    with writing(path) as writer:
        reels = [begin(writer, "s", role=role) for role in ("proxy", "agent", "proxy", "agent")]
        writer.wait()
        for number, progress in enumerate(reels):
            append(writer, progress, Turn(call=number))
    calls = {name: stored(path, name)[1].call for name in listed(path)}
    assert calls == {"s~1": 0, "s~2": 1, "s~3": 2, "s": 3}


def test_a_log_from_a_newer_format_is_refused_and_left_alone(path):
    with writing(path):
        pass
    sql(path, "UPDATE alembic_version SET version_num = '9999'")
    before, told = path.read_bytes(), []
    with pytest.raises(UnreadableTape, match="upgrade lsptape"):
        Log(path)
    writer = WriteQueue(path, told.append)
    begin(writer, "s")
    writer.wait()
    writer.close(0)
    assert "upgrade lsptape" in told[0] and path.read_bytes() == before


def test_a_damaged_blob_is_refused_rather_than_misread(path):
    with writing(path) as writer:
        begin(writer, "s", bulky(1))
    ((data,),) = sql(path, "SELECT data FROM blobs")
    sql(path, "UPDATE blobs SET data = ?", data[:500] + bytes([data[500] ^ 1]) + data[501:])
    with pytest.raises(UnreadableTape, match="event #2"):
        stored(path, "s")


def test_a_paused_reader_holds_no_checkpoint_up_and_slices_match_a_plain_index(path):
    events = [each for n in range(400) for each in (Read(f"{n % 3}"), Turn(call=n), bulky(n, 9000))]
    files.create(path)
    with writing(path) as writer, closing(Log(path)) as log:
        progress = begin(writer, "s", *events)
        writer.wait()
        tape = log.tape("s")
        reading = iter(tape)
        next(reading)
        append(writer, progress, Ended())
        writer.wait()
        assert sql(path, "PRAGMA wal_checkpoint(TRUNCATE)") == [(0, 0, 0)]
        assert [entry.event for entry in reading] == events

        plain = InMemory(tape)
        for wanted in (
            Slice(("read", "turn"), first=7, last=900, newest_first=True),
            Slice(("read",), "1"),
            Slice(path="a.txt", first=1000, newest_first=True),
        ):
            assert list(tape.select(wanted)) == list(plain.select(wanted)) != []


def test_the_work_of_a_look_up_does_not_grow_with_the_log(path):
    def instructions(name, filler):
        with writing(path) as writer:
            begin(writer, name, Turn(call=1), *[Read("a")] * filler)
        counted = []
        with closing(Log(path)) as log:
            with log.connect() as connection:
                connection.connection.set_progress_handler(lambda: counted.append(1), 1)
            tape = log.tape(None)
            assert log.tapes()[0].name == name
            for wanted in Slice(("turn",)), Slice(("read",), newest_first=True), Slice(first=40):
                assert next(tape.select(wanted))
        return len(counted)

    small = instructions("small", 50)
    assert small < instructions("large", 5000) < 1.2 * small


def test_a_read_only_log_can_be_read(path):
    with writing(path) as writer:
        begin(writer, "s", bulky(1))
    path.chmod(0o400)
    path.parent.chmod(0o500)
    # Root heeds permissions only without its capabilities.
    humbly = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.getuid() == 0 else []
    source = (
        "import os, pathlib, sys; from lsptape.recorder.store.log import Log;"
        "path = pathlib.Path(sys.argv[1]);"
        "print(os.access(path, os.W_OK), len(list(Log(path).tape('s'))))"
    )
    said = subprocess.check_output([*humbly, sys.executable, "-c", source, path], text=True)
    path.parent.chmod(0o700)
    assert said == "False 2\n"


def test_an_import_is_all_or_nothing_and_takes_no_name_in_use(path):
    entries = [Entry(1, 0, Started("theirs", "/workspace"))]
    entries += [Entry(seq, 0, bulky(seq)) for seq in range(2, 500)]

    def cut_short():
        yield from entries
        raise UnreadableTape("cut short")

    with pytest.raises(UnreadableTape):
        store_tape(path, cut_short(), "mine")
    assert sql(path, "SELECT count(*) FROM events") == [(0,)]
    store_tape(path, entries, "mine")
    with pytest.raises(LsptapeError, match="has a session 'mine'"):
        store_tape(path, entries, "mine")
    assert stored(path, "mine")[1:] == [entry.event for entry in entries[1:]]
    assert not listed(path)["mine"].is_resumable


def test_damage_in_the_middle_of_a_page_of_events_shows_as_damage(tmp_path):
    path = tmp_path / "log.sqlite"
    with writing(path) as writer:
        begin(writer, "s", *(Read(f"file-{n}") for n in range(1000)))
    content = path.read_bytes()
    page = content.index(b'{"kind":"read","path":"file-600"}') // 4096 * 4096
    path.write_bytes(content[:page] + bytes(4096) + content[page + 4096 :])
    with pytest.raises(UnreadableTape, match="malformed") as refusal:
        stored(path, "s")
    assert shows_damage(refusal.value.__cause__)
