"""Finding a cassette's named roots on this machine. It looks at folders, and runs no program."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path

from ..errors import UsageError
from ..protocol.libraries import EXTERNAL, LIBRARIES

# A server reads the libraries of the active Python, but often brings its own TypeScript.
_BEFORE_SERVERS, _AFTER_SERVERS = ("python3", "python"), ("node", "tsc", "go", "rustc")
_VARIABLES = ("VIRTUAL_ENV", "CONDA_PREFIX", "GOROOT", "GOPATH", "CARGO_HOME", "XDG_CACHE_HOME")


def parse_maps(maps: Iterable[str]) -> dict[str, str]:
    """The folder of each root, from words such as `python-stdlib=/usr/lib/python3.12`."""
    folders = {}
    for each in maps:
        name, _, folder = each.partition("=")
        if not name or not folder:
            raise UsageError(f"--map takes NAME=FOLDER, not {each!r}")
        folders[name] = folder
    return checked_maps(folders)


def checked_maps(folders: Mapping[str, str | os.PathLike[str]]) -> dict[str, str]:
    checked = {}
    for given, folder in folders.items():
        name = given.removeprefix(f"{EXTERNAL}/").rstrip("/")
        if name not in LIBRARIES and not name.removeprefix("folder-").isdecimal():
            known = ", ".join(LIBRARIES)
            raise UsageError(f"cannot map {given}: a root is a folder's number, or one of {known}")
        if not os.path.isdir(folder := os.path.expanduser(folder)):
            raise UsageError(f"cannot map {given}: {folder} is not a folder")
        checked[name] = os.path.abspath(folder)
    return checked


class Locator:
    """`servers` are the names of the recorded programs, which may be installed here too."""

    def __init__(
        self,
        maps: Mapping[str, str],
        env: Mapping[str, str],
        root: str,
        servers: Iterable[str],
        tell: Callable[[str], None],
    ) -> None:
        self._maps, self._env, self._root, self._tell = maps, env, Path(root), tell
        self._programs = [*_BEFORE_SERVERS, *servers, *_AFTER_SERVERS]
        self._folders: dict[str, list[Path]] = {}
        self._told: set[str] = set()

    def locate(self, name: str, below: str, is_needed: bool) -> str | None:
        """The first folder of that kind that has the path; failing that, that has its package."""
        if name in self._maps or name not in LIBRARIES:
            return self._maps.get(name)
        if name not in self._folders:
            patterns = LIBRARIES[name].globs
            found = (
                sorted(p.glob(glob), reverse=True) for p in self._prefixes for glob in patterns
            )
            self._folders[name] = list(dict.fromkeys(each for some in found for each in some))
        for wanted in below, below.partition("/")[0]:
            for folder in self._folders[name]:
                if os.path.exists(f"{folder}/{wanted}"):
                    return str(folder)
        if is_needed and name not in self._told:
            self._told.add(name)
            self._tell(f"{EXTERNAL}/{name}/{below} is not on this machine; see --map {name}=FOLDER")
        return None

    @cached_property
    def _prefixes(self) -> list[Path]:
        """Where things are installed, the likeliest first."""
        named = (Path(self._env[name]) for name in (*_VARIABLES, "HOME") if self._env.get(name))
        last = map(Path, (sys.prefix, sys.base_prefix, "/usr/local", "/usr", "/"))
        prefixes = [self._root, *self._around_programs(), *named, *self._root.parents, *last]
        return list(dict.fromkeys(prefixes))

    def _around_programs(self) -> Iterator[Path]:
        search = self._env.get("PATH", "").split(os.pathsep)
        for name in self._programs:
            for program in (Path(folder, name) for folder in search if os.path.isabs(folder)):
                if os.path.isfile(program):
                    yield program.parent.parent
                    yield from program.resolve().parents[1:-1]
