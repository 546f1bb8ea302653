"""A language server that answers a pull on a tsconfig with what `tsc` says of it on disk.

Its arguments are the command that runs `tsc`.
"""

import os
import re
import subprocess
import sys
from functools import partial

from ....replay.model.events import Json
from ...lsp.answering import answer_pulls
from ...workspace.manifests import read_jsonc
from .dialects import COMPONENTS
from .tsc_output import ERROR, PLAIN, UNBUILT, diagnostic
from .tsconfig_files import DEFAULT_NAMES

_NO_INPUTS = 18003


def diagnostics(compiler: list[str], config: str) -> list[Json]:
    """A base for other configs need be neither whole nor have inputs, so it is only parsed."""
    folder, name = os.path.split(config)
    has_inputs = read_jsonc(config).keys() & {"include", "exclude", "files"}
    is_base = name not in DEFAULT_NAMES and not has_inputs
    mode = "--showConfig" if is_base else "--listFilesOnly"
    command = *compiler, "--project", config, mode, *PLAIN
    ran = subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, errors="replace"
    )
    errors = list(ERROR.finditer(ran.stdout))
    if ran.returncode and not errors:
        raise OSError(f"tsc exited with status {ran.returncode}: {ran.stderr or ran.stdout}")
    return [
        _diagnostic(each, name)
        for each in errors
        if (each["file"] or name).endswith(".json") and int(each["code"]) != UNBUILT
        if int(each["code"]) != _NO_INPUTS or not (is_base or _has_components(folder))
    ]


def _diagnostic(error: re.Match[str], name: str) -> Json:
    """One that lies in a base goes on the first line."""
    found = diagnostic(error, "tsc")
    if error["file"] in (None, name):
        return found
    start = {"line": 0, "character": 0}
    words = f"In {error['file']}: {error['words']}"
    return found | {"range": {"start": start, "end": start}, "message": words}


def _has_components(folder: str) -> bool:
    """Whether it holds files that are inputs to a framework's checker, though not to `tsc`."""
    for _, folders, names in os.walk(folder):
        folders[:] = (each for each in folders if each not in ("node_modules", ".git"))
        if any(name.endswith(COMPONENTS) for name in names):
            return True
    return False


if __name__ == "__main__":
    answer_pulls(partial(diagnostics, sys.argv[1:]))
