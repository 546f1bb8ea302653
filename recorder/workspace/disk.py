"""The daemon's picture of the disk. It moves only in `changes`, so all see the same texts."""

import asyncio
import os
import re
import time
from collections.abc import AsyncIterator, Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from itertools import islice
from typing import NamedTuple, TypeVar

from ...replay.protocol.positions import split_lines, without_bom
from ...replay.protocol.uris import is_inside, relative
from . import git
from .generated import Generated
from .regions import Region, Regions
from .source_index import SourceIndex
from .sources import read_if_possible, signature_of
from .texts import Texts
from .tree import Kind, Tree
from .watcher import new_watcher

# So many changes are taken in before the daemon turns to anything else.
BATCH_FILES = 250
# How long a step, and a question, waits for regions to be listed. The rest follows in slices.
EXPLORING_SECONDS, PATIENT_SECONDS, SLICE_SECONDS = 0.25, 10, 0.02

T = TypeVar("T")


class Change(NamedTuple):
    """`before` and `text` are None where there was no file, or its text is not followed."""

    path: str
    kind: Kind
    before: str | None
    text: str | None
    # The other paths by which links lead to it.
    aliases: tuple[str, ...] = ()
    # It is for servers alone: git ignores it, or it is outside, and nobody has asked about it.
    ignored: bool = False

    @property
    def is_known(self) -> bool:
        """Whether None means only that there was, or is, no file."""
        had = self.before is not None or self.kind is Kind.CREATED
        return had and (self.text is not None or self.kind is Kind.DELETED)


