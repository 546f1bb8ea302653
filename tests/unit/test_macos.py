"""What differs on macOS, with Linux made to answer as macOS would."""

import fcntl
import os

import pytest

from lsptape.recorder.client.places import Places
from lsptape.recorder.store.database import open_database
from lsptape.replay.atomic_write import write_atomically


@pytest.fixture
def ignoring_case(tmp_path, monkeypatch):
    """Makes `lstat` find a name below `tmp_path` in any case."""
    lstat = os.lstat

    def any_case(path, **options):
        spellings = {str(each).lower(): each for each in tmp_path.rglob("*")}
        return lstat(spellings.get(str(path).lower(), path), **options)

    monkeypatch.setattr(os, "lstat", any_case)


def test_a_file_has_one_name_in_whatever_case_it_is_given(tmp_path, ignoring_case):
    (tmp_path / "Shop/Src").mkdir(parents=True)
    (tmp_path / "Shop/Src/Café.py").touch()
    places = Places.of(f"{tmp_path}/SHOP")
    assert places.root == f"{tmp_path}/Shop"
    assert places.identify(f"{tmp_path}/shop/src/CAFÉ.PY") == "Src/Café.py"
    assert places.identify(f"{tmp_path}/shop/src/New.py") == "Src/New.py"


def test_where_case_counts_two_spellings_are_two_files(tmp_path):
    (tmp_path / "ab").touch()
    (tmp_path / "AB").hardlink_to(tmp_path / "ab")
    places = Places.of(str(tmp_path))
    assert [places.identify(f"{tmp_path}/{n}") for n in ("ab", "AB", "Ab")] == ["ab", "AB", "Ab"]


def test_writes_go_past_the_cache_of_the_drive(tmp_path, monkeypatch):
    commands = []
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda descriptor, command: commands.append(command))
    write_atomically(tmp_path / "file", [b"text"])
    assert commands == [51]

    (tmp_path / "log").touch()
    with (engine := open_database(tmp_path / "log")).connect() as connection:
        assert connection.exec_driver_sql("PRAGMA fullfsync").scalar() == 1
    engine.dispose()
