"""lsptape for an agent of your own: see docs/api.md."""

from recorder.api.calls import Answer
from recorder.api.session import AsyncSession, Session, Tool
from replay.errors import LsptapeError
from replay.explain.why import Decision
from replay.model.diagnostic import Verdict

__all__ = ["Answer", "AsyncSession", "Decision", "LsptapeError", "Session", "Tool", "Verdict"]