class Disk:
    def __init__(self, root: str, home: str) -> None:
        self.root = root
        # The watcher, the tree and the regions are used in this thread alone.
        self._thread = ThreadPoolExecutor(1)
        self._watcher = new_watcher()
        self.tree = Tree(root, home, self._watcher)
        self.regions = Regions(root, home, self._watcher)
        self.scanned = self._off_loop(self.tree.scan)
        self.index = SourceIndex(self.tree, self.scanned, self.text, self._search_ignored_again)
        self.generated = Generated(root, self.index.may_be_imported)
        self._linked_packages = frozenset[str]()
        self._covered: set[Region] = set()
        self._exploring: asyncio.Task[None] | None = None
        self._texts = Texts()
        # Followed files that the tree leaves out: ignored, or outside the workspace.
        self._unlisted: dict[str, int | None] = {}
        # First read since the last look at the tree, so perhaps after a change not yet reported.
        self._just_read: set[str] = set()

    def text(self, path: str) -> str | None:
        """The file's text, which is kept from now on, so that a change shows what it replaced."""
        if path in self._texts:
            return self._texts[path]
        if not self.scanned.done() or path not in self.tree.files:
            self._unlisted[path] = self._signature(path)
        self._texts[path] = text = read_if_possible(self.root, path)
        self._just_read.add(path)
        return text

    def peek(self, path: str) -> str | None:
        """The file's text. Unlike `text`, it leaves a generated file an ignored one."""
        if is_package(path):
            return None
        is_apart = path in self.generated and not (path in self._texts or path in self.tree.files)
        return self.generated.text(path) if is_apart else self.text(path)

    def non_ascii_lines(self, path: str) -> dict[int, str]:
        """The only lines in which a server's columns can differ from characters."""
        return _non_ascii_lines(self.root, path, self.tree.files.get(path) or self._signature(path))

    async def adopt(self, paths: Collection[str]) -> bool:
        """Lists the worktree or ignored clone of these files too. Returns whether any is new."""
        unlisted = (path for path in paths if is_inside(path) and path not in self.tree.files)
        checkouts = git.by_repository(self.root, unlisted).keys() - {self.root}
        tops = [relative(self.root, folder) for folder in checkouts]
        is_new = bool(tops) and bool(await self._off_loop(lambda: self.tree.adopt(tops)))
        if is_new:
            self.index.reload()
        return is_new

    async def changes(
        self, named: Collection[str] = (), patient: bool = False
    ) -> AsyncIterator[list[Change]]:
        """What changed since the last call, in batches. One call must end before the next begins.

        `named` files are read whatever the watcher says. Changes in regions may be left for a
        later call if there is much to list: far less likely if `patient`.
        """
        just_read, self._just_read = self._just_read, set()
        suspects, others = dict[str, Kind](), dict[str, Change]()
        if self.scanned.done():
            suspects, others = await self._off_loop(lambda: self._look(patient))
            self._explore()
        self._follow_as_unlisted(self.tree.newly_ignored)
        for path, before in self._unlisted.items():
            self._unlisted[path] = now = self._signature(path)
            if now != before or path in others:
                suspects.setdefault(path, Kind.CHANGED)
        for path in filter(self._texts.__contains__, named):
            suspects.setdefault(path, Kind.CHANGED)

        others = {path: change for path, change in others.items() if path not in suspects}
        pending = iter((suspects | {path: each.kind for path, each in others.items()}).items())
        while batch := dict(islice(pending, BATCH_FILES)):
            texts = await self._read([p for p in batch if p in suspects and self._is_followed(p)])
            overtaken = batch.keys() & just_read | batch.keys() & self._just_read
            found = (
                self._update(path, kind, texts[path], path in overtaken)
                if path in texts
                else others.get(path) or Change(path, kind, None, None)
                for path, kind in batch.items()
            )
            yield [c._replace(aliases=self.aliases(c.path, c.kind)) for c in found if c]

    async def has_unreported_writes(self, concerns: Callable[[str], bool]) -> bool:
        """Whether such a file, or a folder, was written and `changes` has not told of it yet."""

        def look() -> bool:
            touched = self._watcher.peek()
            return touched is None or any(
                concerns(relative(self.root, path)) or self.regions.is_folder(path)
                for path in touched
            )

        return await self._off_loop(look)

    async def cover(self, regions: Mapping[Region, float]) -> None:
        """Follows all in these regions too, and reports what was written since each one's time."""

        def add() -> None:
            for region in sorted(new):
                self.regions.add(region, regions[region])
            self.regions.explore(EXPLORING_SECONDS)

        if self.scanned.done() and (new := regions.keys() - self._covered):
            self._covered |= new
            await self._off_loop(add)
            self._explore()

    async def follow_links(self, packages: Collection[str]) -> None:
        """Follows the sources of those of these linked packages that lie outside the workspace."""
        if packages:
            self._linked_packages |= set(filter(is_inside, packages))
            await self._off_loop(self._find_generated)
            self._explore()

    def aliases(self, path: str, kind: Kind = Kind.CHANGED) -> tuple[str, ...]:
        """The other paths by which links lead to a file.

        A linked package is looked for behind its link, and then known by its real path.
        """
        found = self.regions.aliases(os.path.join(self.root, path), kind is not Kind.CHANGED)
        return tuple(relative(self.root, each) for each in found)

    def linked_as(self, path: str) -> list[str]:
        """The names that links give a file outside the workspace, inside it."""
        return [] if is_inside(path) else [*filter(is_inside, self.aliases(path, Kind.CREATED))]

    async def close(self) -> None:
        self.index.close()
        if self._exploring:
            self._exploring.cancel()
        if self.scanned.done():  # A scan is not worth the wait.
            await self._off_loop(self._watcher.close)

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

    def _off_loop(self, work: Callable[[], T]) -> asyncio.Future[T]:
        return asyncio.wrap_future(self._thread.submit(work))

    def _look(self, patient: bool) -> tuple[dict[str, Kind], dict[str, Change]]:
        """The changes to the tree's files, and those to any others."""
        touched = self._watcher.touched()
        self.regions.note(touched)
        if patient:
            self.regions.explore(PATIENT_SECONDS)
        elif touched != set():  # Listing a large environment would hold up every early edit.
            self.regions.explore(EXPLORING_SECONDS, old_packages=touched is None)
        links, own = self.tree.links, self.tree.changes(touched)
        if touched is not None:
            links &= {relative(self.root, each) for each in touched}
        # The text behind a link is kept current, but the file changes under its own name.
        self.generated.update({a: kind for p, kind in own.items() for a in self.aliases(p)})
        found = ((relative(self.root, p), kind) for p, kind in self.regions.changes().items())
        kinds = {path: kind for path, kind in found if path not in self.tree.files}
        others = {p: Change(p, kind, None, None, ignored=True) for p, kind in kinds.items()}
        kinds |= {alias: kind for p, kind in kinds.items() for alias in self.linked_as(p)}
        kinds = self.generated.relink(links) | kinds
        for path, before in self.generated.update(kinds).items():
            if (text := self.generated.text(path)) != before or path in others:
                others[path] = Change(path, kinds[path], before, text, ignored=True)
        self._find_generated()
        return own, others

    async def _search_ignored_again(self) -> None:
        """A newly read language may import files that were passed over."""
        await self._off_loop(lambda: self._find_generated(again=True))
        self._explore()

    def _find_generated(self, again: bool = False) -> None:
        """A generator may run before any server does, so its output is followed without one."""
        since = time.time()
        tops = {*self.tree.ignored, *self.tree.links, *self._linked_packages}
        for path in self.generated.search(tops, again) if self.index.has_languages else ():
            location = f"{self.root}/{path}"
            self.regions.add(
                Region(location, "all" if os.path.isdir(location) else "itself"), since
            )

    def _explore(self) -> None:
        async def explore() -> None:
            while self.regions.is_exploring:
                await self._off_loop(lambda: self.regions.explore(SLICE_SECONDS))

        if self.regions.is_exploring and (not self._exploring or self._exploring.done()):
            self._exploring = asyncio.create_task(explore())

    def _follow_as_unlisted(self, newly_ignored: set[str]) -> None:
        for path in filter(self._texts.__contains__, newly_ignored):
            self._unlisted[path] = self._signature(path)
            self.index.forget(path)

    def _is_followed(self, path: str) -> bool:
        return path in self._texts or self.index.concerns(path)

    async def _read(self, paths: list[str]) -> dict[str, str | None]:
        return await asyncio.to_thread(lambda: {p: read_if_possible(self.root, p) for p in paths})

    def _update(self, path: str, kind: Kind, text: str | None, overtaken: bool) -> Change | None:
        before = self._texts.get(path)
        if path in self._texts and before == text:
            is_binary = text is None and kind is not Kind.CHANGED  # Only its kind tells of it.
            return Change(path, kind, None, text) if overtaken or is_binary else None
        if text is None:
            kind = Kind.DELETED
        elif before is None and path in self._texts:
            kind = Kind.CREATED
        self._texts[path] = text
        self.index.update(path, text)
        return Change(path, kind, before, text)

    def _signature(self, path: str) -> int | None:
        return signature_of(os.path.join(self.root, path))


def is_package(path: str) -> bool:
    """Whether it names an installed package: see packages.py."""
    return path.endswith("/")


@lru_cache(maxsize=2048)
def _non_ascii_lines(root: str, path: str, signature: int | None) -> dict[int, str]:
    text = without_bom(read_if_possible(root, path) or "")
    lines = [] if text.isascii() else split_lines(text)
    return {number: line for number, line in enumerate(lines, 1) if not line.isascii()}
