import random
import time
from contextlib import closing
from pathlib import Path

import pytest

from lsptape.recorder.store import pruning
from lsptape.recorder.store.files import log_bytes
from lsptape.recorder.store.log import Log
from lsptape.replay.cassette.player import first_difference
from lsptape.replay.errors import UnreadableTape
from lsptape.replay.model.events import Read, Seen
from tests.store.support import append, begin, listed, sql, stored, writing

DAY = 86400


def noise(seed):
    return Seen("a.txt", random.Random(seed).randbytes(1000).hex())


def test_by_age_and_size_the_oldest_go_and_their_space_comes_back(ws):
    log, names = Path(ws.places.log), ["new", "week", "month", "year"]
    with writing(log) as writer:
        reels = [
            begin(writer, name, role="server" if name == "year" else "agent") for name in names
        ]
        for number in range(400):  # Side by side, as parallel agents write.
            for progress in reels:
                append(writer, progress, noise(number), Read("a.txt"))
    for name, days in zip(names, (0, 7, 31, 365), strict=True):
        sql(log, "UPDATE tapes SET used_at = ? WHERE name = ?", time.time() - days * DAY, name)
    before, kept, full = log.read_bytes(), stored(log, "new"), log_bytes(log)

    assert (
        "Would delete 2 sessions" in ws.run_here("prune", "--older-than", "30d", "--dry-run").stdout
    )
    assert ws.run_here("prune", env={"LSPTAPE_SESSION": "new"}).returncode == 2
    assert "such as 30d" in ws.run_here("prune", "--older-than", "30").stderr
    assert (
        "no session 'typo'" in ws.run_here("prune", "--session", "new", "--session", "typo").stderr
    )
    assert log.read_bytes() == before

    assert "Deleted 2 sessions" in ws.run("prune", "--older-than", "30d").stdout
    assert list(listed(log)) == ["new", "week"] and log_bytes(log) < 0.55 * full
    ws.run_here("prune", "--max-size", f"{full // 3}B")
    assert list(listed(log)) == ["new"] and log_bytes(log) <= full // 3
    assert stored(log, "new") == kept


def test_beside_a_daemon_only_a_named_session_is_taken_from_it(ws):
    ws.script()
    ws.write("a.txt", "")
    for name in ("doomed", "kept"):
        ws.check("a.txt", session=name)
        ws.edit("a.txt", f"ERROR a secret of {name}\n", session=name)

    assert "Left alone while being recorded" in ws.run("prune", "--max-size", "0").stdout
    assert "Deleted 1 session" in ws.run("prune", "--session", "doomed").stdout
    assert "doomed" not in listed(ws.places.log)
    for name in ("doomed", "kept"):
        ws.edit("a.txt", f"ERROR again in {name}\n", session=name)
        assert first_difference(ws.entries(name)) is None
    assert len(ws.events("edit", "doomed")) == 1 and len(ws.events("edit", "kept")) == 2
    assert ws.run_here("export", ws.folder / "kept.jsonl", "--session", "kept").returncode == 0


def test_a_race_with_a_writer_or_a_reader_misleads_neither(tmp_path):
    path = tmp_path / "log.sqlite"
    with writing(path) as writer:
        woken, read = begin(writer, "woken"), begin(writer, "read", *map(noise, range(50)))
        writer.hold(woken, False)
        writer.hold(read, False)
        writer.wait()
        with closing(Log(path)) as log:
            chosen, reading = log.tapes(), iter(log.tape("read"))
            next(reading)
            append(writer, woken, Read("a"))
            writer.wait()
            assert [tape.name for tape in pruning.prune(log, chosen)] == ["read"]
            with pytest.raises(UnreadableTape, match="pruned while being read"):
                list(reading)
        append(writer, read, Read("a straggler"))
    assert list(listed(path)) == ["woken"]


def test_what_an_interrupted_prune_left_goes_with_the_next(tmp_path):
    path = tmp_path / "log.sqlite"
    with writing(path) as writer:
        begin(writer, "s", *map(noise, range(600)))
    sql(path, "DELETE FROM tapes")
    with closing(Log(path)) as log:
        pruning.prune(log, [])
    assert sql(path, "SELECT count(*) FROM events UNION SELECT count(*) FROM blobs") == [(0,)]
    assert log_bytes(path) < 50_000
