"""What the client says of itself, and how it answers a server's requests."""

import os
import threading
from typing import TYPE_CHECKING, Any

from lsptape.replay.model.events import Json
from lsptape.replay.protocol.uris import to_uri

if TYPE_CHECKING:
    from lsptape.recorder.lsp.spec import Launch

METHOD_NOT_FOUND = -32601
_ACKNOWLEDGED = {
    "client/registerCapability",
    "client/unregisterCapability",
    "window/showMessageRequest",
    "window/workDoneProgress/create",
}
# lsprotocol resolves its types at first use, and fails if two threads do that at once.
_LSPROTOCOL = threading.Lock()


def initialize_params(root: str, launch: "Launch") -> Json:
    """Imports lsprotocol, which is slow: call this in a thread, while the server boots."""
    from lsprotocol import converters
    from lsprotocol import types as lsp

    kinds = lsp.ClientSymbolKindOptions(list(lsp.SymbolKind))
    pushes = lsp.PublishDiagnosticsClientCapabilities(version_support=True, data_support=True)
    capabilities = lsp.ClientCapabilities(
        general=lsp.GeneralClientCapabilities(position_encodings=[lsp.PositionEncodingKind.Utf16]),
        window=lsp.WindowClientCapabilities(work_done_progress=True),
        workspace=lsp.WorkspaceClientCapabilities(
            configuration=True,
            workspace_folders=True,
            workspace_edit=lsp.WorkspaceEditClientCapabilities(document_changes=True),
            symbol=lsp.WorkspaceSymbolClientCapabilities(symbol_kind=kinds),
            did_change_watched_files=lsp.DidChangeWatchedFilesClientCapabilities(
                dynamic_registration=True, relative_pattern_support=True
            ),
        ),
        text_document=lsp.TextDocumentClientCapabilities(
            synchronization=lsp.TextDocumentSyncClientCapabilities(did_save=True),
            publish_diagnostics=pushes if launch.wants_pushes else None,
            diagnostic=lsp.DiagnosticClientCapabilities(
                dynamic_registration=True, data_support=True
            ),
            hover=lsp.HoverClientCapabilities(
                content_format=list(map(lsp.MarkupKind, launch.hover_formats))
            ),
            definition=lsp.DefinitionClientCapabilities(),
            references=lsp.ReferenceClientCapabilities(),
            implementation=lsp.ImplementationClientCapabilities(),
            call_hierarchy=lsp.CallHierarchyClientCapabilities(),
            document_symbol=lsp.DocumentSymbolClientCapabilities(
                symbol_kind=kinds, hierarchical_document_symbol_support=True
            ),
            code_action=lsp.CodeActionClientCapabilities(
                code_action_literal_support=lsp.ClientCodeActionLiteralOptions(
                    lsp.ClientCodeActionKindOptions([lsp.CodeActionKind.QuickFix])
                ),
                is_preferred_support=True,
                data_support=True,
                resolve_support=lsp.ClientCodeActionResolveOptions(["edit"]),
            ),
        ),
        experimental={"serverStatusNotification": True},
    )
    params = lsp.InitializeParams(
        capabilities=capabilities,
        process_id=os.getpid(),
        client_info=lsp.ClientInfo("lsptape"),
        root_uri=to_uri(root, ""),
        workspace_folders=[lsp.WorkspaceFolder(**_folder(root))],
        initialization_options=launch.options,
    )
    with _LSPROTOCOL:
        unstructured: Json = converters.get_converter().unstructure(params)
    return unstructured


def answer(request: Json, root: str, settings: Json) -> Json:
    """A server may block until it has one, so every request gets a result or an error."""
    match request:
        case {"method": "workspace/configuration", "params": {"items": list(items)}}:
            return {"result": [_section(settings, item) for item in items]}
        case {"method": "workspace/workspaceFolders"}:
            return {"result": [_folder(root)]}
        case {"method": "vscode/content"}:  # A remote schema. This one allows anything.
            return {"result": "{}"}
        case {"method": "workspace/applyEdit"}:
            return {"result": {"applied": False, "failureReason": "lsptape never edits files"}}
        case {"method": str(method)} if method in _ACKNOWLEDGED or method.endswith("/refresh"):
            return {"result": None}
    return {"error": {"code": METHOD_NOT_FOUND, "message": "not supported by lsptape"}}


def _folder(root: str) -> Json:
    return {"uri": to_uri(root, ""), "name": "workspace"}


def _section(settings: Json, item: Any) -> Any:
    """Never null, on which some servers fail."""
    section = item.get("section") if isinstance(item, dict) else None
    if not isinstance(section, str) or not section:
        return settings
    if section in settings:
        return settings[section]
    value: Any = settings
    for key in section.split("."):
        value = value.get(key, {}) if isinstance(value, dict) else {}
    return value
