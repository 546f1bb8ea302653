"""The daemon's picture of the disk. It moves only in `changes`, so all see the same texts."""

import asyncio
import os
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import zstandard

from ...replay.protocol.positions import split_lines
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


class _Language(NamedTuple):
    covers: Callable[[str], bool]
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
        self._languages: dict[ImportStyle, _Language] = {}

    def text(self, path: str) -> str | None:
        """Follows the file from now on."""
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

    def start_loading(
        self, style: ImportStyle, covers: Callable[[str], bool]
    ) -> asyncio.Task[None]:
        """Reads a language's files ahead, so that an edit's old text and importers are known."""
        if style not in self._languages:
            index = ImportIndex(self.root, style)
            loading = asyncio.create_task(self._load(index, covers))
            self._languages[style] = _Language(covers, index, loading)
        return self._languages[style].loaded

    async def load(self, style: ImportStyle, covers: Callable[[str], bool]) -> ImportIndex:
        await asyncio.shield(self.start_loading(style, covers))
        return self._languages[style].imports

    async def _load(self, index: ImportIndex, covers: Callable[[str], bool]) -> None:
        await asyncio.shield(self.scanned)
        paths = [path for path in self.tree.files if covers(path) and not named_like_a_secret(path)]
        room = MAX_INDEXED_BYTES
        for count, path in enumerate(paths[:MAX_INDEXED_FILES]):
            text = self.text(path)
            index.update(path, text)
            if (room := room - len(text or "")) < 0:
                break
            if count % 8 == 0:
                await asyncio.sleep(0)

    def _adopt_ignored(self) -> None:
        for path in self._texts.keys() - self.tree.files.keys() - self._strays.keys():
            self._strays[path] = self._signature(path)
            for language in self._languages.values():
                language.imports.update(path, None)

    def _reread(self, path: str, kind: Kind, overtaken: bool) -> Change | None:
        indexes = [each.imports for each in self._languages.values() if each.covers(path)]
        if path not in self._texts and (not indexes or named_like_a_secret(path)):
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
