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


def test_the_migrations_make_the_schema_that_a_new_log_has(tmp_path):
    new, migrated = tmp_path / "new.sqlite", tmp_path / "migrated.sqlite"
    sql(migrated, "CREATE TABLE alembic_version (version_num TEXT)")
    schemas = []
    for path in (new, migrated):
        files.create(path)
        Log(path).close()
        assert sql(path, "SELECT * FROM alembic_version") == [(REVISION,)] == [(REVISIONS[-1],)]
        schemas.append(
            set(sql(path, "SELECT sql FROM sqlite_master WHERE tbl_name NOT LIKE 'al%'"))
        )
    assert schemas[0] == schemas[1] and len(schemas[0]) > 5

    command = [sys.executable, "-m", "alembic", "-x", f"url=sqlite:///{new}", "check"]
    assert subprocess.run(command, cwd=REPOSITORY, capture_output=True).returncode == 0
