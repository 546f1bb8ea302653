"""Running reading commands in this process, which spares a start for each."""

from typer.testing import CliRunner

from lsptape.recorder.cli.app import app_for
from tests.support.workspace import CASSETTES

VERDICT_CASSETTES = "scripted-verdicts"


def lsptape(*arguments):
    words = list(map(str, arguments))
    result = CliRunner().invoke(app_for(words), words, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def verdict_cassette(verdict):
    return CASSETTES / VERDICT_CASSETTES / verdict / "session.jsonl"
