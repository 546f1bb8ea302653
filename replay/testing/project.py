"""A client's project on disk, without its caches, build output and private files."""

import os
import time
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache
from itertools import islice
from typing import NamedTuple

from ..model.events import ABSENT, Checksums
from ..model.file_names import named_like_a_secret
from ..model.paths import holds, upwards
from ..protocol.uris import relative
from . import ignore_rules
from .ignore_rules import IGNORE_FILE, Excludes, Rule, is_ignored, no_excludes, parse_rules
from .matching import read_plain_text
from .paths import PathNames
from .settings_files import relevant_part

MAX_FILES = 50_000
# A test's own project is small, and a large one is the same for every start.
_TELLING_FILES, _TELLING_BYTES = 200, 64 * 1024
# A second write within a tick of the clock would leave the same times.
_TICK_SECONDS = 0.05

_NEVER_SOURCES = {"__pycache__", "node_modules", "site-packages"}
_MARKS_OF_OUTPUT = {"CACHEDIR.TAG", "CMakeCache.txt", "conda-meta", "pyvenv.cfg"}
# Deeper in a project, a folder with such a name may hold sources.
_OUTPUT_AT_THE_TOP = "/build\n/cassettes\n/coverage\n/dist\n/out\n/target\n"


class _File(NamedTuple):
    signature: object
    text: str
    checksum: str


_NO_FILE = _File(None, "", ABSENT)


class ProjectFiles:
    """The workspace folders. Each file is read once between two calls of `expire`.

    `excludes` differ between machines, so they leave out no file that is `known` to a recording.
    """

    def __init__(
        self, paths: PathNames, excludes: Excludes = no_excludes, known: Collection[str] = ()
    ) -> None:
        self._paths, self._excludes, self._known = paths, excludes, known
        self._first_rules = cache(self._read_excludes)
        # How many files it had when they were last listed.
        self.size = 0
        self._files: Mapping[str, str] | None = None
        self._earlier: dict[str, _File] = {}
        self._current: dict[str, _File] = {}
        # By location, those of the folders and files that were read since the last `expire`.
        self._signatures: dict[str, object] = {}

    def expire(self) -> None:
        self._earlier |= self._current
        self._files, self._current, self._signatures = None, {}, {}

    def may_have_changed(self) -> bool:
        """Whether anything that was read since the last `expire` may differ on disk now."""
        return any(not old or old != _signature(at) for at, old in self._signatures.items())

    @property
    def files(self) -> Mapping[str, str]:
        """The location of each file, by its name in a cassette. Empty past `MAX_FILES`."""
        if self._files is None and not self.is_too_large:
            self._files = dict(islice(self._listing(), MAX_FILES + 1))
            self.size = len(self._files)
        return {} if self.is_too_large else self._files or {}

    @property
    def is_too_large(self) -> bool:
        return self.size > MAX_FILES

    def text(self, name: str) -> str:
        return self._file(name).text

    def checksums(self, names: Iterable[str]) -> Checksums:
        """These files' checksums, which are the same in any folder and with any line endings."""
        return {name: self._file(name).checksum for name in sorted(names)}

    def overall_checksum(self) -> str:
        """A checksum of its first files of any kind, to tell apart starts that ask the same."""
        first = islice(self._listing(), _TELLING_FILES)
        texts = (f"{name}\0{read_plain_text(at, _TELLING_BYTES)}" for name, at in first)
        return _checksum("\0".join(texts))

    def _file(self, name: str) -> _File:
        if name not in self._current:
            self._current[name] = self._read(name)
        return self._current[name]

    def _read(self, name: str) -> _File:
        if name not in self.files:
            return _NO_FILE
        signature = self._note(self.files[name])
        if signature and (earlier := self._earlier.get(name)) and earlier.signature == signature:
            return earlier
        text = read_plain_text(self.files[name])
        if text is None or (part := relevant_part(name, text)) is None:
            return _NO_FILE
        # A root as short as `/app` is more often a piece of an import or a route.
        if self._paths.root.count("/") > 1:
            part = self._paths.in_text(part)
        return _File(signature, text, _checksum(part))

    def _note(self, location: str) -> object:
        """The signature of a file or folder that is about to be read."""
        self._signatures.setdefault(location, signature := _signature(location))
        return signature

    def _listing(self) -> Iterator[tuple[str, str]]:
        """The name and the location of each file."""
        for top, prefix in self._paths.prefixes.items():
            for folder in upwards(top):
                self._note(f"{folder}/{IGNORE_FILE}")
            rules = ignore_rules.rules_above(top, self._first_rules)
            rules = rules + parse_rules(top, _OUTPUT_AT_THE_TOP)
            for location in self._walk(top, rules, {top, os.path.realpath(top)}):
                yield prefix + relative(top, location), location

    def _read_excludes(self, repository: str) -> list[Rule]:
        known = (
            os.path.join(top, name.removeprefix(prefix))
            for top, prefix in self._paths.prefixes.items()
            for name in self._known
        )
        return [*parse_rules(repository, self._excludes(repository)), ignore_rules.sparing(known)]

    def _walk(self, folder: str, rules: list[Rule], entered: set[str]) -> Iterator[str]:
        """The files below a folder. `entered` has the places that no link may lead to again."""
        self._note(folder)
        try:
            with os.scandir(folder) as listing:
                entries = {entry.name: entry for entry in listing if entry.name.isprintable()}
        except OSError:
            return
        if folder not in entered and not _MARKS_OF_OUTPUT.isdisjoint(entries):
            return
        if ".git" in entries and folder not in self._paths.prefixes:
            rules = rules + self._first_rules(folder)
        if IGNORE_FILE in entries:
            self._note(f"{folder}/{IGNORE_FILE}")
            rules = rules + ignore_rules.rules_in(folder)
        for name, entry in sorted(entries.items()):
            if entry.is_symlink():
                self._note(entry.path)
            is_folder = os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()
            if is_ignored(entry.path, is_folder, rules):
                continue
            if not is_folder:
                if name != ".git" and not named_like_a_secret(name):
                    yield entry.path
            elif name[0] != "." and name not in _NEVER_SOURCES:
                if entry.is_symlink():
                    target = os.path.realpath(entry)
                    if any(holds(target, place) for place in entered):
                        continue
                    entered.add(target)
                yield from self._walk(entry.path, rules, entered)


def _signature(location: str) -> object:
    """Differs after any write. None while the last one is too recent for that to hold."""
    try:
        status = os.stat(location)
    except OSError:
        return "absent"
    is_settled = time.time() > status.st_ctime + _TICK_SECONDS
    return (status.st_ino, status.st_size, status.st_ctime_ns) if is_settled else None


def _checksum(text: str) -> str:
    return f"{zlib.crc32(text.encode()):08x}"
