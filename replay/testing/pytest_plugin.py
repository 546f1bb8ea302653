"""The pytest plugin. Every test run loads it, so it imports the rest only when that is used."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from .replay_fixture import Replayed

# The fixtures that start processes are the recorder's.
pytest_plugins = ["lsptape.recorder.fixtures.plugin", "lsptape.recorder.fixtures.verify"]


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> "CassetteFile | None":
    if file_path.suffix.lower() != ".jsonl":
        return None
    from ..cassette.detection import has_header

    # One that was emptied must fail, not vanish.
    if has_header(file_path) or (not file_path.stat().st_size and "cassettes" in file_path.parts):
        return CassetteFile.from_parent(parent, path=file_path)
    return None


class CassetteFile(pytest.File):
    def collect(self) -> Iterator["CassetteTest"]:
        yield CassetteTest.from_parent(self, name="replay")


class CassetteTest(pytest.Item):
    def runtest(self) -> None:
        replayed = _replayed(self.path, {})
        if not replayed.is_a_clients:  # That is read whole, but our rules are none of its concern.
            replayed.assert_same()

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, (AssertionError, pytest.fail.Exception)):
            return str(excinfo.value)
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"replay of {self.nodeid.partition('::')[0]}"


@pytest.fixture
def lsptape_replay(request: pytest.FixtureRequest) -> Callable[..., "Replayed"]:
    """`lsptape_replay(cassette, **rules)` derives a cassette's outputs, under other rules if given.

    A relative path starts at the test's own folder.
    """
    return lambda cassette, **rules: _replayed(request.path.parent / cassette, rules)


def _replayed(path: Path, rules: dict[str, Any]) -> "Replayed":
    from ..errors import LsptapeError
    from .replay_fixture import Replayed

    try:
        return Replayed(path, rules)
    except LsptapeError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
