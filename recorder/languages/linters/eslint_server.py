"""A language server that answers with what the project's ESLint says, through eslint_worker.cjs.

Its arguments are the workspace, a scratch folder, and the path of `eslint`.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

from ....replay.model.events import Json
from .eslint import FLAT, REST
from .serving import outer_folders, serve

_WORKER = Path(__file__).with_name("eslint_worker.cjs")


class ESLint:
    def __init__(self, workspace: str, program: str) -> None:
        self._workspace = workspace
        folders = Path.cwd(), *Path.cwd().parents
        is_flat = any(os.path.exists(folder / name) for folder in folders for name in FLAT)
        self._command = "node", str(_WORKER), program, "flat" if is_flat else "legacy"
        self._worker: subprocess.Popen[bytes] | None = None

    def version(self) -> Json:
        return self._ask({})

    def lint(self, path: str, text: str) -> list[Json]:
        outer = [*outer_folders(self._workspace, "eslint", FLAT)]
        request = {"path": path, "text": text, "outer": outer}
        # A worker that has outdated files in memory ends, and the next reads them anew.
        while "items" not in (reply := self._ask(request)):
            self._stop()
        return list(reply["items"])

    def on_other(self, method: str) -> None:
        if method == REST:
            self._stop()

    def _ask(self, request: Json) -> Json:
        pipe = subprocess.PIPE
        self._worker = self._worker or subprocess.Popen(self._command, stdin=pipe, stdout=pipe)
        assert self._worker.stdin and self._worker.stdout
        try:
            self._worker.stdin.write(f"{json.dumps(request)}\n".encode())
            self._worker.stdin.flush()
            reply: Json = json.loads(self._worker.stdout.readline())
        except (OSError, ValueError):
            reply = {"error": f"ESLint exited with status {self._worker.wait()}"}
        if "error" in reply:
            self._stop()  # Node would remember a configuration that failed to load.
            raise OSError(reply["error"])
        return reply

    def _stop(self) -> None:
        if self._worker:
            self._worker.kill()
            self._worker.wait()
        self._worker = None


if __name__ == "__main__":
    eslint = ESLint(sys.argv[1], sys.argv[3])
    serve(
        eslint.lint,
        lambda path, text, diagnostic: diagnostic.get("data", []),
        eslint.version,
        eslint.on_other,
    )
