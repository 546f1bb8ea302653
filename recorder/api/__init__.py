"""lsptape for an agent of your own: see docs/api.md."""

from ...replay.errors import LsptapeError
from ...replay.explain.why import Decision
from ...replay.model.diagnostic import Verdict
from ..hosts.tool import Tool
from .caller import Answer
from .session import AsyncSession, Session

__all__ = ["Answer", "AsyncSession", "Decision", "LsptapeError", "Session", "Tool", "Verdict"]
