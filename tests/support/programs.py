"""Finding the real programs that some tests need. `.ci/install-tools` puts them in `.tools`."""

import os
import shutil
import sysconfig
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]
TOOLS = REPOSITORY / ".tools"
SCRIPTS = Path(sysconfig.get_path("scripts"))
LSPTAPE = str(SCRIPTS / "lsptape")

_SEARCH = [
    SCRIPTS,
    TOOLS / "node/node_modules/.bin",
    TOOLS / "linters/node_modules/.bin",
    TOOLS / "php/node_modules/.bin",
    TOOLS / "php-compiler/bin",
    TOOLS / "hosts/node_modules/.bin",
    TOOLS / "conda/bin",
    TOOLS / "python/bin",
    "/usr/bin",  # Before rustup's stubs.
    TOOLS / "jvm/bin",
    *(
        TOOLS / each
        for each in ("more-node/node_modules/.bin", "more-conda/bin", "more-python/bin")
    ),
    os.environ.get("PATH", ""),
]


SEARCH = os.pathsep.join(map(str, _SEARCH))


def require(name):
    """The program's path. Without it the test is skipped, or in CI fails."""
    found = shutil.which(name, path=SEARCH)
    if found is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return found
