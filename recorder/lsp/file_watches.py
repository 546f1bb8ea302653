"""The files that a server has registered to hear of."""

import posixpath
import re
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...replay.model.events import Json, Received
from ...replay.model.paths import holds
from ...replay.protocol.globs import compile_glob
from ...replay.protocol.sync import is_watch
from ...replay.protocol.uris import to_absolute
from ..workspace.regions import Region
from ..workspace.tree import Kind

_ALL_KINDS = 7
_FROM_THE_FIRST_WILDCARD = re.compile(r"(?:^|(?<=/))[^/]*[*?{\[].*", re.DOTALL)


class _Watch(NamedTuple):
    """`pattern` is relative to `base`, and empty for that path itself. `kinds` is a bit mask."""

    base: str
    pattern: str
    kinds: int

    @property
    def region(self) -> Region:
        is_deep = "/" in self.pattern or "**" in self.pattern
        return Region(self.base, "all" if is_deep else "entries" if self.pattern else "itself")

    def matches(self, location: str) -> bool:
        if not self.pattern:
            return location == self.base
        below = location.removeprefix(self.base.rstrip("/") + "/")
        return below != location and bool(compile_glob(self.pattern).fullmatch(below))


def is_about_watches(message: Json) -> bool:
    """Whether it registers or unregisters file watches, and nothing else."""
    match message.get("params"):
        case {"registrations": list(entries)} | {"unregisterations": list(entries)}:
            return all(map(is_watch, entries))
    return False


class FileWatches:
    def __init__(self, workspace: str, root: str) -> None:
        # The server has read nothing before this time.
        self.since = time.time()
        self._workspace = workspace
        self._root = root
        self._registrations: dict[str, list[Any]] = {}
        self._parsed: set[_Watch] | None = set()

    @property
    def regions(self) -> set[Region]:
        return {watch.region for watch in self._watches}

    def wants(self, path: str, kind: Kind) -> bool:
        location, bit = posixpath.join(self._workspace, path), 1 << (kind - 1)
        return any(each.kinds & bit and each.matches(location) for each in self._watches)

    def singles_out(self, path: str) -> bool:
        """Whether it asked for such a file by name or suffix, not just for all in some folder."""
        location = posixpath.join(self._workspace, path)
        return any(not w.pattern.endswith("*") and w.matches(location) for w in self._watches)

    def on_message(self, event: Received) -> None:
        match event.method, event.message.get("params"):
            case "client/registerCapability", {"registrations": list(entries)}:
                pass
            case "client/unregisterCapability", {"unregisterations": list(entries)}:
                pass
            case _:
                return
        for entry in entries:
            match entry:
                case {"id": name, "registerOptions": {"watchers": list(watchers)}}:
                    self._registrations[str(name)] = watchers
                case {"id": name}:
                    self._registrations.pop(str(name), None)
        self._parsed = None

    @property
    def _watches(self) -> set[_Watch]:
        """Parsed when needed: tsserver's wrapper registers all anew for each one that it adds."""
        if self._parsed is None:
            watchers = (each for group in self._registrations.values() for each in group)
            self._parsed = {watch for each in watchers for watch in self._parse(each)}
        return self._parsed

    def _parse(self, watcher: Any) -> Iterator[_Watch]:
        match watcher:
            case {"globPattern": str(pattern)}:
                base = self._root
            case {"globPattern": {"pattern": str(pattern), "baseUri": folder}}:
                uri = folder.get("uri") if isinstance(folder, dict) else folder
                base = to_absolute(str(uri))
            case _:
                return
        if holds(self._workspace, pattern):
            # The workspace's own name may look like a wildcard.
            base, pattern = self._workspace, pattern.removeprefix(self._workspace).lstrip("/")
        literal = _FROM_THE_FIRST_WILDCARD.sub("", pattern)
        kinds = watcher["kind"] if isinstance(watcher.get("kind"), int) else _ALL_KINDS
        base = posixpath.normpath(posixpath.join(base, literal))
        yield _Watch(base, pattern.removeprefix(literal), kinds)
