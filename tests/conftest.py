import pytest

from tests.support.workspace import Workspace

pytest_plugins = ["pytester"]


def pytest_addoption(parser):
    parser.addoption("--record", action="store_true", help="Record cassettes/ anew.")


@pytest.fixture
def ws(tmp_path_factory, request):
    workspace = Workspace(tmp_path_factory.mktemp("ws"), request.config.getoption("--record"))
    yield workspace
    workspace.close()
