"""A language server that answers a pull on a tsconfig with what `tsc` says of it on disk.

Its arguments are the command that runs `tsc`.
"""

import os
import re
import subprocess
import sys
from functools import partial

from ....replay.model.events import Json
from ....replay.protocol.sync import PULL
from ...lsp.answering import answer_on_stdio, location_of
from ...workspace.manifests import read_jsonc
from .dialects import COMPONENTS
from .tsconfig_files import DEFAULT_NAMES

_ERROR = re.compile(
    r"^(?:(?P<file>.+?)\((?P<line>\d+),(?P<column>\d+)\): )?"
    r"error TS(?P<code>\d+): (?P<words>.*(?:\n .*)*)",
    re.MULTILINE,
)
_NO_INPUTS = 18003
# A referenced project is not built yet, which `tsc --build` would see to.
_UNBUILT = 6305


def diagnostics(compiler: list[str], config: str) -> list[Json]:
    """A base for other configs need be neither whole nor have inputs, so it is only parsed."""
    folder, name = os.path.split(config)
    has_inputs = read_jsonc(config).keys() & {"include", "exclude", "files"}
    is_base = name not in DEFAULT_NAMES and not has_inputs
    mode = "--showConfig" if is_base else "--listFilesOnly"
    command = *compiler, "--project", config, mode, "--pretty", "false", "--generateTrace", "null"
    ran = subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, errors="replace"
    )
    errors = list(_ERROR.finditer(ran.stdout))
    if ran.returncode and not errors:
        raise OSError(f"tsc exited with status {ran.returncode}: {ran.stderr or ran.stdout}")
    return [
        _diagnostic(each, name)
        for each in errors
        if (each["file"] or name).endswith(".json") and int(each["code"]) != _UNBUILT
        if int(each["code"]) != _NO_INPUTS or not (is_base or _has_components(folder))
    ]


def _answer(compiler: list[str], method: str, params: Json) -> Json | None:
    if method == "initialize":
        pulls = {"interFileDependencies": True, "workspaceDiagnostics": False}
        return {"capabilities": {"diagnosticProvider": pulls}}
    if method == PULL:
        return {"kind": "full", "items": diagnostics(compiler, location_of(params))}
    return None


def _diagnostic(error: re.Match[str], name: str) -> Json:
    """One that lies in a base, or in no file, goes on the first line."""
    place, words = {"line": 0, "character": 0}, error["words"]
    if error["file"] == name:
        place = {"line": int(error["line"]) - 1, "character": int(error["column"]) - 1}
    elif error["file"]:
        words = f"In {error['file']}: {words}"
    span = {"start": place, "end": place}
    return {"range": span, "source": "tsc", "code": int(error["code"]), "message": words}


def _has_components(folder: str) -> bool:
    """Whether it holds files that are inputs to a framework's checker, though not to `tsc`."""
    for _, folders, names in os.walk(folder):
        folders[:] = (each for each in folders if each not in ("node_modules", ".git"))
        if any(name.endswith(COMPONENTS) for name in names):
            return True
    return False


if __name__ == "__main__":
    answer_on_stdio(partial(_answer, sys.argv[1:]))
