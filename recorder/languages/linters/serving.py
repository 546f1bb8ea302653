"""A language server in front of a linter that has no fit one."""

from collections.abc import Callable

from ....replay.model.events import Json
from ....replay.protocol.sync import PULL
from ...lsp.answering import answer_on_stdio, location_of

_CAPABILITIES = {
    "textDocumentSync": 1,
    "diagnosticProvider": {"interFileDependencies": False, "workspaceDiagnostics": False},
    "codeActionProvider": True,
}


def serve(
    lint: Callable[[str, str], list[Json]],
    fixes: Callable[[str, str, Json], list[Json]],
    version: Callable[[], Json],
    on_other: Callable[[str], None] = lambda method: None,
) -> None:
    """`lint` gives the diagnostics of a path with a text. `fixes` gives those of one diagnostic,
    each with a `title` and an `edit`. `on_other` hears of each method that is about no document.
    """
    texts: dict[str, str] = {}

    def answer(method: str, params: Json) -> object:
        if method == "initialize":
            return {"capabilities": _CAPABILITIES, "serverInfo": version()}
        if not method.startswith("textDocument/"):
            on_other(method)
            return None
        path = location_of(params)
        if method == PULL:
            return {"kind": "full", "items": lint(path, texts[path])}
        match method.removeprefix("textDocument/"):
            case "didOpen":
                texts[path] = params["textDocument"]["text"]
            case "didChange":
                texts[path] = params["contentChanges"][-1]["text"]
            case "didClose":
                del texts[path]
            case "codeAction":
                return [
                    _action(params["textDocument"]["uri"], diagnostic, fix)
                    for diagnostic in params["context"]["diagnostics"]
                    for fix in fixes(path, texts[path], diagnostic)
                ]
        return None

    answer_on_stdio(answer)


def _action(uri: str, diagnostic: Json, fix: Json) -> Json:
    action = {"title": fix["title"], "kind": "quickfix", "diagnostics": [diagnostic]}
    return action | {"edit": {"changes": {uri: [fix["edit"]]}}}
