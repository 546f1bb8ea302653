"""What a language adds to a server's renames and moves. A language may subclass it."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple


class CannotMove(Exception):
    """Why a move would break the code."""


class Splice(NamedTuple):
    """New text for a stretch of a file, by offsets."""

    start: int
    end: int
    text: str


class Move(NamedTuple):
    """A file or folder that is to move, and all the `files` of the workspace at `root`."""

    root: str
    files: Collection[str]
    old: str
    new: str


class Refactoring:
    """Its methods read the disk, so the daemon calls them in a thread."""

    # Words that cannot be a name, where the server does not check that.
    reserved: frozenset[str] = frozenset()
    members_may_be_reserved = False
    # Whether what one scope declares twice under a name is one symbol.
    merges_overloads = False
    # Its servers rename just the declaration that they are asked about, even a library's.
    renames_naively = False
    # False: `follow` finds all edits, as no server offers them.
    asks_about_moves = True

    def companions(self, move: Move) -> dict[str, str]:
        """What must move along, with its new path. Raises `CannotMove`."""
        return {}

    def follow(self, move: Move, paths: Iterable[str]) -> dict[str, list[Splice]]:
        """All that a move changes in some of these files, in place of the server's edits there."""
        return {}

    def in_strings(self, move: Move, paths: Iterable[str]) -> Iterable[tuple[str, Splice]]:
        """The strings in these files that a move outdates. One with no new text is only listed."""
        return ()

    def also_renamed(self, before: str, after: str, old: str, new: str) -> list[Splice]:
        """What a server may miss in a file, given its text before and after the server's edits."""
        return []


def blanked(text: str) -> str:
    """Spaces in place of all but the line breaks, so that what follows keeps its offset."""
    return re.sub(r"[^\r\n]", " ", text)


def requalify(code: str, old: str, new: str) -> list[Splice] | None:
    """Turns each `old.x` into `new.x`. None if the code uses either word in any other way.

    Its strings, comments and imports must be blanked.
    """
    words = list(re.finditer(rf"(?<!\w)(?<![^.]\.)(?:{re.escape(old)}|{re.escape(new)})\b", code))
    if all(word[0] == old and code.startswith(".", word.end()) for word in words):
        return [Splice(*word.span(), new) for word in words]
    return None
