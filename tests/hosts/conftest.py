import os

import pytest


@pytest.fixture
def at_home(ws, monkeypatch):
    """This process takes on the workspace's environment."""
    for name in os.environ.keys() - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    for name, value in ws.env.items():
        monkeypatch.setenv(name, value)
