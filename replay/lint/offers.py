"""Each side uses only what the other has offered, at `initialize` or by a registration."""

from collections.abc import Iterator
from typing import Any

from ..model.events import Json
from ..protocol import sync
from .findings import Finding, Level, Message, quoted

_FULL_TEXT = 1
_FILE_OPERATIONS = [f"{w}{how}" for w in ("will", "did") for how in ("Create", "Rename", "Delete")]
_PLAIN_FEATURES = [
    "codeAction", "codeLens", "completion", "declaration", "definition", "diagnostic",
    "documentHighlight", "documentLink", "documentSymbol", "foldingRange", "hover",
    "implementation", "inlayHint", "inlineCompletion", "inlineValue", "linkedEditingRange",
    "moniker", "references", "rename", "selectionRange", "signatureHelp", "typeDefinition",
]  # fmt: skip

# For each method that can be registered: the server's capability, and the client's, below which
# `dynamicRegistration` stands.
_FEATURES: dict[str, tuple[str, str]] = {
    **{f"textDocument/{n}": (f"{n}Provider", f"textDocument.{n}") for n in _PLAIN_FEATURES},
    **{
        f"textDocument/{method}": (server, f"textDocument.{client}")
        for method, server, client in [
            ("documentColor", "colorProvider", "colorProvider"),
            ("formatting", "documentFormattingProvider", "formatting"),
            ("onTypeFormatting", "documentOnTypeFormattingProvider", "onTypeFormatting"),
            ("rangeFormatting", "documentRangeFormattingProvider", "rangeFormatting"),
            ("prepareCallHierarchy", "callHierarchyProvider", "callHierarchy"),
            ("prepareTypeHierarchy", "typeHierarchyProvider", "typeHierarchy"),
            ("semanticTokens", "semanticTokensProvider", "semanticTokens"),
            ("didOpen", "textDocumentSync.openClose", "synchronization"),
            ("didClose", "textDocumentSync.openClose", "synchronization"),
            ("didChange", "textDocumentSync.change", "synchronization"),
            ("didSave", "textDocumentSync.save", "synchronization"),
            ("willSave", "textDocumentSync.willSave", "synchronization"),
            ("willSaveWaitUntil", "textDocumentSync.willSaveWaitUntil", "synchronization"),
        ]
    },
    **{
        f"workspace/{name}Files": (f"workspace.fileOperations.{name}", "workspace.fileOperations")
        for name in _FILE_OPERATIONS
    },
    "workspace/executeCommand": ("executeCommandProvider", "workspace.executeCommand"),
    "workspace/symbol": ("workspaceSymbolProvider", "workspace.symbol"),
    # A client may send these unasked.
    "workspace/didChangeConfiguration": ("", "workspace.didChangeConfiguration"),
    "workspace/didChangeWatchedFiles": ("", "workspace.didChangeWatchedFiles"),
}
# The methods that come with another one, and the option of that one which they need.
_PARTS = {
    "callHierarchy/incomingCalls": ("textDocument/prepareCallHierarchy", ""),
    "callHierarchy/outgoingCalls": ("textDocument/prepareCallHierarchy", ""),
    "codeAction/resolve": ("textDocument/codeAction", "resolveProvider"),
    "codeLens/resolve": ("textDocument/codeLens", "resolveProvider"),
    "completionItem/resolve": ("textDocument/completion", "resolveProvider"),
    "documentLink/resolve": ("textDocument/documentLink", "resolveProvider"),
    "inlayHint/resolve": ("textDocument/inlayHint", "resolveProvider"),
    "textDocument/colorPresentation": ("textDocument/documentColor", ""),
    "textDocument/prepareRename": ("textDocument/rename", "prepareProvider"),
    "textDocument/rangesFormatting": ("textDocument/rangeFormatting", "rangesSupport"),
    "textDocument/semanticTokens/full": ("textDocument/semanticTokens", "full"),
    "textDocument/semanticTokens/full/delta": ("textDocument/semanticTokens", "full.delta"),
    "textDocument/semanticTokens/range": ("textDocument/semanticTokens", "range"),
    "typeHierarchy/subtypes": ("textDocument/prepareTypeHierarchy", ""),
    "typeHierarchy/supertypes": ("textDocument/prepareTypeHierarchy", ""),
    "workspace/diagnostic": ("textDocument/diagnostic", "workspaceDiagnostics"),
    "workspaceSymbol/resolve": ("workspace/symbol", "resolveProvider"),
}
# The client's capability that each request of a server needs.
_CLIENT_FEATURES = {
    "window/showDocument": "window.showDocument.support",
    "window/workDoneProgress/create": "window.workDoneProgress",
    "workspace/applyEdit": "workspace.applyEdit",
    "workspace/configuration": "workspace.configuration",
    "workspace/diagnostic/refresh": "workspace.diagnostics.refreshSupport",
    "workspace/workspaceFolders": "workspace.workspaceFolders",
    **{
        f"workspace/{name}/refresh": f"workspace.{name}.refreshSupport"
        for name in ("codeLens", "foldingRange", "inlayHint", "inlineValue", "semanticTokens")
    },
}


