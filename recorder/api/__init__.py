"""lsptape for an agent of your own: see docs/api.md."""

from lsptape.recorder.api.caller import Answer
from lsptape.recorder.api.session import AsyncSession, Session, Tool
from lsptape.replay.errors import LsptapeError
from lsptape.replay.explain.why import Decision
from lsptape.replay.model.diagnostic import Verdict

__all__ = ["Answer", "AsyncSession", "Decision", "LsptapeError", "Session", "Tool", "Verdict"]
