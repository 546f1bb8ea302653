"""What the client says of itself, and how it answers a server's requests."""

import os
import threading
from typing import TYPE_CHECKING, Any

from ...replay.model.events import Json
from ...replay.protocol.uris import to_uri

if TYPE_CHECKING:
    from .spec import Launch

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
    from lsprotocol import converters, types

    kinds = {"valueSet": list(types.SymbolKind)}
    pushes = {"versionSupport": True, "dataSupport": True}
    # In JSON, because the names of lsprotocol's classes differ between its releases.
    capabilities = {
        "general": {"positionEncodings": ["utf-16"]},
        "window": {"workDoneProgress": True},
        "workspace": {
            "configuration": True,
            "workspaceFolders": True,
            # Not `willRename`: rust-analyzer would then leave the edits out of a module's rename.
            "workspaceEdit": {"documentChanges": True, "resourceOperations": ["create", "rename"]},
            "symbol": {"symbolKind": kinds},
            "didChangeWatchedFiles": {"dynamicRegistration": True, "relativePatternSupport": True},
            "diagnostics": {"refreshSupport": True} if launch.pulls_need_refresh else None,
        },
        "textDocument": {
            "synchronization": {"didSave": True},
            "publishDiagnostics": pushes if launch.wants_pushes else None,
            "diagnostic": {"dynamicRegistration": True, "dataSupport": True},
            "hover": {"contentFormat": launch.hover_formats},
            **{key: {} for key in ("definition", "references", "implementation", "callHierarchy")},
            **{key: {} for key in ("typeDefinition", "typeHierarchy", "rename")},
            "documentSymbol": {"symbolKind": kinds, "hierarchicalDocumentSymbolSupport": True},
            "codeAction": {
                "codeActionLiteralSupport": {"codeActionKind": {"valueSet": ["quickfix"]}},
                "isPreferredSupport": True,
                "dataSupport": True,
                "resolveSupport": {"properties": ["edit"]},
            },
        },
        "experimental": {"serverStatusNotification": True},
    }
    params = {
        "capabilities": capabilities,
        "processId": os.getpid(),
        "clientInfo": {"name": "lsptape"},
        "rootUri": to_uri(root, ""),
        "workspaceFolders": [*map(_folder, launch.folders or [root])]
        if launch.has_folder
        else None,
        "initializationOptions": launch.options,
    }
    with _LSPROTOCOL:
        converter = converters.get_converter()
        converter.detailed_validation = False  # Its code is slow to generate.
        checked: Json = converter.unstructure(converter.structure(params, types.InitializeParams))
    return checked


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
            return {"result": {"applied": False, "failureReason": "lsptape takes no edit unasked"}}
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
