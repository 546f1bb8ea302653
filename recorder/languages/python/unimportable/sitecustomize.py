"""Any Python that a server starts runs this first: see ../python_path.py. It may be an old one."""

import contextlib
import os
import sys

_folders = [os.path.abspath(each) for each in os.environ["LSPTAPE_PYTHONPATH"].split(os.pathsep)]


class _EmptyFolder:
    """A path hook that claims each of the folders, and finds no module there."""

    def __init__(self, folder: str) -> None:
        if folder not in _folders:
            raise ImportError

    def find_spec(self, *_: object) -> None:
        return None


sys.path_hooks.insert(0, _EmptyFolder)
_at = sys.path.index(os.path.dirname(__file__))
sys.path[_at : _at + 1] = [each for each in _folders if each not in sys.path]

# The installation may have a module of this name too.
_this = sys.modules.pop(__name__)
with contextlib.suppress(ImportError):
    __import__(__name__)
sys.modules.setdefault(__name__, _this)
