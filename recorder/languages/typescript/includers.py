"""The projects that may hold a file from another folder. A server looks only above a file."""

import posixpath
import re
from collections.abc import Callable, Iterator
from functools import cache

from ...lsp.globs import compile_glob
from ...lsp.server import Server
from ...workspace.imports import ImportIndex
from ...workspace.paths import holds
from .tsconfig_files import CONFIG_NAMES, alias_patterns, input_patterns

_RELATIVE = re.compile(r"""["'](\.\.?(?:/[^"'\n]*)?)["']""")
_ENDING = re.compile(r"(?:/index)?(?:\.d)?(?:\.[cm]?[jt]sx?)?$")


class Includers:
    """Keeps what it has read, so it is made anew when a config or an import changes."""

    def __init__(self, server: Server, nearest_config: Callable[[str], str | None]) -> None:
        self._server = server
        self._root = server.client.workspace
        self._nearest_config = cache(nearest_config)
        self._inputs = cache(self._read_inputs)
        self._imported = cache(self._read_imported)
        self._aliases = cache(lambda config: alias_patterns(f"{self._root}/{config}"))

    def naming(self, path: str) -> list[str]:
        """The configs whose `include` or `files` match the file."""
        return [config for config in self._inputs() if self._names(config, path)]

    def entrances(self, path: str, index: ImportIndex) -> Iterator[str]:
        """For each project that may name or import the file, a file that has the server load it."""
        pending, tried = [path], {self._nearest_config(path)}
        for file in pending if self._inputs() else ():
            for config in set(self.naming(file)) - tried:
                tried.add(config)
                yield from self._first_member(config)
            for importer in sorted(index.direct_importers(file)):
                owner = self._nearest_config(importer)
                if owner not in tried and self._imports(importer, file):
                    tried.add(owner)
                    yield importer
                elif owner == self._nearest_config(path) and importer not in pending:
                    pending += [importer] if self._imports(importer, file) else []

    def _first_member(self, config: str) -> list[str]:
        folder, covers = posixpath.dirname(f"/{config}"), self._server.spec.covers
        below = (p for p in list(self._server.disk.tree.files) if holds(folder, f"/{p}"))
        members = [p for p in below if covers(p) and self._names(config, p)]
        return sorted(members, key=lambda p: not p.endswith((".ts", ".tsx")))[:1]

    def _names(self, config: str, path: str) -> bool:
        location = f"{self._root}/{path}"
        return any(self._matches(each, location) for each in self._inputs()[config])

    def _matches(self, pattern: str, location: str) -> bool:
        # The workspace's own name may look like a wildcard.
        pattern, path = pattern.removeprefix(self._root), location.removeprefix(self._root)
        return holds(pattern, path) or bool(compile_glob(pattern).fullmatch(path))

    def _imports(self, importer: str, path: str) -> bool:
        config, location = self._nearest_config(importer), f"{self._root}/{path}"
        prefixes = (each.partition("*")[0] for each in self._aliases(config)) if config else ()
        is_aliased = any(map(location.startswith, prefixes))
        return is_aliased or _ENDING.sub("", path, 1) in self._imported(importer)

    def _read_inputs(self) -> dict[str, list[str]]:
        files = (each for each in list(self._server.disk.tree.files) if each.endswith(".json"))
        configs = (each for each in files if re.fullmatch(CONFIG_NAMES, posixpath.basename(each)))
        return {config: input_patterns(f"{self._root}/{config}") for config in configs}

    def _read_imported(self, importer: str) -> set[str]:
        """The modules that a file names by relative paths."""
        names = _RELATIVE.findall(self._server.disk.text(importer) or "")
        paths = (posixpath.normpath(posixpath.join(importer, "..", name)) for name in names)
        return {_ENDING.sub("", each, 1) for each in paths}
