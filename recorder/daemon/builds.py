"""Which of two installations runs a workspace's daemon: the later serves the clients of both."""

import re
from functools import cache

from ..client.connection import build_id


class Build:
    """The daemon's own installation."""

    def __init__(self, import_path: list[str]) -> None:
        self._id = build_id()
        self._import_path = tuple(import_path)

    def is_installed(self) -> bool:
        try:
            return build_id() == self._id
        except OSError:
            return False

    def gives_way_to(self, build: str, import_path: list[str]) -> bool:
        return build != self._id and (
            not self.is_installed()
            or _rank(build, tuple(import_path)) > _rank(self._id, self._import_path)
        )


@cache
def _rank(build: str, import_path: tuple[str, ...]) -> tuple[list[int], int]:
    """The version, then the time of installation. 0.1.0 names no path, and so comes first."""
    from importlib.metadata import distributions  # Slow to import, and rarely needed.

    found = next(iter(distributions(name="lsptape", path=list(import_path))), None)
    numbers = re.findall(r"\d+", found.version)[:3] if found else []
    return list(map(int, numbers)), int(build.rpartition("-")[2])
