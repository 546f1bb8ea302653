"""The daemon's picture of the disk. It moves only in `changes`, so all see the same texts."""

import asyncio
import os
import re
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import zstandard

from ...replay.protocol.positions import split_lines
from .file_types import FileTypes
from .imports import ImportIndex, ImportStyle
from .sources import named_like_a_secret, read_if_possible
from .tree import Kind, Tree, signature

# Bounds on what is read ahead to find importers, for each language.
MAX_INDEXED_FILES = 20_000
MAX_INDEXED_BYTES = 64 * 1024 * 1024


class Change(NamedTuple):
    """`before` and `text` are None where there was no file, or its text is not followed."""

    path: str
    kind: Kind
    before: str | None
    text: str | None

    @property
    def is_known(self) -> bool:
        """Whether None means only that there was, or is, no file."""
        had = self.before is not None or self.kind is Kind.CREATED
        return had and (self.text is not None or self.kind is Kind.DELETED)


class Sources(NamedTuple):
    """A language's files: its sources, and by name those that configure it."""

    types: FileTypes
    config_files: re.Pattern[str]
    style: ImportStyle

    def covers(self, path: str) -> bool:
        return self.types.covers(path)

    def configures(self, path: str) -> bool:
        return bool(self.config_files.fullmatch(path, path.rfind("/") + 1))

    def concerns(self, path: str) -> bool:
        return self.covers(path) or self.configures(path)


class _Language(NamedTuple):
    imports: ImportIndex
    loaded: asyncio.Task[None]


class Disk:
    def __init__(self, root: str, home: str) -> None:
        self.root = root
        self.tree = Tree(root, home)
        self.scanned = asyncio.create_task(asyncio.to_thread(self.tree.scan))
        self._texts: dict[str, bytes | None] = {}
        # Followed files that the tree leaves out: ignored, or outside the workspace.
        self._strays: dict[str, int | None] = {}
        # First read since the last look at the tree, so perhaps after a change not yet reported.
        self._just_read: set[str] = set()
        self._languages: dict[Sources, _Language] = {}

    def text(self, path: str) -> str | None:
        """The file's text, which is kept from now on, so that a change shows what it replaced."""
        if path in self._texts:
            return self._remembered(path)
        if not self.scanned.done() or path not in self.tree.files:
            self._strays[path] = self._signature(path)
        text = read_if_possible(self.root, path)
        self._remember(path, text)
        self._just_read.add(path)
        return text

    def non_ascii_lines(self, path: str) -> dict[int, str]:
        """The only lines in which a server's columns can differ from characters."""
        return _non_ascii_lines(self.root, path, self.tree.files.get(path) or self._signature(path))

    def changes(self, named: Collection[str] = ()) -> list[Change]:
        """What changed since the last call. `named` files are read whatever the watcher says."""
        suspects = self.tree.changes() if self.scanned.done() else {}
        overtaken, self._just_read = self._just_read & suspects.keys(), set()
        if any(path.endswith(".gitignore") for path in suspects):
            self._adopt_ignored()
        for path, before in self._strays.items():
            self._strays[path] = now = self._signature(path)
            if now != before:
                suspects.setdefault(path, Kind.CHANGED)
        for path in self._texts.keys() & named:
            suspects.setdefault(path, Kind.CHANGED)
        found = (self._reread(path, kind, path in overtaken) for path, kind in suspects.items())
        return [change for change in found if change]

    def files(self, sources: Sources) -> list[str]:
        """The language's source files that git does not ignore."""
        return [p for p in self.tree.files if sources.covers(p) and not named_like_a_secret(p)]

    async def mentions(
        self, paths: Collection[str], words: Collection[str], in_part: bool = False
    ) -> dict[str, list[str]]:
        """The files that hold each word: whole, or `in_part` and in any case."""
        found: dict[str, list[str]] = {}
        patterns = {
            word: re.compile(rf"{re.escape(word)}(?<!\w{re.escape(word)})(?!\w)") for word in words
        }
        for count, path in enumerate(paths if words else ()):
            text = self.text(path) or ""
            for word, whole in patterns.items():
                if word.lower() in text.lower() if in_part else word in text and whole.search(text):
                    found.setdefault(word, []).append(path)
            if count % 64 == 63:
                await asyncio.sleep(0)
        return found

    def start_loading(self, sources: Sources) -> asyncio.Task[None]:
        """Reads a language's files ahead, so that an edit's old text and importers are known."""
        if sources not in self._languages:
            index = ImportIndex(self.root, sources.style)
            loading = asyncio.create_task(self._load(index, sources))
            self._languages[sources] = _Language(index, loading)
        return self._languages[sources].loaded

    async def load(self, sources: Sources) -> ImportIndex:
        await asyncio.shield(self.start_loading(sources))
        return self._languages[sources].imports

    async def _load(self, index: ImportIndex, sources: Sources) -> None:
        await asyncio.shield(self.scanned)
        room = MAX_INDEXED_BYTES
        for count, path in enumerate(paths := self.files(sources)):
            if room < 0 or count >= MAX_INDEXED_FILES:
                index.is_whole = False
                break
            index.update(path, text := self.text(path))
            room -= len(text or "")
            if count % 8 == 0:
                await asyncio.sleep(0)
        for path in list(filter(sources.configures, self.tree.files)) if paths else ():
            self.text(path)

    def _adopt_ignored(self) -> None:
        for path in self._texts.keys() - self.tree.files.keys() - self._strays.keys():
            self._strays[path] = self._signature(path)
            for language in self._languages.values():
                language.imports.update(path, None)

    def _reread(self, path: str, kind: Kind, overtaken: bool) -> Change | None:
        indexes = [each.imports for kinds, each in self._languages.items() if kinds.covers(path)]
        is_wanted = any(kinds.concerns(path) for kinds in self._languages)
        if path not in self._texts and (not is_wanted or named_like_a_secret(path)):
            return Change(path, kind, None, None)
        before, text = self._remembered(path), read_if_possible(self.root, path)
        if path in self._texts and before == text:
            return Change(path, kind, None, text) if overtaken else None
        if text is None:
            kind = Kind.DELETED
        elif before is None and path in self._texts:
            kind = Kind.CREATED
        self._remember(path, text)
        if path in self.tree.files or text is None:
            for index in indexes:
                index.update(path, text)
        return Change(path, kind, before, text)

    def _remember(self, path: str, text: str | None) -> None:
        self._texts[path] = None if text is None else zstandard.compress(text.encode(), 1)

    def _remembered(self, path: str) -> str | None:
        packed = self._texts.get(path)
        return None if packed is None else zstandard.decompress(packed).decode()

    def _signature(self, path: str) -> int | None:
        with suppress(OSError):
            return signature(os.stat(os.path.join(self.root, path)))
        return None


@lru_cache(maxsize=2048)
def _non_ascii_lines(root: str, path: str, signature: int | None) -> dict[int, str]:
    text = read_if_possible(root, path) or ""
    lines = [] if text.isascii() else split_lines(text)
    return {number: line for number, line in enumerate(lines, 1) if not line.isascii()}
