"""The sources that git ignores and that code may import: generated modules, built declarations. So
too those behind a link, which go by their names through that.

Their texts are kept in memory alone, so that what a command's change to one broke can be told from
what was broken before.
"""

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress

from ...replay.model.paths import holds
from ...replay.protocol.uris import is_inside
from .regions import is_installed
from .sources import read_if_possible
from .texts import Texts
from .tree import MARKS_OF_GENERATED_FOLDERS, NEVER_WATCHED, Kind

MAX_FILES, MAX_BYTES = 10_000, 32 * 1024 * 1024
# A folder with more entries than this holds data, and is searched no further.
MAX_ENTRIES = 20_000
_MARKS_OF_OTHER_FOLDERS = {*MARKS_OF_GENERATED_FOLDERS, "conda-meta"}


class Generated:
    """One thread at a time may call `search` and `update`. Any may call the rest."""

    def __init__(self, root: str, is_wanted: Callable[[str], bool]) -> None:
        self._root = root
        self._is_wanted = is_wanted
        self._texts = Texts()
        self._searched: set[str] = set()
        self._links: tuple[str, ...] = ()
        self._room = MAX_BYTES

    def __contains__(self, path: str) -> bool:
        return path in self._texts

    def __iter__(self) -> Iterator[str]:
        return iter(self._texts)

    def text(self, path: str) -> str | None:
        return self._texts.get(path)

    def search(self, ignored: Collection[str], again: bool = False) -> list[str]:
        """Reads the sources at or below the `ignored` paths. Returns the paths that have any."""
        due = [top for top in ignored if again or top not in self._searched]
        self._searched.update(due)
        return [top for top in sorted(due) if sum(map(self._add, self._files(top)))]

    def relink(self, links: Collection[str]) -> dict[str, Kind]:
        """The changes that follow where these links may lead elsewhere now."""
        self._searched.difference_update(links)
        return {path: Kind.CHANGED for link in links for path in self._texts if holds(link, path)}

    def update(self, changes: Mapping[str, Kind]) -> dict[str, str | None]:
        """Takes in changes on disk. Returns the text that each file had, if that was kept."""
        before = {path: self.text(path) for path in changes if path in self._texts}
        for path, kind in changes.items():
            if path in before:
                self._read(path)
            elif kind is not Kind.DELETED:
                self._add(path)
        return before

    def _add(self, path: str) -> bool:
        """Keeps the file's text if it is wanted and there is room. Returns whether it is kept."""
        has_room = self._room > 0 and len(self._texts) < MAX_FILES
        is_new = path not in self._texts and is_inside(path)
        is_own = not is_installed(f"/{path}") or path.startswith(self._links)
        if has_room and is_new and is_own and self._is_wanted(path):
            self._room -= self._read(path)
        return path in self._texts

    def _read(self, path: str) -> int:
        self._texts[path] = text = read_if_possible(self._root, path)
        return len(text or "")

    def _files(self, top: str) -> Iterator[str]:
        location = f"{self._root}/{top}"
        if is_link := os.path.islink(location):
            target = os.path.realpath(location)
            is_own_package = is_installed(f"/{top}") and holds(self._root, target)
            if is_own_package or holds(target, location) or is_installed(target):
                return
            self._links = tuple({*self._links, f"{top}/"})
        marks = _MARKS_OF_OTHER_FOLDERS if is_link else {*_MARKS_OF_OTHER_FOLDERS, ".git"}
        pending = [(top, os.path.isdir(location))]
        for path, is_folder in pending:
            if not is_folder:
                yield path
            elif len(pending) < MAX_ENTRIES:
                with suppress(OSError), os.scandir(f"{self._root}/{path}") as listing:
                    found = {e.name: e.is_dir(follow_symlinks=False) for e in listing}
                    if not found.keys() & marks:
                        pending += [(f"{path}/{n}", found[n]) for n in found.keys() - NEVER_WATCHED]
