"""Leaves out each checksum that, beside the masked text of its file, would confirm a guess."""

import posixpath
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from ..model import events
from ..model.events import ANY_TEXT, Entry, Seen
from ..protocol import sync
from ..protocol.libraries import folder_prefixes
from .masking import Masker


def without_telling_checksums(tape: Iterable[Entry], masker: Masker) -> Iterator[Entry]:
    """The tape with no checksum of a masked file, nor then of the whole project."""
    telling = _names_of_masked_files(tape, masker)
    for entry in tape:
        match event := entry.event:
            case events.ServerStarted() if telling:
                event = replace(event, project="")
            case events.Message() | events.Call() if event.checksums:
                hidden = {name: ANY_TEXT for name in telling if event.checksums.get(name)}
                event = replace(event, checksums=event.checksums | hidden)
        yield replace(entry, event=event)


def _names_of_masked_files(tape: Iterable[Entry], masker: Masker) -> set[str]:
    """A checksum names its file from the client's folders, which need not be the workspace."""
    root, prefixes, locations = "", dict[str, str](), set[str]()
    for entry in tape:
        match entry.event:
            case events.Started(root=root):
                prefixes = {root: ""}
            case events.Sent(method="initialize", message=message, checksums=dict()):
                own = sync.client_root(message) or root
                prefixes = folder_prefixes(own, sync.other_folders(message))
            case Seen(path=path, text=str(text)) if masker.hides_a_value(path, text):
                locations.add(posixpath.join(root, path))
    return {
        prefix + location.removeprefix(inside)
        for folder, prefix in prefixes.items()
        for location in locations
        if location.startswith(inside := posixpath.join(folder, ""))
    }
