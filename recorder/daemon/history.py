"""The texts that recent changes replaced, in order, whoever made the changes.

A sweep needs them to tell what its agent's edits broke before anyone else changed anything.
They go on no session's tape: most are of other sessions.
"""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice, takewhile
from typing import NamedTuple

from ...replay.model.events import Edit, Entry, Seen
from ...replay.model.index import Indexed, backwards

MAX_REPLACED, MAX_CHARACTERS = 2000, 4_000_000


class Replaced(NamedTuple):
    """A file held `text` until about the time `at`. None is for no file."""

    at: float
    path: str
    text: str | None


class History:
    def __init__(self) -> None:
        self._replaced = deque[Replaced]()
        self._characters = 0

    def add(self, replaced: Iterable[Replaced]) -> None:
        for each in replaced:
            self._replaced.append(each)
            self._characters += len(each.text or "")
        while len(self._replaced) > MAX_REPLACED or self._characters > MAX_CHARACTERS:
            self._characters -= len(self._replaced.popleft().text or "")

    def fill_in(self, replaced: Iterable[Replaced]) -> None:
        """Adds changes that this daemon did not see happen, each in its place."""
        known = {(each.path, each.text) for each in self._replaced}
        if missing := [each for each in replaced if (each.path, each.text) not in known]:
            merged = sorted([*self._replaced, *missing], key=lambda each: each.at)
            self._replaced, self._characters = deque(), 0
            self.add(merged)

    def time_of(self, old_texts: Mapping[str, str | None]) -> float:
        """When the first of these texts was last replaced; 0 if that is no longer known."""
        times = {path: at for at, path, text in self._replaced if old_texts.get(path, ...) == text}
        return min((times.get(path, 0) for path in old_texts), default=math.inf)

    def created(self) -> Iterator[str]:
        """The files that did not exist before one of the changes."""
        return (path for _, path, text in self._replaced if text is None)

    def since(self, time: float) -> dict[str, str | None]:
        """What the files that have changed since a time held then."""
        later = takewhile(lambda each: each.at >= time, reversed(self._replaced))
        return {path: text for _, path, text in later}


def replaced_by(tape: Indexed, edit: Entry) -> Iterator[Replaced]:
    """The old texts of a stored edit. A tape has each one just before the file's new text."""
    for path in edit.event.paths if isinstance(edit.event, Edit) else ():
        for old in islice(backwards(tape, "seen", path=path, last=edit.seq), 1, 2):
            if isinstance(old.event, Seen) and not (old.event.staged and old.event.text is None):
                yield Replaced(edit.at, path, old.event.text)
