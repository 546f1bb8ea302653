import pytest
from hypothesis.internal.conjecture import providers
from hypothesis.internal.constants_ast import Constants

from tests.support.workspace import Workspace

pytest_plugins = ["pytester"]

# Else a seed's examples would depend on which of our modules other tests have imported.
providers._get_local_constants = Constants


def pytest_addoption(parser):
    parser.addoption("--record", action="store_true", help="Record cassettes/ anew.")


@pytest.fixture
def ws(tmp_path_factory, request):
    workspace = Workspace(tmp_path_factory.mktemp("ws"), request.config.getoption("--record"))
    yield workspace
    workspace.close()
