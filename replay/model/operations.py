"""The operations of the `lsp` tool."""

from typing import Literal, NamedTuple

from ..errors import UsageError


class Operation(NamedTuple):
    needs: Literal["position", "file", "query", "nothing"]
    method: str = ""
    capability: str = ""
    drops_ignored: bool = False
    # Its answer may lie in projects that depend on the file's own.
    spans_projects: bool = False
    # The request that gives the items which `method` is then asked about.
    prepare: str = ""
    # `lsp_edit` can apply its answer.
    edits: bool = False


_CALLS = "textDocument/prepareCallHierarchy"
_TYPES = "textDocument/prepareTypeHierarchy"

OPERATIONS = {
    "goToDefinition": Operation("position", "textDocument/definition", "definitionProvider", True),
    "goToTypeDefinition": Operation(
        "position", "textDocument/typeDefinition", "typeDefinitionProvider", True
    ),
    "findReferences": Operation(
        "position", "textDocument/references", "referencesProvider", True, True
    ),
    "goToImplementation": Operation(
        "position", "textDocument/implementation", "implementationProvider", True, True
    ),
    "hover": Operation("position", "textDocument/hover", "hoverProvider"),
    "prepareCallHierarchy": Operation("position", _CALLS, "callHierarchyProvider"),
    "incomingCalls": Operation(
        "position", "callHierarchy/incomingCalls", "callHierarchyProvider", False, True, _CALLS
    ),
    "outgoingCalls": Operation(
        "position", "callHierarchy/outgoingCalls", "callHierarchyProvider", prepare=_CALLS
    ),
    "supertypes": Operation(
        "position", "typeHierarchy/supertypes", "typeHierarchyProvider", prepare=_TYPES
    ),
    "subtypes": Operation(
        "position", "typeHierarchy/subtypes", "typeHierarchyProvider", False, True, _TYPES
    ),
    "documentSymbol": Operation("file", "textDocument/documentSymbol", "documentSymbolProvider"),
    "workspaceSymbol": Operation("query", "workspace/symbol", "workspaceSymbolProvider"),
    "codeAction": Operation("file", "textDocument/codeAction", "codeActionProvider", edits=True),
    "rename": Operation("position", "textDocument/rename", "renameProvider", edits=True),
    "moveFile": Operation("file", "workspace/willRenameFiles", "willRenameProvider", edits=True),
    "diagnostics": Operation("nothing"),
}
EDITS = [name for name, operation in OPERATIONS.items() if operation.edits]
ALIASES = {
    "definition": "goToDefinition",
    "references": "findReferences",
    "symbols": "documentSymbol",
}


def canonical(operation: str) -> str:
    name = ALIASES.get(operation, operation)
    if name not in OPERATIONS:
        raise UsageError(f"unknown operation {operation!r}; use one of {', '.join(OPERATIONS)}")
    return name
