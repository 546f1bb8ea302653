"""Which of the workspace's sources an import can mean: by a path, an alias or a package's name."""

import posixpath
import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache, cached_property
from sys import intern
from typing import Any

from ....replay.model.paths import upwards
from ...lsp.server import Server
from ...workspace.disk import Disk
from ...workspace.manifests import read_jsonc
from .tsconfig_files import aliases, package_of

IMPORT = re.compile(r"""\b(?:from|import|require|path=|types=)[\s(]*["'][^"'\n]+""")
_ENDING = re.compile(r"(?:/index)?(?:\.d)?(?:\.[cm]?[jt]sx?)?$")
_ENTRY_KEYS = ("exports", "types", "typings", "main", "module")


class Imports:
    """The names that each file imports, until it is forgotten."""

    def __init__(self, disk: Disk) -> None:
        self._disk = disk
        self._names: dict[str, tuple[str, ...]] = {}

    def of(self, path: str) -> tuple[str, ...]:
        if path not in self._names:
            statements = IMPORT.findall(self._disk.text(path) or "")
            self._names[path] = tuple({intern(_named_in(each)) for each in statements})
        return self._names[path]

    def forget(self, path: str) -> None:
        self._names.pop(path, None)


class Modules:
    """It keeps what it has read. A target is an absolute path, in which `*` stands for any rest."""

    def __init__(self, server: Server, imports: Imports) -> None:
        self._server = server
        self._root = server.client.workspace
        self._imports = imports
        self._aliases = cache(lambda config: aliases(f"{self._root}/{config}"))
        self._resolved = cache(self._resolve)

    def starting_with(self, start: str) -> list[str]:
        """The sources whose paths do, with a slash for the workspace's root."""
        first, last = (bisect_left(self._sources, start[1:] + end) for end in ("", "\U0010ffff"))
        return self._sources[first:last]

    def imported_by(self, path: str, config: str) -> set[str]:
        """The sources that a file's imports can lead to, under a config."""
        folder = posixpath.dirname(path)
        return {
            file
            for name in self._imports.of(path)
            for file in self._resolved(name, folder if name[0] in ".#" else "", config)
        }

    def _resolve(self, name: str, folder: str, config: str) -> list[str]:
        targets = map(posixpath.normpath, self._targets(name, folder, config))
        return [file for target in targets for file in self._files_at(target)]

    def _targets(self, name: str, folder: str, config: str) -> Iterator[str]:
        if name.startswith("."):
            yield f"{self._root}/{folder}/{name}"
            return
        for alias, targets in self._aliases(config).items():
            start, star, end = alias.partition("*")
            if name == alias or (star and name.startswith(start) and name.endswith(end)):
                rest = name.removeprefix(start).removesuffix(end)
                yield from (each.replace("*", rest) for each in targets)
        if name.startswith("#"):
            for home in filter(self._manifests.__contains__, upwards(folder)):
                yield from self._entries(home, self._manifests[home].get("imports"))
        package = package_of(name)
        for home in self._homes.get(package, ()):
            yield from self._entries(home, [*map(self._manifests[home].get, _ENTRY_KEYS)])
            yield f"{self._root}/{home}/{name.removeprefix(package)}"

    def _entries(self, home: str, setting: object) -> Iterator[str]:
        if isinstance(setting, str):
            yield f"{self._root}/{home}/{setting}"
        elif isinstance(setting, dict | list):
            for each in setting.values() if isinstance(setting, dict) else setting:
                yield from self._entries(home, each)

    def _files_at(self, target: str) -> list[str]:
        start, star, _ = target.removeprefix(self._root).partition("*")
        return (
            self.starting_with(start)
            if star
            else self._by_module.get(_ENDING.sub("", start, 1), [])
        )

    @cached_property
    def _sources(self) -> list[str]:
        return sorted(self._server.disk.index.files(self._server.spec.sources))

    @cached_property
    def _by_module(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self._sources:
            found.setdefault(_ENDING.sub("", f"/{path}", 1), []).append(path)
        return found

    @cached_property
    def _manifests(self) -> dict[str, dict[str, Any]]:
        files = (p for p in self._server.disk.tree.files if f"/{p}".endswith("/package.json"))
        return {posixpath.dirname(path): read_jsonc(f"{self._root}/{path}") for path in files}

    @cached_property
    def _homes(self) -> dict[str, list[str]]:
        """The folders of the workspace's packages, by name."""
        found: dict[str, list[str]] = {}
        for folder, manifest in self._manifests.items():
            found.setdefault(str(manifest.get("name")), []).append(folder)
        return found


def _named_in(statement: str) -> str:
    """A `/// <reference path>` is relative, even with no dot."""
    name = re.split("[\"']", statement)[1]
    return f"./{name}" if statement.startswith("path=") else name
