"""Taking up the reports that clients kept while the daemon was busy, hung or unable to start."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from ..client.backlog import suffix
from ..client.places import Places
from . import requests
from .requests import Request


class Backlog:
    def __init__(self, places: Places) -> None:
        self._folder = Path(places.backlog)
        self._in_order = asyncio.Lock()
        # A client that gave up may have left the same request waiting in the socket.
        self.taken: set[str] = set()

    async def take_up(self, session: str, handle: Callable[[Request], Awaitable[object]]) -> None:
        """Handles the session's reports. What they find comes at its next step."""
        if not self._files(session):
            return
        async with self._in_order:
            reports = _read(files := self._files(session))
            self.taken.update(report.id for report in reports)
            # Edit tools first: what they report is no command's.
            for report in sorted(reports, key=lambda each: not isinstance(each, requests.Edited)):
                await handle(_with_its_end(report, reports))
            for file in files:
                file.unlink(missing_ok=True)

    def _files(self, session: str) -> list[Path]:
        with suppress(OSError):
            names = sorted(os.listdir(self._folder))
            return [self._folder / name for name in names if name.endswith(suffix(session))]
        return []


def _read(files: list[Path]) -> list[Request]:
    """A file's time is from the same clock as those of the workspace's files."""
    reports = []
    for file in files:
        with suppress(msgspec.DecodeError, FileNotFoundError):
            report = requests.decode(file.read_bytes())
            reports.append(replace(report, autodiag=False, made_at=file.stat().st_mtime))
    return reports


def _with_its_end(report: Request, reports: list[Request]) -> Request:
    if isinstance(report, requests.ShellStarted):
        for end in reports[reports.index(report) :]:
            if isinstance(end, requests.ShellFinished) and end.command_id == report.command_id:
                return replace(report, ended_at=end.made_at)
    return report
