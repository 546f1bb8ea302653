"""The cassette's paths, and those that the live server knows the same files by."""

import os
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from ....replay.cassette.path_masking import PathMasker
from ....replay.cassette.placeholders import PLACEHOLDER
from ....replay.model.events import Json
from ....replay.protocol import sync
from ....replay.protocol.libraries import without_outside_folders
from ....replay.protocol.uris import is_inside, to_path, to_uri
from ....replay.testing.locator import Locator
from ....replay.testing.paths import PathNames, Relocation
from ...workspace.sources import read_if_possible
from .script import Script

_SOURCE_FIELDS = ("text", "newText")


class Paths:
    """`root` is the copy of the `original` workspace, to which an installed package may lead."""

    def __init__(
        self, script: Script, root: str, original: str | None, maps: Mapping[str, str]
    ) -> None:
        self.root = root
        self._recorded_root = recorded = script.run.root
        self._original = original
        # A file that is not found shows in the answers about it.
        locator = Locator(maps, os.environ, original or root, [script.run.server], lambda _: None)
        self._relocation = Relocation(
            recorded, PathNames(recorded), PathNames(root), locator.locate, {}
        )
        # The live URI of each file outside the workspace that the server has led the client to.
        self._outside: dict[str, str] = {}
        # The cassette's path for each such file that has been named to the server.
        self._sent_as: dict[str, str] = {}
        self._masker = PathMasker(root, "", "")
        hello = self.as_live(script.hello.message) if script.hello else {}
        self._masker.learn_workspace_folders(sync.other_folders(hello))
        self.spell_live = lru_cache(4096)(self._spell_live)

    def as_live(self, value: Any) -> Any:
        return _mapped(value, self._live_text)

    def unmasked(self, message: Json) -> Json:
        """A live message. A masked library file that the server led to gets its true text."""
        match message:
            case {"params": {"textDocument": {"uri": uri, "text": str(text)} as document}}:
                if uri in self._outside.values() and PLACEHOLDER.search(text):
                    true = read_if_possible("/", to_path("/", uri)) or ""
                    document["text"] = true if len(true) == len(text) else text
        return message

    def as_recorded(self, value: Any) -> Any:
        return _mapped(value, self._recorded_text)

    def learn(self, recorded: Any, live: Any) -> None:
        """Pairs the files outside the workspace that two answers name."""
        named: dict[str, deque[str]] = defaultdict(deque)
        for uri in dict.fromkeys(_outside_uris(live, self.root)):
            named[self.spell_live(uri)].append(uri)
        for uri in dict.fromkeys(_outside_uris(recorded, self._recorded_root)):
            if uris := named[self.spell_recorded(uri)]:
                self._outside[to_path(self._recorded_root, uri)] = uris.popleft()

    def recorded_path(self, uri: str) -> str:
        """The cassette's path for a live URI."""
        path = to_path(self.root, uri)
        return self._sent_as.get(path) or to_path(self._recorded_root, self._recorded_text(uri))

    def spell_recorded(self, text: str) -> str:
        """A text as it is compared. Outside the workspace, only a file's name counts."""
        if text.startswith("file:/") and len(text.split()) == 1:
            text = to_uri("/", to_path("/", text))
        return without_outside_folders(text)

    def _spell_live(self, text: str) -> str:
        return self.spell_recorded(self._recorded_text(text))

    def _recorded_text(self, text: str) -> str:
        if self._original and text.startswith("file:/"):
            path = to_path(self._original, text)
            text = to_uri(self.root, path) if is_inside(path) else text
        return self._masker.in_text(text)

    def _live_text(self, text: str) -> str:
        if not text.startswith("file:/") or is_inside(path := to_path(self._recorded_root, text)):
            return self._relocation.apply(text)
        uri = self._outside.get(path) or self._relocation.apply(text)
        self._sent_as[to_path(self.root, uri)] = path
        return uri


def _mapped(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [_mapped(item, change) for item in value]
    if isinstance(value, dict):
        return {
            change(name): item if name in _SOURCE_FIELDS else _mapped(item, change)
            for name, item in value.items()
        }
    return value


def _outside_uris(value: Any, root: str) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _outside_uris(item, root)
    elif isinstance(value, str) and value.startswith("file:/"):
        yield from [] if is_inside(to_path(root, value)) else [value]
