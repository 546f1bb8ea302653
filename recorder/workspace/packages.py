"""Installed packages, and which of them were removed or replaced.

A package is named like a folder, with a final slash: `node_modules/left-pad/`.
"""

import glob
import os
import re
from collections.abc import Callable, Collection, Mapping
from string import Template
from typing import NamedTuple

from ...replay.model.events import Json
from ...replay.protocol.uris import relative
from .disk import Disk, is_package
from .source_index import Sources
from .sources import signature_of


class Packaging(NamedTuple):
    # Patterns for the folders that hold packages, from a project. They may name variables.
    patterns: tuple[str, ...]
    # What the path of each such folder has in it.
    mark: str
    # For each package in a folder, by the name that imports it: a value that only a new version,
    # or new types for it, changes.
    versions: Callable[[str], dict[str, object]]
    # A package with one of these in its path can affect a file that does not import it.
    ambient: Callable[[Disk], tuple[str, ...]] = lambda disk: ()

    def holds(self, path: str) -> bool:
        return is_package(path) and self.mark in path

    def ambient_among(self, disk: Disk, packages: Collection[str]) -> set[str]:
        parts = self.ambient(disk) if packages else ()
        return {each for each in packages if any(part in each for part in parts)}

    def folders(self, projects: Collection[str], env: Mapping[str, str]) -> set[str]:
        values = {name: glob.escape(value) for name, value in env.items() if value}
        patterns = [Template(each).safe_substitute(values) for each in self.patterns]
        whole = {os.path.join(glob.escape(at), each) for at in projects for each in patterns}
        return {folder for pattern in whole for folder in glob.glob(pattern)}


class _Listing(NamedTuple):
    packaging: Packaging
    signatures: list[int | None]
    versions: dict[str, object]


class Inventory:
    """The packages at the last look. One thread at a time may use it."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._listings: dict[str, _Listing] = {}
        self._links: set[str] = set()

    def take_links(self) -> set[str]:
        """The packages that were found to be links, since the last call."""
        links, self._links = self._links, set()
        return links

    def changes(self, folders: Mapping[str, Packaging]) -> list[str]:
        """What was removed or replaced, in these folders and those of earlier looks.

        A package that is merely added resolves only imports that failed before.
        """
        changed = []
        known = {folder: each.packaging for folder, each in self._listings.items()}
        for folder, packaging in {**known, **folders}.items():
            before = self._listings.get(folder, _Listing(packaging, [], {}))
            scopes = {name.partition("/")[0] for name in before.versions if "/" in name}
            signatures = [signature_of(f"{folder}/{each}") for each in ("", *sorted(scopes))]
            if signatures != before.signatures:
                now = packaging.versions(folder)
                self._listings[folder] = _Listing(packaging, signatures, now)
                names = (name for name, old in before.versions.items() if now.get(name) != old)
                here = relative(self._root, folder)
                changed += [f"{here}/{name}/" for name in names]
                self._links |= {f"{here}/{n}" for n in now if os.path.islink(f"{folder}/{n}")}
        return sorted(changed)


async def users(
    disk: Disk, sources: Sources, packaging: Packaging | None, paths: Collection[str]
) -> Collection[str] | None:
    """The files that changes to these can affect. None, for all, unless they are plain packages."""
    if not paths:
        return ()
    if not packaging or not all(map(is_package, paths)) or packaging.ambient_among(disk, paths):
        return None
    index = await disk.index.load(sources)
    return index.importers(each.rstrip("/") for each in paths) if index.is_whole else None


def less_lost_imports(root: str, diagnostics: list[Json], changed: Collection[str]) -> list[Json]:
    """As a server's answer, the diagnostics that are not about importing a package that is now
    gone: those are new for certain. With none of that kind, it is empty.
    """
    places = (glob.escape(os.path.join(root, p).rstrip("/")) for p in filter(is_package, changed))
    gone = (each for each in places if not glob.glob(each) + glob.glob(f"{each}.*"))
    names = "|".join(re.escape(os.path.basename(each)) for each in gone) or "(?!)"
    lost = re.compile(rf"""(?i:module|import) ['"`](?:@[^/]*/)?(?:{names})['"`/.]""")
    rest = [each for each in diagnostics if not lost.search(str(each.get("message")))]
    return [{"result": {"items": rest}}] if len(rest) < len(diagnostics) else []
