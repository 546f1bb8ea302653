"""A recorded server's message, as one live client must get it."""

import re
from typing import Any

from ..model.events import Json
from ..protocol import sync
from ..protocol.uris import FILE_SCHEME, document_uri, to_absolute
from .exchanges import ClientState
from .locator import Locator
from .paths import Relocation
from .recording import Recording

# The client hands these back as they are, so only the machine's folders change in them.
_OPAQUE = {"data", "arguments", "resultId"}
_NEWLINE = re.compile(r"\r?\n")


class Translator:
    """Gives messages the client's paths as it spells them, its versions and its line endings."""

    def __init__(self, client: ClientState, initialize: Json, locator: Locator) -> None:
        self._client = client
        self._locator = locator
        self._relocations: dict[Recording, Relocation] = {}
        self._uris: dict[str, str] = {}
        self._folders = {
            to_absolute(uri): re.sub(FILE_SCHEME, "", uri, count=1).rstrip("/")
            for uri in sync.folder_uris(initialize)
        }

    def learn(self, message: Json) -> None:
        if uri := document_uri(message):
            self._uris[self._client.paths.of(uri)] = uri

    def translate(self, recording: Recording, message: Json) -> Json:
        if recording not in self._relocations:
            self._relocations[recording] = Relocation(
                recording.workspace,
                recording.paths,
                self._client.paths,
                self._locator.locate,
                self._folders,
            )
        translated: Json = self._value(recording, message, False)
        return translated

    def _value(self, recording: Recording, value: Any, is_opaque: bool) -> Any:
        if isinstance(value, str):
            if value in recording.spellings and (own := self._uris.get(recording.spellings[value])):
                return own
            return self._relocations[recording].apply(value)
        if isinstance(value, list):
            return [self._value(recording, item, is_opaque) for item in value]
        if not isinstance(value, dict):
            return value
        moved = {
            self._value(recording, key, is_opaque): item
            if key == "newText"
            else self._value(recording, item, is_opaque or key in _OPAQUE)
            for key, item in value.items()
        }
        match value:
            case {"uri": str(uri), "version": int()} if not is_opaque:
                if buffer := self._client.buffers.get(recording.paths.of(uri)):
                    moved["version"] = buffer.version
        return moved


def with_line_endings(value: Any, newline: str) -> Any:
    """A message with the text of its edits in these line endings."""
    if isinstance(value, list):
        return [with_line_endings(item, newline) for item in value]
    if not isinstance(value, dict):
        return value
    changed = {k: v if k in _OPAQUE else with_line_endings(v, newline) for k, v in value.items()}
    if isinstance(text := value.get("newText"), str):
        changed["newText"] = _NEWLINE.sub(newline, text)
    return changed
