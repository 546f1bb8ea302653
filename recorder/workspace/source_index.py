"""Each language's files: its sources, which of them import which, and its files of settings."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Collection, Iterable
from typing import NamedTuple

from ...replay.model.file_names import named_like_a_secret
from . import bases
from .file_types import FileTypes, file_type
from .imports import ImportIndex, ImportStyle
from .tree import Tree

# Bounds on what is read ahead to find importers, for each language.
MAX_INDEXED_FILES = 20_000
MAX_INDEXED_BYTES = 64 * 1024 * 1024


class Sources(NamedTuple):
    """A language's files: its sources, those that configure it, and those that they can import."""

    types: FileTypes
    config_files: re.Pattern[str]
    style: ImportStyle
    imported: tuple[str, ...]
    extends: Callable[[str], Iterable[str]] | None = None

    def covers(self, path: str) -> bool:
        return self.types.covers(path)

    def configures(self, path: str) -> bool:
        is_base = self.extends and self.extends in bases.extended_by(self.types.root, path)
        return bool(is_base or self.config_files.fullmatch(path, path.rfind("/") + 1))

    def concerns(self, path: str) -> bool:
        return self.covers(path) or self.configures(path)


class _Language(NamedTuple):
    imports: ImportIndex
    loaded: asyncio.Task[None]


class SourceIndex:
    """A language is read when it is first asked about, and its `Disk` keeps it current."""

    def __init__(
        self,
        tree: Tree,
        scanned: asyncio.Future[None],
        read: Callable[[str], str | None],
        on_loaded: Callable[[], Awaitable[None]],
    ) -> None:
        self._tree = tree
        self._scanned = scanned
        self._read = read
        self._on_loaded = on_loaded
        self._languages: dict[Sources, _Language] = {}
        self._settings: dict[Sources, set[str]] = {}
        # The tree's files as they last were, and the types among them.
        self._typed: tuple[object, set[str]] = None, set()

    @property
    def has_languages(self) -> bool:
        return bool(self._languages)

    def files(self, sources: Sources) -> list[str]:
        """The language's source files that git does not ignore."""
        return [p for p in self._tree.files if sources.covers(p) and not named_like_a_secret(p)]

    def settings(self, sources: Sources) -> Collection[str]:
        """The language's files of settings that have been read so far."""
        return self._settings.get(sources, ())

    async def read_settings(self, sources: Sources) -> None:
        """Reads the language's files of settings, and those that they extend."""
        await asyncio.shield(self._scanned)
        if sources not in self._settings:
            self._settings[sources] = set()
            for path in list(filter(sources.configures, self._tree.files)):
                self._note_settings(sources, path)

    def start_loading(self, sources: Sources) -> asyncio.Task[None]:
        """Reads a language's files ahead, so that an edit's old text and importers are known."""
        if sources not in self._languages:
            self._start(sources, ImportIndex(self._tree.root, sources.style))
        return self._languages[sources].loaded

    async def load(self, sources: Sources) -> ImportIndex:
        await asyncio.shield(self.start_loading(sources))
        return self._languages[sources].imports

    def reload(self) -> None:
        """Reads each language again, as the tree has files that no change told of."""
        self._settings = {}
        for sources, language in self._languages.items():
            self._start(sources, language.imports)

    def update(self, path: str, text: str | None) -> None:
        """Takes in a file's new text, or None if it is gone."""
        if text is None or path in self._tree.files:
            for sources, language in self._languages.items():
                if sources.covers(path):
                    language.imports.update(path, text)
        for sources in self._settings:
            if sources.configures(path):
                self._note_settings(sources, path)

    def forget(self, path: str) -> None:
        for language in self._languages.values():
            language.imports.update(path, None)

    def concerns(self, path: str) -> bool:
        """Whether the file is a source, or has settings, of a language that has been read."""
        languages = *self._languages, *self._settings
        return any(each.concerns(path) for each in languages) and not named_like_a_secret(path)

    def may_be_imported(self, path: str) -> bool:
        """Whether the file is a source that some import may name. Any thread may ask."""
        return not named_like_a_secret(path) and any(
            sources.covers(path)
            and not path.endswith(sources.style.bundles)
            and language.imports.leads_to(path)
            for sources, language in list(self._languages.items())
        )

    def close(self) -> None:
        for language in self._languages.values():
            language.loaded.cancel()

    def _start(self, sources: Sources, imports: ImportIndex) -> None:
        loading = asyncio.create_task(self._load(sources, imports))
        self._languages[sources] = _Language(imports, loading)

    async def _load(self, sources: Sources, imports: ImportIndex) -> None:
        await asyncio.shield(self._scanned)
        if not (self._may_have(sources.types) and (paths := self.files(sources))):
            return
        await self.read_settings(sources)
        room = MAX_INDEXED_BYTES
        for count, path in enumerate(paths):
            if room < 0 or count >= MAX_INDEXED_FILES:
                imports.is_whole = False
                break
            imports.update(path, text := self._read(path))
            room -= len(text or "")
            if count % 8 == 0:
                await asyncio.sleep(0)
        for path in self._tree.files:
            if room > 0 and path.endswith(sources.imported) and imports.direct_importers(path):
                room -= len(self._read(path) or "")
        await self._on_loaded()

    def _may_have(self, types: FileTypes) -> bool:
        """Most languages have no file here, and one pass over the files shows that for all."""
        if self._typed[0] is not (files := self._tree.files):
            self._typed = files, {file_type(self._tree.root, path) for path in files}
        return bool(types.names) or not self._typed[1].isdisjoint(types.extensions)

    def _note_settings(self, sources: Sources, path: str) -> None:
        root = self._tree.root
        self._settings[sources].add(path)
        extended = sources.extends(f"{root}/{path}") if sources.extends else ()
        for each in (path, *bases.note(root, sources.extends, extended)):
            if each in self._tree.files:
                self._read(each)
