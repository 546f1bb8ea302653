"""A copy of the workspace in which some files have other texts, and which links to all it can."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ...replay.model.paths import holds
from .sources import MAX_FILE_BYTES
from .tree import Kind

MAX_BYTES = 512 * 1024 * 1024

# What stands at a path: the hash of a file's bytes, the target of a link, or None for a folder.
_Content = int | str | None


class TooLarge(Exception):
    pass


@dataclass
class Copy:
    """The copy of a path is `base` followed by that path.

    It has those folders of the workspace that it `enters`, and those files that it `copies`. It
    links to the rest, and to what lies beside the workspace, where a project's `../` may lead.
    """

    workspace: str
    base: str
    enters: Callable[[str], bool]
    copies: Callable[[str], bool]

    def update(self, texts: Mapping[str, str | None]) -> dict[str, Kind]:
        """Makes it the workspace with these texts, None for no file. Returns the files changed."""
        self._room = MAX_BYTES
        root, given = Path(self.workspace), dict[str, bytes]()
        beside = _entries(str(root.parent)) if len(root.parents) > 1 else []
        wanted: dict[str, _Content] = {
            e.path: e.path for e in beside if not holds(e.path, self.base)
        }
        wanted |= dict.fromkeys(map(str, (root, *root.parents[:-1])))
        # A link on the way to a text becomes a folder, or the text would be written behind it.
        self._on_the_way = {str(folder) for name in texts for folder in Path(name).parents}
        wanted.update(self._wanted(self.workspace))
        for name, text in texts.items():
            wanted.pop(path := f"{self.workspace}/{name}", None)
            if text is not None:
                given[path] = text.encode()
                wanted |= dict.fromkeys(map(str, Path(path).parents[:-1]))
                wanted[path] = hash(given[path])

        os.makedirs(self.base, exist_ok=True)
        present = dict(self._present(""))
        stale, due = dict(present.items() - wanted.items()), dict(wanted.items() - present.items())
        for path in sorted(stale, reverse=True):
            (shutil.rmtree if stale[path] is None else os.unlink)(self.base + path)
        for path in sorted(due):
            self._put(path, due[path], given.get(path))

        gone, come = ({p for p, c in each.items() if isinstance(c, int)} for each in (stale, due))
        kinds = dict.fromkeys(gone, Kind.DELETED) | dict.fromkeys(come, Kind.CREATED)
        kinds |= dict.fromkeys(gone & come, Kind.CHANGED)
        return {os.path.relpath(path, self.workspace): kind for path, kind in kinds.items()}

    def _wanted(self, folder: str) -> Iterator[tuple[str, _Content]]:
        for entry in _entries(folder):
            path, name = entry.path, entry.path.removeprefix(f"{self.workspace}/")
            if holds(path, self.base) or entry.name == ".git":
                continue  # Whatever ran git in the copy would write to the original.
            is_entered = entry.is_dir(follow_symlinks=False) and self.enters(name)
            if is_entered or (name in self._on_the_way and entry.is_dir()):
                yield path, None
                yield from self._wanted(path)
            elif entry.is_file(follow_symlinks=False) and self.copies(name):
                with suppress(OSError):
                    yield path, path if entry.stat().st_size > MAX_FILE_BYTES else self._hash(path)
            elif entry.is_symlink() and holds(self.workspace, target := os.path.realpath(path)):
                yield path, self.base + target
            else:
                yield path, path

    def _hash(self, path: str) -> int:
        self._room -= len(data := Path(path).read_bytes())
        if self._room < 0:
            raise TooLarge(f"its files take over {MAX_BYTES >> 20} MiB")
        return hash(data)

    def _present(self, folder: str) -> Iterator[tuple[str, _Content]]:
        for entry in _entries(self.base + folder):
            path = f"{folder}/{entry.name}"
            if entry.is_symlink():
                yield path, os.readlink(entry.path)
            elif entry.is_dir():
                yield path, None
                yield from self._present(path)
            else:
                yield path, hash(Path(entry.path).read_bytes())

    def _put(self, path: str, content: _Content, given: bytes | None) -> None:
        if content is None:
            os.mkdir(self.base + path)
        elif isinstance(content, str):
            os.symlink(content, self.base + path)
        elif given is None:
            shutil.copy(path, self.base + path)
        else:
            Path(self.base + path).write_bytes(given)


def _entries(folder: str) -> list[os.DirEntry[str]]:
    with suppress(OSError):
        return list(os.scandir(folder))
    return []
