"""A build's parts, each of which is compiled with one classpath."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from ....replay.model.paths import holds
from ....replay.protocol.globs import compile_glob
from ...workspace.sources import read_if_possible

DESCRIPTOR = "module-info.java"
_PACKAGE = re.compile(r"^\ufeff?\s*package\s+([\w.]+)", re.MULTILINE)


class BuildFault(Exception):
    """Why a build tool gave no classpath."""


class SourceSet(Struct, frozen=True):
    """All paths are absolute. Another set needs this one if its classpath has one of `outputs`."""

    sources: list[str]
    classpath: list[str] = []
    outputs: list[str] = []
    # Patterns for the files in `sources` that are not compiled.
    excludes: list[str] = []
    # The Java version, if the build names one.
    release: str = ""
    # Whether only that version's library may be used, as under `--release`.
    limits_library: bool = False
    # The jars, or their names, that may hold annotation processors.
    processors: list[str] = []
    # The compiler's other arguments, and the names of the build's plugins.
    settings: str = ""
    # The folder of the build's module that has it; empty if there is no build.
    module: str = ""
    # Why its classpath is not known.
    fault: str | None = None

    @property
    def java_version(self) -> int:
        """The `release` as a number; 0 if it is not known."""
        major = self.release.removeprefix("1.")
        return int(major) if major.isdecimal() else 0

    @property
    def descriptor(self) -> str | None:
        """Its `module-info.java`, if it has one."""
        return next(filter(os.path.exists, (f"{each}/{DESCRIPTOR}" for each in self.sources)), None)

    def needs(self, other: "SourceSet") -> bool:
        return other is not self and not set(other.outputs).isdisjoint(self.classpath)

    def leaves_out(self, inner: str) -> bool:
        """Whether it excludes the file at this path within its source folder."""
        return any(compile_glob(each).fullmatch(inner) for each in self.excludes)


def holder(sets: Iterable[SourceSet], location: str) -> tuple[SourceSet, str] | None:
    """The set that has a file, with the innermost of the source folders that it lies in."""
    found = ((each, root) for each in sets for root in each.sources if holds(root, location))
    return max(found, key=lambda pair: len(pair[1]), default=None)


def source_folders(locations: Iterable[str]) -> list[str]:
    """The folders from which these files' packages start, going by one file of each folder."""
    samples = {os.path.dirname(each): each for each in sorted(locations)}
    roots = set()
    for folder, location in samples.items():
        package = _PACKAGE.search(read_if_possible("/", location) or "")
        roots.add(folder.removesuffix("/" + package[1].replace(".", "/")) if package else folder)
    return sorted(roots)


def subfolders(folder: Path, pattern: str) -> list[str]:
    return sorted(str(each) for each in folder.glob(pattern) if each.is_dir())
