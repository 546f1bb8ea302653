"""The `lsp` tool as a model sees it, and its arguments as the daemon takes them."""

import os
from collections.abc import Mapping
from typing import Any

import msgspec

from lsptape.recorder.client.places import Places
from lsptape.recorder.servers.config import Config
from lsptape.replay.errors import UsageError
from lsptape.replay.model.operations import OPERATIONS, canonical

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

INPUT_SCHEMA: dict[str, Any] = {
    "type": "object",
    "properties": {
        "operation": {"type": "string", "enum": list(OPERATIONS)},
        "file_path": {"type": "string", "description": "Absolute, or relative to the workspace."},
        "line": {"type": "integer", "description": "From 1."},
        "character": {"type": "integer", "description": "From 1. Prefer symbol."},
        "symbol": {"type": "string", "description": "The name at the position."},
        "query": {"type": "string", "description": "For workspaceSymbol: a name, or part of one."},
    },
    "required": ["operation"],
}


class _Arguments(msgspec.Struct):
    operation: str
    file_path: str | None = None
    line: int | None = None
    character: int | None = None
    symbol: str | None = None
    query: str | None = None


def is_available(places: Places) -> bool:
    return bool(Config(places, os.environ).servers)


def query_fields(arguments: Mapping[str, Any], *folders: str) -> dict[str, Any]:
    """A relative path starts from the first of `folders` that has it."""
    try:
        given = msgspec.convert(arguments, _Arguments, strict=False)
    except msgspec.ValidationError as error:
        raise UsageError(f"bad arguments: {error}") from None
    # Some models fill each unused argument with an empty string.
    paths = [os.path.join(folder, given.file_path) for folder in folders if given.file_path]
    return {
        "operation": canonical(given.operation),
        "path": max(paths, key=os.path.exists, default=None),
        "line": given.line,
        "character": given.character,
        "symbol": given.symbol or None,
        "query": given.query or None,
    }
