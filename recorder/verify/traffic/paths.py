"""The cassette's paths, and those that the live server knows the same files by."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from itertools import zip_longest
from posixpath import basename
from typing import Any

from ....replay.cassette.path_masking import PathMasker
from ....replay.cassette.placeholders import PLACEHOLDER, is_masked_form
from ....replay.model.events import Json
from ....replay.protocol import sync
from ....replay.protocol.libraries import (
    EXTERNAL,
    LIBRARIES,
    in_named_root,
    without_outside_folders,
)
from ....replay.protocol.uris import is_inside, to_path, to_uri
from ....replay.testing.locator import Locator
from ....replay.testing.paths import PathNames, Relocation
from ...workspace.sources import read_if_possible
from .changes import FieldChange
from .script import Script

_SOURCE_FIELDS = ("text", "newText")
_LINK = re.compile(r"(?<=\]\()file:/[^\s)]+")
_NAMED_ROOTS = tuple(f"{EXTERNAL}/{name}" for name in (*LIBRARIES, "folder-"))
# The version at the end of a folder's name, or a folder that is named after a commit.
_VERSION = re.compile(r"(?:(?:@v?|-)\d+\.[^/]*|/[0-9a-f]{40})(?=/)")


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
        initialize = self.as_live(script.initialize.message) if script.initialize else {}
        self._masker.learn_workspace_folders(sync.other_folders(initialize))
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
        files = _outside_files(live, self.root)
        for path in _outside_files(recorded, self._recorded_root):
            if found := next((each for each in files if _may_be(path, each)), None):
                self._outside[path] = files.pop(found)

    def namesakes(self, recorded: Any, live: Any) -> Iterator[FieldChange]:
        """The outside files that two otherwise equal answers name alike, but that are not one."""
        then = _outside_files(recorded, self._recorded_root)
        now = [
            path
            for path, uri in _outside_files(live, self.root).items()
            if not is_inside(to_path(self._recorded_root, self._recorded_text(uri)))
        ]
        gone = [old for old in then if not any(_may_be(old, new) for new in now)]
        come = [new for new in now if not any(_may_be(old, new) for old in then)]
        for old, new in zip_longest(*(sorted(each, key=basename) for each in (gone, come))):
            yield FieldChange(
                "a file outside the workspace", old, new and (in_named_root(new) or new)
            )

    def recorded_path(self, uri: str) -> str:
        """The cassette's path for a live URI."""
        path = to_path(self.root, uri)
        return self._sent_as.get(path) or to_path(self._recorded_root, self._recorded_text(uri))

    def spell_recorded(self, text: str) -> str:
        """A text as it is compared. The folders of outside files are left to `namesakes`."""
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


def _outside_files(answer: Any, root: str) -> dict[str, str]:
    """The URI of each file outside the workspace that an answer names or links to, by its path."""
    uris: list[str] = []

    def note(text: str) -> str:
        uris.extend([text] if text.startswith("file:/") else _LINK.findall(text))
        return text

    _mapped(answer, note)
    return {path: uri for uri in uris if not is_inside(path := to_path(root, uri.split("#")[0]))}


def _may_be(recorded: str, live: str) -> bool:
    """Whether a cassette's path can stand for a file on this machine, in any version of a library.

    Below one named root the whole path counts. In another kind of installation, as in a server's
    own checkout, the file's folder does. Of a numbered folder, a cassette keeps only the name.
    """
    then, now = (
        _VERSION.sub("", path).split("/") for path in (recorded, in_named_root(live) or live)
    )
    root, below = then[:3], then[3:]
    if root == now[:3]:
        return is_masked_form("/".join(then), "/".join(now))
    kept = min(len(below), 2) if recorded.startswith(_NAMED_ROOTS) else 1
    return is_masked_form("/".join(then[-kept:]), "/".join(now[-kept:]))
