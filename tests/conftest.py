import pytest
from hypothesis.internal.conjecture import providers
from hypothesis.internal.constants_ast import Constants

from tests.support.workspace import Workspace

pytest_plugins = ["pytester"]
# It is a sample of a syntax, and no session that would replay.
collect_ignore = ["fixtures/formats/cassette-2-terse.jsonl"]
# On a busy machine an answer can miss the usual deadlines. A test of a deadline sets its own.
PATIENT = {
    "edit_timeout_ms": 10_000,
    "turn_timeout_ms": 5_000,
    "stop_timeout_ms": 30_000,
    "check_timeout_ms": 60_000,
}

# Else a seed's examples would depend on which of our modules other tests have imported.
providers._get_local_constants = Constants


def pytest_addoption(parser):
    parser.addoption("--record", action="store_true", help="Record cassettes/ anew.")


def pytest_runtest_setup(item):
    """Skipped, and not deselected: syrupy would take their snapshots for unused ones."""
    if item.get_closest_marker("heavy") and "heavy" not in item.config.getoption("markexpr"):
        pytest.skip("tests/heavy runs it")


@pytest.fixture
def ws(tmp_path_factory, request):
    records = request.config.getoption("--record")
    workspace = Workspace(tmp_path_factory.mktemp("ws"), records)
    if not records:  # The cassettes show the usual rules.
        workspace.configure("rules.json", PATIENT)
    yield workspace
    workspace.close()
