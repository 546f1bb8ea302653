"""A client's paths: their names for matching, and a cassette's paths moved to them."""

import posixpath
import re
from collections.abc import Callable, Iterable
from urllib.parse import quote, unquote

from ..model.events import Json
from ..model.paths import holds
from ..protocol import sync
from ..protocol.libraries import EXTERNAL, folder_prefixes, in_named_root
from ..protocol.uris import FILE_SCHEME, to_absolute

# Stands for a folder that a cassette knows only by a number.
UNNAMED = "/…/"
_NUMBERED = re.compile(rf"{EXTERNAL}/\d+/")
_START, _END = r"(?<![\w.~-])", r"(?![\w-])"
# As in a URI that is a part of another. A cassette has the folder itself in plain there.
_ENCODED_SLASH = "%(?:25)?2[Ff]"
_ENCODED_SCHEME = f"file%(?:25)?3[Aa]{_ENCODED_SLASH}{_ENCODED_SLASH}"


def _any_of(folders: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(filter(None, folders), key=len, reverse=True))) or "(?!)"


def _encoded(text: str, is_twice: bool) -> str:
    once = quote(text, safe="")
    return quote(once) if is_twice else once


class PathNames:
    """Names that are the same on every machine: relative in the root, else as in a cassette."""

    def __init__(self, root: str, other_folders: Iterable[str] = ()) -> None:
        self.root = root
        self.other_folders = list(other_folders)
        self._names: dict[str, str] = {}
        self.prefixes = folder_prefixes(root, self.other_folders)
        self.add(root, ".")
        for folder in self.other_folders:
            self.add(folder, self.prefixes[folder].rstrip("/"))

    @classmethod
    def of_client(cls, initialize: Json, cwd: str) -> "PathNames":
        """The names for a client's folders. One that gives no root works in its current folder."""
        return cls(sync.client_root(initialize) or cwd, sync.other_folders(initialize))

    def add(self, folder: str, name: str) -> None:
        if (folder := folder.rstrip("/")) not in self._names:
            plain = folder, quote(folder)
            encoded = (_encoded(each, is_twice) for each in plain for is_twice in (False, True))
            self._names |= dict.fromkeys((*plain, *encoded), name)
            self._mention = re.compile(f"(?:{_any_of(self._names)}){_END}")

    def of(self, uri: str) -> str:
        if not uri.startswith("file:"):
            return uri
        path = to_absolute(uri)
        if folders := [folder for folder in self._names if holds(folder, path)]:
            folder = max(folders, key=len)
            path = self._names[folder] + path.removeprefix(folder)
        if path.startswith("."):
            return path.removeprefix("./")
        if path.startswith(f"{EXTERNAL}/") and not _NUMBERED.match(path):
            return path
        return in_named_root(path) or UNNAMED + posixpath.basename(path)

    def in_text(self, text: str) -> str:
        if "/" not in text and "%" not in text:
            return text
        return _NUMBERED.sub(UNNAMED, self._mention.sub(lambda each: self._names[each[0]], text))


class Relocation:
    """Moves the paths in a recorded string to a live client's, and changes no other byte of it.

    `locate` gives the folder of a named root, given a path below it and whether that is in a URI.
    `spellings` has the live client's own way of writing a folder in a URI.
    """

    def __init__(
        self,
        workspace: str,
        recorded: PathNames,
        live: PathNames,
        locate: Callable[[str, str, bool], str | None],
        spellings: dict[str, str],
    ) -> None:
        self._live, self._locate, self._spellings = live, locate, spellings
        self._moves = dict(zip(recorded.other_folders, live.other_folders, strict=False))
        self._moves[recorded.root] = live.root.rstrip("/")
        # What lies beside a project in a larger workspace lies beside the client's too.
        depth = recorded.root.removeprefix(workspace).count("/")
        if recorded.root.startswith(f"{workspace}/") and depth < live.root.count("/"):
            self._moves[workspace] = live.root.rsplit("/", depth)[0]
            live.add(self._moves[workspace], workspace)
        self._mention = re.compile(
            rf"({FILE_SCHEME})?{_START}(?:({_any_of(self._moves)}){_END}"
            rf"""|{EXTERNAL}/([\w-]+)(?=(/[^\s"'`<>()\[\],:;#?]*)?))"""
        )
        self._encoded_mention = re.compile(
            rf"({_ENCODED_SCHEME})?({_any_of(self._moves)})(?(1){_END}|(?=({_ENCODED_SLASH})))"
        )

    def apply(self, text: str) -> str:
        if "%" in text:
            text = self._encoded_mention.sub(self._moved_and_encoded, text)
        return self._mention.sub(self._moved, text) if "/" in text else text

    def _moved_and_encoded(self, mention: re.Match[str]) -> str:
        scheme, place, slash = mention.groups("")
        folder = quote(self._moves[place]) if scheme else self._moves[place]
        return scheme + _encoded(folder, is_twice="%25" in scheme + slash)

    def _moved(self, mention: re.Match[str]) -> str:
        scheme, place, name, below = mention.groups("")
        if place:
            folder = self._moves[place]
        elif found := self._locate(name, unquote(below).lstrip("/"), bool(scheme)):
            self._live.add(folder := found, f"{EXTERNAL}/{name}")
        else:
            return mention[0]
        return scheme + (self._spellings.get(folder) or quote(folder)) if scheme else folder
