import os

import pytest
from typer.testing import CliRunner

from lsptape.recorder.cli.app import app_for


@pytest.fixture
def at_home(ws, monkeypatch):
    """This process takes on the workspace's environment."""
    for name in os.environ.keys() - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    for name, value in ws.env.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def init(ws, at_home, monkeypatch):
    """In this process, which is quicker. Returns the output, or raises the refusal."""
    monkeypatch.chdir(ws.root)
    app = app_for(["init"])
    return lambda *words: CliRunner().invoke(app, ["init", *words], catch_exceptions=False).output


@pytest.fixture
def warm(ws):
    """The workspace, with its daemon and the scripted server running."""
    ws.script()
    ws.write("warm.txt", "")
    ws.check("warm.txt", session="warming")
    return ws
