"""The pytest plugin. Every test run loads it, so it imports the rest only when that is used."""

import os
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from .replay_fixture import Replayed
    from .server_fixture import ServerFixture

pytest_plugins = ["lsptape.recorder.verify.fixture"]

RECORD_MODES = ("once", "rewrite", "none")
_FAILED = pytest.StashKey[bool]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("lsptape").addoption(
        "--lsptape-record",
        choices=RECORD_MODES,
        default="none" if os.environ.get("CI") else "once",
        help="When `lsptape_server` records: if its cassette is missing, always, or never. "
        "The default is `once`, or `none` where CI is set.",
    )


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> "CassetteFile | None":
    if file_path.suffix.lower() != ".jsonl":
        return None
    with file_path.open("rb") as file:
        opening = file.read(64).replace(b" ", b"")
    # One that was emptied must fail, not vanish.
    if b'{"lsptape"' in opening or (not opening and "cassettes" in file_path.parts):
        return CassetteFile.from_parent(parent, path=file_path)
    return None


class CassetteFile(pytest.File):
    def collect(self) -> Iterator["CassetteTest"]:
        yield CassetteTest.from_parent(self, name="replay")


class CassetteTest(pytest.Item):
    def runtest(self) -> None:
        _replayed(self.path, {}).assert_same()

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


@pytest.fixture
def lsptape_server(
    request: pytest.FixtureRequest, tmp_path_factory: Any
) -> Iterator["ServerFixture"]:
    """`lsptape_server(command)` is what a client under test runs in place of a server's command.

    It plays the test's cassette, or records it first: see `--lsptape-record`.
    """
    from .server_fixture import ServerFixture

    test = request.node.nodeid.partition("::")[2]
    mode = request.config.getoption("--lsptape-record")
    fixture = ServerFixture(request.path, test, mode, tmp_path_factory.mktemp("lsptape"))
    yield fixture
    if not request.node.stash.get(_FAILED, False):
        fixture.keep_recordings()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, Any]:
    report = yield
    if not report.passed:
        item.stash[_FAILED] = True
    return report


def _replayed(path: Path, rules: dict[str, Any]) -> "Replayed":
    from ..errors import LsptapeError
    from .replay_fixture import Replayed

    try:
        return Replayed(path, rules)
    except LsptapeError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
