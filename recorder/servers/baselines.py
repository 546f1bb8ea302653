"""What one instance said of each file, for the last few versions of its language's texts.

A sweep that finds its baseline here need not show the server the old texts again.
"""

from collections.abc import Iterable

import msgspec

from ...replay.model.events import Json
from ..workspace.disk import Change

MAX_VERSIONS = 8


class Baselines:
    def __init__(self) -> None:
        # Names the texts: it comes back when they do.
        self.version = 0
        # The files that have shown no problem since the last change of any kind.
        self.clean: set[str] = set()
        self._answers: dict[int, dict[str, bytes]] = {}

    def version_after(self, changes: Iterable[tuple[str, str | None, str | None]]) -> int:
        """The version if each file went from one text to the other, in either direction."""
        version = self.version
        for path, one, other in changes:
            version ^= hash((path, one)) ^ hash((path, other))
        return version

    def on_change(self, change: Change) -> None:
        self.version = self.version_after([(change.path, change.before, change.text)])
        if not change.is_known:
            self.forget()

    def forget(self) -> None:
        """Something changed that no text stands for, so no earlier version comes back."""
        self.version, self.clean = hash((self.version, None)), set()

    def put(self, version: int, path: str, messages: list[Json]) -> None:
        self._answers[version] = answers = self._answers.pop(version, {})
        answers[path] = msgspec.json.encode(messages)
        if len(self._answers) > MAX_VERSIONS:
            del self._answers[next(iter(self._answers))]

    def note_clean(self, path: str) -> None:
        self.put(self.version, path, [])
        self.clean.add(path)

    def get(self, version: int, path: str) -> list[Json] | None:
        if version not in self._answers:
            return None
        self._answers[version] = answers = self._answers.pop(version)
        return msgspec.json.decode(answers[path], type=list[Json]) if path in answers else None
