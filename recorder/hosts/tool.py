"""`lsp` and `lsp_edit` as a model sees them, and their arguments as the daemon takes them."""

import os
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from ...replay.errors import UsageError
from ...replay.model.events import QUERY_ARGUMENTS
from ...replay.model.operations import EDITS, OPERATIONS, canonical
from ..client.places import Places
from ..servers.config import Config
from . import vocabulary

_LSP = """\
Ask the project's language server. Use it rather than text search when you need what a name means \
and not where its letters occur: its definition, type, callers or uses, each with its line of \
source. It follows imports and aliases, and skips comments and namesakes. Use text search for \
strings, comments and config. It never changes a file.
- goToDefinition, goToTypeDefinition, findReferences, goToImplementation, hover, \
prepareCallHierarchy, incomingCalls, outgoingCalls, supertypes, subtypes: give file_path, line and \
symbol. A symbol that is defined once needs no line, and no file.
- documentSymbol: the outline of file_path.
- workspaceSymbol: find a definition by name, with query.
- codeAction: quick fixes for file_path, or for a line of it.
- rename, moveFile: preview what lsp_edit would change.
- diagnostics: current errors and warnings of file_path; without it, all that are outstanding."""
_LSP_EDIT = """\
Change code through the language server, in the whole repository. Use it rather than sed or many \
edits: it leaves namesakes alone, writes all files or none, and answers with any errors that \
follow. It takes the arguments of lsp, which previews each edit.
- rename: a symbol, or a position, and new_name.
- moveFile: move the file or folder file_path to the path new_name, and update imports.
- codeAction: apply the quick fix of file_path whose title is query, such as a missing import."""

# By the names that the model uses.
ARGUMENTS = {"file_path" if name == "path" else name: name for name in QUERY_ARGUMENTS}


@dataclass(frozen=True)
class Tool:
    """A tool to list to the model. `input_schema` is a JSON Schema."""

    name: str
    description: str
    input_schema: dict[str, Any]


def _schema(operations: Iterable[str], keys: Collection[str]) -> dict[str, Any]:
    """A tool's JSON Schema, which gives only these `keys` for each argument."""
    properties = {}
    for name, field in ARGUMENTS.items():
        whole = (schema := msgspec.json.schema(QUERY_ARGUMENTS[field])).get("anyOf", [schema])[0]
        properties[name] = {key: value for key, value in whole.items() if key in keys}
    properties["operation"]["enum"] = list(operations)
    return {"type": "object", "properties": properties, "required": ["operation"]}


LSP = Tool(vocabulary.LSP, _LSP, _schema(OPERATIONS, ("type", "description")))
LSP_EDIT = Tool(vocabulary.LSP_EDIT, _LSP_EDIT, _schema(EDITS, ("type",)))
TOOLS = [LSP, LSP_EDIT]

_Given = msgspec.defstruct(
    "Given",
    [("operation", str), *((n, QUERY_ARGUMENTS[f], None) for n, f in list(ARGUMENTS.items())[1:])],
)


def is_available(places: Places) -> bool:
    """Whether the workspace has any language server, so that the tools are worth listing."""
    return bool(Config(places, os.environ).servers)


def request_for(name: str, offered: Iterable[Tool]) -> str:
    """The daemon's request for a call of the tool with this name."""
    if name not in (names := [each.name for each in offered]):
        raise UsageError(f"unknown tool {name!r}; use {' or '.join(names)}")
    return "apply" if name == LSP_EDIT.name else "query"


def query_fields(arguments: Mapping[str, Any], *folders: str) -> dict[str, Any]:
    """A call's arguments for the daemon. A relative path is in the first folder that has it."""
    if isinstance(arguments, Mapping):  # Some models fill each unused one with an empty string.
        arguments = {name: value for name, value in arguments.items() if value != ""}
    try:
        given = msgspec.structs.asdict(msgspec.convert(arguments, _Given, strict=False))
    except msgspec.ValidationError as error:
        raise UsageError(f"bad arguments: {error}") from None
    fields = {ARGUMENTS[name]: value for name, value in given.items() if value is not None}
    if any("\0" in fields.get(name, "") for name in ("path", "new_name")):
        raise UsageError("bad arguments: a path or a name cannot hold a null character")
    if "path" in fields:
        start = max(folders, key=lambda each: os.path.exists(os.path.join(each, fields["path"])))
        fields["path"] = os.path.join(start, fields["path"])
        if given["operation"] == "moveFile" and "new_name" in fields:
            fields["new_name"] = os.path.join(start, fields["new_name"])
    return {"arguments": fields | {"operation": canonical(given["operation"])}}
