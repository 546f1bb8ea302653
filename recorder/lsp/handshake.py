"""What the client says of itself, and how it answers a server's requests."""

import os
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
_ALL_SYMBOL_KINDS = [*range(1, 27)]


def initialize_params(root: str, launch: "Launch") -> Json:
    """A test holds these to lsprotocol's types, which take longer to load than most servers."""
    kinds = {"valueSet": _ALL_SYMBOL_KINDS}
    pushes = {"publishDiagnostics": {"versionSupport": True, "dataSupport": True}}
    refreshes = {"diagnostics": {"refreshSupport": True}}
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
            **(refreshes if launch.pulls_need_refresh else {}),
        },
        "textDocument": {
            "synchronization": {"didSave": True},
            **(pushes if launch.wants_pushes else {}),
            "diagnostic": {"dynamicRegistration": True, "dataSupport": True},
            "hover": {"contentFormat": [*launch.hover_formats]},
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
    folders = [*map(_folder, launch.folders or [root])]
    return {
        "capabilities": capabilities,
        "processId": os.getpid(),
        "clientInfo": {"name": "lsptape"},
        "rootUri": to_uri(root, ""),
        "rootPath": None,
        "workspaceFolders": folders if launch.has_folder else None,
        **({} if launch.options is None else {"initializationOptions": launch.options}),
    }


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
