"""A language server that answers a pull on `go.mod` or `go.work` with what stops `go` loading it.

Its arguments are the command that runs `go`.
"""

import os
import re
import subprocess
import sys
from functools import partial

from ....replay.model.events import Json
from ...lsp.answering import answer_pulls

_ERROR = re.compile(r"^(?:go: )?(.*go\.(?:mod|work)):(\d+)(?::\d+)?: (.*)", re.MULTILINE)
_NEEDS_A_DOWNLOAD = re.compile(r".*(?:GOPROXY=off|GOSUMDB=off|go: download go).*")


def diagnostics(go: list[str], file: str) -> list[Json]:
    folder, name = os.path.split(file)
    # With `-mod=mod` it would mend the file.
    flags = _run(folder, *go, "env", "GOFLAGS").stdout.replace("-mod=mod", "-mod=readonly")
    os.environ["GOFLAGS"] = flags.strip()
    ran = _run(folder, *go, "list", "-e", "-buildvcs=false", "-m" if name == "go.work" else "./...")
    if not ran.returncode:
        return []
    if offline := _NEEDS_A_DOWNLOAD.search(ran.stderr):
        raise OSError(f"go needs a download to judge it: {offline[0]}")
    errors = _ERROR.findall(ran.stderr)
    if own := [(int(line), words) for at, line, words in errors if at.removeprefix("./") == name]:
        return [_diagnostic(*each) for each in own]
    if errors or ran.returncode != 1:
        raise OSError(f"go stopped before it: {ran.stderr.strip()}")
    return [_diagnostic(1, ran.stderr.strip().removeprefix("go: "))]


def _run(folder: str, *command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, errors="replace"
    )


def _diagnostic(line: int, words: str) -> Json:
    place = {"line": line - 1, "character": 0}
    return {"range": {"start": place, "end": place}, "source": "go", "message": words}


if __name__ == "__main__":
    answer_pulls(partial(diagnostics, sys.argv[1:]))
