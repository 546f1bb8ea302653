import os

import pytest


@pytest.fixture
def at_home(ws, monkeypatch):
    """This process takes on the workspace's environment."""
    for name in os.environ.keys() - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    for name, value in ws.env.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def warm(ws):
    """The workspace, with its daemon and the scripted server running."""
    ws.script()
    ws.write("warm.txt", "")
    ws.check("warm.txt", session="warming")
    return ws
