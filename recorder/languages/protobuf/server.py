"""Answers a pull with what `buf` says of a file on disk. Its arguments are that command."""

import json
import os
import re
import subprocess
import sys
from functools import cached_property
from pathlib import Path

from ....replay.model.diagnostic import ERROR, WARNING
from ....replay.model.events import Json
from ...lsp.answering import answer_pulls, diagnostic_at
from ...workspace.sources import read_if_possible
from . import CONFIGS, may_name_plugins

_IMPORT = re.compile(r"""^\s*import\s+(?:public\s+|weak\s+)?["']([^"'\n]+)""", re.MULTILINE)
_HAS_FINDINGS = 100


class Build:
    """What buf says of the files as they are now. It runs in the folder of their config, if any."""

    def __init__(self, command: list[str], members: set[str]) -> None:
        self._command = command
        # The files that its modules hold; empty until that is asked.
        self.members = members

    def findings(self, file: str) -> list[Json]:
        if not any(map(os.path.exists, CONFIGS)):
            return self._alone(file)
        self.members = self.members or set(
            map(os.path.abspath, self._output("ls-files").splitlines())
        )
        if file not in self.members:
            raise OSError("no module in buf.yaml holds it")
        if own := [each for each in self._whole if each["path"] == file]:
            return own
        if any(map(_is_error, self._whole)):  # It may have stopped before it came to this file.
            return _own(file, self._run(self._check, "--path", file))
        return []

    def _alone(self, file: str) -> list[Json]:
        """A build by protoc has its import paths in a script, so they are guessed."""
        imports = _IMPORT.findall(read_if_possible("/", file) or "")
        folders = [each for each in Path(file).parents if each.is_relative_to(Path.cwd())]
        root = max(folders, key=lambda folder: sum((folder / each).exists() for each in imports))
        found = self._run("build", str(root), "--path", file)
        if any("does not exist" in each["message"] for each in found):
            raise OSError("one of its imports is not found, and no buf.yaml says where to look")
        if any("not yet fully supported" in each["message"] for each in found):
            raise OSError("it needs an edition that protoc may know, and this buf does not")
        return _own(file, found)

    @cached_property
    def _check(self) -> str:
        """A project is linted if it has rules for that, and they need no other program."""
        configs = _configs()
        texts = (read_if_possible(".", str(each)) or "" for each in configs)
        has_rules = any(re.search(r"(?m)^\s*lint:", text) for text in texts)
        return "lint" if has_rules and not any(map(may_name_plugins, configs)) else "build"

    @cached_property
    def _whole(self) -> list[Json]:
        return self._run(self._check)

    def _run(self, *arguments: str) -> list[Json]:
        lines = self._output(*arguments, "--error-format", "json").splitlines()
        found = (json.loads(line) for line in lines if line.startswith("{"))
        return [each | {"path": os.path.abspath(each.get("path", ""))} for each in found]

    def _output(self, *arguments: str) -> str:
        ran = subprocess.run(
            [*self._command, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
        )
        if ran.returncode == 0:
            return ran.stdout
        if ran.returncode == _HAS_FINDINGS and "{" in ran.stdout + ran.stderr:
            return ran.stdout + ran.stderr
        raise OSError(f"buf exited with status {ran.returncode}: {ran.stderr}")


class BufServer:
    def __init__(self, command: list[str]) -> None:
        self._command = command
        self._build = Build(command, set())

    def on_notice(self, method: str, params: Json) -> None:
        if method == "textDocument/didChange":
            self._build = Build(self._command, self._build.members)
        elif method == "workspace/didChangeWatchedFiles":
            self._build = Build(self._command, set())

    def diagnostics(self, file: str) -> list[Json]:
        return [
            diagnostic_at(
                each.get("start_line", 1),
                each.get("start_column", 1),
                source="buf",
                message=each["message"],
                **(
                    {"severity": ERROR}
                    if _is_error(each)
                    else {"severity": WARNING, "code": each["type"]}
                ),
            )
            for each in self._build.findings(file)
        ]


def _configs() -> list[Path]:
    """A `buf.work.yaml` leaves the rules to its modules."""
    return [*Path().glob("**/buf.yaml" if os.path.exists(CONFIGS[0]) else "buf.yaml")]


def _is_error(finding: Json) -> bool:
    return bool(finding["type"] == "COMPILE")


def _own(file: str, findings: list[Json]) -> list[Json]:
    own = [each for each in findings if each["path"] == file]
    if findings and not own:
        raise OSError(f"it needs {os.path.relpath(findings[0]['path'])}, which does not compile")
    return own


if __name__ == "__main__":
    server = BufServer(sys.argv[1:])
    answer_pulls(server.diagnostics, server.on_notice)