class Offers:
    """Unless it sees the `whole` conversation, whatever may be registered may have been."""

    def __init__(self, whole: bool) -> None:
        self._whole = whole
        self._client: Any = None
        self._server: Any = None
        # The method and options of each registration, by its id.
        self._registered: dict[str, tuple[str, Any]] = {}

    def check(self, message: Message) -> Iterator[Finding]:
        if message.is_reply:
            problems = self._on_reply(message)
        elif message.side == "client":
            problems = self._on_client(message)
        else:
            problems = self._on_server(message)
        return (message.finding(level, "offer", text) for level, text in problems)

    def _on_reply(self, message: Message) -> Iterator[tuple[Level, str]]:
        match (
            message.method,
            message.body.get("result"),
            message.request and message.request.params,
        ):
            case "initialize", {"capabilities": dict(capabilities)}, _:
                self._server = _spelled_out(capabilities)
                encoding = capabilities.get("positionEncoding") or "utf-16"
                offered = _at(self._client, "general.positionEncodings")
                if encoding not in ["utf-16", *(offered if isinstance(offered, list) else [])]:
                    yield "fault", f"the client did not offer positions in {quoted(encoding)}"
            # Only its answer shows that the client knows.
            case "client/unregisterCapability", _, {"unregisterations": list(entries)}:
                for entry in entries:
                    self._registered.pop(str(_at(entry, "id")), None)

    def _on_client(self, message: Message) -> Iterator[tuple[Level, str]]:
        if message.method == "initialize":
            self._client = _at(message.params, "capabilities")
        method, option = _PARTS.get(message.method, (message.method, ""))
        capability = _FEATURES.get(method, ("", ""))[0]
        if not capability or self._server is None:
            return
        if not self._whole and self._may_register(method):
            return
        registered = [options for name, options in self._registered.values() if name == method]
        static = _at(self._server, capability)
        if not any(_is_on(_at(options, option)) for options in (static, *registered)):
            lacking = ".".join(filter(None, (capability, option)))
            level: Level = "fault" if message.is_request else "note"
            yield level, f"the server did not offer it: {lacking} is not set"
        elif method == sync.CHANGE and static == _FULL_TEXT and not registered:
            changes = _at(message.params, "contentChanges")
            if isinstance(changes, list) and any(_at(change, "range") for change in changes):
                yield "fault", "it changes a range, but the server asked for whole texts"

    def _on_server(self, message: Message) -> Iterator[tuple[Level, str]]:
        if self._client is None:
            return
        needed = _CLIENT_FEATURES.get(message.method)
        if needed and not _at(self._client, needed):
            yield "fault", f"the client did not offer it: {needed} is not set"
        match message.method, message.params:
            case "client/registerCapability", {"registrations": list(entries)}:
                for entry in entries:
                    method, options = str(_at(entry, "method")), _at(entry, "registerOptions")
                    self._registered[str(_at(entry, "id"))] = method, options or {}
                    if method in _FEATURES and not self._may_register(method):
                        lacking = f"{_FEATURES[method][1]}.dynamicRegistration"
                        yield "fault", f"it registers {method}, but {lacking} is not set"

    def _may_register(self, method: str) -> bool:
        return bool(_at(self._client, f"{_FEATURES[method][1]}.dynamicRegistration"))


def _spelled_out(capabilities: Json) -> Json:
    """A bare number for `textDocumentSync` stands for opening, changing, saving and closing."""
    kind = capabilities.get("textDocumentSync")
    if kind and isinstance(kind, int):
        return capabilities | {
            "textDocumentSync": {"openClose": True, "change": kind, "save": True}
        }
    return capabilities


def _at(value: Any, path: str) -> Any:
    for key in filter(None, path.split(".")):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _is_on(capability: Any) -> bool:
    return bool(capability) or capability == {}
