"""The `lsp` tool as a model sees it, and its arguments as the daemon takes them."""

import os
from collections.abc import Mapping
from typing import Any

import msgspec

from ...replay.errors import UsageError
from ...replay.model.events import QUERY_ARGUMENTS
from ...replay.model.operations import OPERATIONS, canonical
from ..client.places import Places
from ..servers.config import Config

NAME = "lsp"
DESCRIPTION = """\
Ask the project's language server. Use it rather than text search when you need what a name means \
and not where its letters occur: its definition, type, callers, or every use before a rename or a \
change of signature. It follows imports and aliases, and skips comments and namesakes. Use text \
search for strings, comments and config. It never changes a file.
- goToDefinition, findReferences, goToImplementation, hover, prepareCallHierarchy, incomingCalls, \
outgoingCalls: file_path and a position. Give line and symbol; symbol alone will do if the file \
defines it once.
- documentSymbol: the outline of file_path.
- workspaceSymbol: find a definition by name, with query.
- codeAction: quick fixes for file_path, or for a position in it. Shown, not applied.
- diagnostics: current errors and warnings of file_path; without it, all that are outstanding."""

# By the names that the model uses.
ARGUMENTS = {"file_path" if name == "path" else name: name for name in QUERY_ARGUMENTS}
INPUT_SCHEMA: dict[str, Any] = {
    "type": "object",
    "properties": {
        name: (schema := msgspec.json.schema(QUERY_ARGUMENTS[field])).get("anyOf", [schema])[0]
        for name, field in ARGUMENTS.items()
    },
    "required": ["operation"],
}
INPUT_SCHEMA["properties"]["operation"]["enum"] = list(OPERATIONS)
_Given = msgspec.defstruct(
    "Given",
    [("operation", str), *((n, QUERY_ARGUMENTS[f], None) for n, f in list(ARGUMENTS.items())[1:])],
)


def is_available(places: Places) -> bool:
    return bool(Config(places, os.environ).servers)


def query_fields(arguments: Mapping[str, Any], *folders: str) -> dict[str, Any]:
    """The daemon's request for a call. A relative path is in the first folder that has it."""
    try:
        given = msgspec.structs.asdict(msgspec.convert(arguments, _Given, strict=False))
    except msgspec.ValidationError as error:
        raise UsageError(f"bad arguments: {error}") from None
    # Some models fill each unused argument with an empty string.
    fields = {ARGUMENTS[name]: value for name, value in given.items() if value not in ("", None)}
    if "path" in fields:
        paths = [os.path.join(folder, fields["path"]) for folder in folders]
        fields["path"] = max(paths, key=os.path.exists)
    return {"arguments": fields | {"operation": canonical(given["operation"])}}
