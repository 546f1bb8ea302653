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


OPERATIONS = {
    "goToDefinition": Operation("position", "textDocument/definition", "definitionProvider", True),
    "findReferences": Operation(
        "position", "textDocument/references", "referencesProvider", True, True
    ),
    "goToImplementation": Operation(
        "position", "textDocument/implementation", "implementationProvider", True, True
    ),
    "hover": Operation("position", "textDocument/hover", "hoverProvider"),
    "prepareCallHierarchy": Operation(
        "position", "textDocument/prepareCallHierarchy", "callHierarchyProvider"
    ),
    "incomingCalls": Operation(
        "position", "callHierarchy/incomingCalls", "callHierarchyProvider", spans_projects=True
    ),
    "outgoingCalls": Operation("position", "callHierarchy/outgoingCalls", "callHierarchyProvider"),
    "documentSymbol": Operation("file", "textDocument/documentSymbol", "documentSymbolProvider"),
    "workspaceSymbol": Operation("query", "workspace/symbol", "workspaceSymbolProvider"),
    "codeAction": Operation("file", "textDocument/codeAction", "codeActionProvider"),
    "diagnostics": Operation("nothing"),
}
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
