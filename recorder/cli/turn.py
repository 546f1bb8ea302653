"""`lsptape turn`. fast_path.py runs it."""

from . import fast_path
from .options import SessionOption


def turn(session: SessionOption = None) -> None:
    """Print the diagnostics that the model is due to hear, if any.

    For an agent that has no hooks: run it before each request to the model.
    It exits 0 whatever it finds.
    """
    fast_path.run("turn", session)
