"""The parser that spares a step Typer's import reads a call as Typer does, or leaves it alone."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.main import get_command

from lsptape.recorder.cli import fast_path
from lsptape.recorder.cli.app import app_for

TYPER = {name: get_command(app_for([name])).commands[name] for name in fast_path.COMMANDS}
WORDS = ["hover", "a.py", "", "1", "07", "-1", "--", "--help", "--session", "--symbol", "--query"]


@pytest.fixture(autouse=True, scope="module")
def no_session():
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("LSPTAPE_SESSION", raising=False)
        yield


@pytest.mark.parametrize("command", fast_path.COMMANDS)
@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(words=st.lists(st.sampled_from(WORDS), max_size=6))
def test_it_agrees_with_typer(command, words):
    if (parsed := fast_path.parse(command, words)) is not None:
        typers = TYPER[command].make_context(command, list(words)).params
        listed = {name: list(v) if isinstance(v, tuple) else v for name, v in typers.items()}
        assert parsed == {name: value for name, value in listed.items() if value is not None}


@pytest.mark.parametrize("command", fast_path.COMMANDS)
def test_it_takes_every_parameter_that_typer_has(command):
    parameters = TYPER[command].params
    words = [w for p in parameters for w in (*p.opts[:1] * p.opts[0].startswith("--"), "1")]
    assert fast_path.parse(command, words).keys() == {each.name for each in parameters}
