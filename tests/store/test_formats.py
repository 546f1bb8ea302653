"""Whatever an earlier lsptape wrote still opens. See format_fixtures.py."""

import shutil
import subprocess
import sys
from contextlib import closing

import pytest

from lsptape.recorder.store import files
from lsptape.recorder.store.database import MIGRATIONS
from lsptape.recorder.store.log import Log
from lsptape.recorder.store.schema import REVISION
from lsptape.recorder.store.snapshots import resume
from lsptape.replay.cassette.format import FORMAT, Cassette
from lsptape.replay.cassette.player import rederive
from tests.store.format_fixtures import FORMATS
from tests.store.support import sql
from tests.support.programs import REPOSITORY

REVISIONS = sorted(path.name[:4] for path in (MIGRATIONS / "versions").glob("*.py"))


def tells_of_the_error(tape):
    """Both as recorded, and as today's rules derive it."""
    return all(
        any(
            each.event.kind == "offered" and "not assignable" in each.event.text for each in entries
        )
        for entries in (tape, rederive(tape))
    )


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_cassette_of_each_format_replays(version):
    cassette = Cassette(FORMATS / f"cassette-{version}.jsonl")
    assert tells_of_the_error(cassette) and cassette.header.files == ["double.ts"]


@pytest.mark.parametrize("revision", REVISIONS)
def test_a_log_of_each_format_replays_and_resumes(revision, tmp_path):
    path = tmp_path / "log.sqlite"
    shutil.copyfile(FORMATS / f"log-{revision}.sqlite", path)
    with closing(Log(path)) as log:
        tape = log.tape(None)
        assert tells_of_the_error(tape)
        assert "x * 2" in resume(tape).documents["double.ts"].text
    assert sql(path, "SELECT version_num FROM alembic_version") == [(REVISION,)]


def test_alembic_check_finds_the_schema_and_the_migrations_alike(tmp_path):
    path = tmp_path / "log.sqlite"
    files.create(path)
    Log(path).close()

    def check():
        command = [sys.executable, "-m", "alembic", "-x", f"url=sqlite:///{path}", "check"]
        return subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)

    assert REVISIONS[-1] == REVISION
    assert check().returncode == 0
    sql(path, "DROP INDEX events_by_kind")
    assert "events_by_kind" in check().stdout
