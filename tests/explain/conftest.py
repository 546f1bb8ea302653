import pytest


@pytest.fixture
def here(ws, monkeypatch):
    """Puts this process in the scratch workspace, for `asking.lsptape`."""
    monkeypatch.chdir(ws.root)
    monkeypatch.setenv("HOME", str(ws.home))
    for name in ("LSPTAPE_HOME", "LSPTAPE_SESSION"):
        monkeypatch.delenv(name, raising=False)
