"""A language server in front of a linter that has no fit one."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from ....replay.model.events import Json
from ....replay.protocol.sync import PULL
from ...lsp.answering import answer_on_stdio, location_of
from ...workspace.manifests import read_jsonc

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


def outer_folders(workspace: str, program: str, configs: tuple[str, ...]) -> Iterator[str]:
    """The folders above the server's own whose configurations may ignore it, nearest first.

    None has a say over a repository, or a package that installs the linter or has a script for it.
    """
    folder = Path.cwd()
    while Path(workspace) in folder.parents and not _stands_alone(folder, program):
        folder = folder.parent
        if any(os.path.exists(folder / name) for name in configs):
            yield str(folder)


def _stands_alone(folder: Path, program: str) -> bool:
    scripts = str(read_jsonc(f"{folder}/package.json").get("scripts"))
    is_run = bool(re.search(rf"\b{program}\b", scripts))
    own = ".git", f"node_modules/.bin/{program}"
    return is_run or any(os.path.exists(folder / name) for name in own)


def _action(uri: str, diagnostic: Json, fix: Json) -> Json:
    action = {"title": fix["title"], "kind": "quickfix", "diagnostics": [diagnostic]}
    return action | {"edit": {"changes": {uri: [fix["edit"]]}}}
