"""`lsptape edited`. fast_path.py runs it."""

from . import fast_path
from .options import Files, SessionOption


def edited(files: Files, session: SessionOption = None) -> None:
    """Report that files changed or are gone, and print what that broke.

    For an agent that has no hooks: add the output to the result of its edit.
    It exits 0 whatever it finds.
    """
    fast_path.run("edited", session, files)
