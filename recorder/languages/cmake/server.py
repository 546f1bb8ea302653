"""Answers a pull with what `cmake` says of a file's syntax. Its arguments are that command."""

import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from ....replay.model.diagnostic import ERROR, WARNING
from ....replay.model.events import Json
from ...lsp.answering import answer_pulls, diagnostic_at, location_of

_COMPLAINT = re.compile(
    r"^CMake (?P<kind>Error|Warning).* (?:at|in) .*?script\.cmake:(?P<line>\d+).*:\n"
    r"(?P<words>(?:  .*\n|\n)+)",
    re.MULTILINE,
)


class Parser:
    def __init__(self, command: list[str]) -> None:
        self._command = command
        self._texts: dict[str, str] = {}

    def on_notice(self, method: str, params: Json) -> None:
        match params:
            case {"textDocument": {"text": text}} | {"contentChanges": [{"text": text}]}:
                self._texts[location_of(params)] = text

    def diagnostics(self, file: str) -> list[Json]:
        """cmake parses a script, and matches its blocks, before it runs the first command."""
        text = self._texts[file].removeprefix("\ufeff")
        with TemporaryDirectory() as folder:
            Path(folder, "script.cmake").write_bytes(f"return()\n{text}".encode())
            command = *self._command, "-P", "script.cmake"
            ran = subprocess.run(command, cwd=folder, capture_output=True, errors="replace")
        found = [
            diagnostic_at(
                min(int(each["line"]) - 1, len(text.splitlines())),
                1,
                source="cmake",
                message=" ".join(each["words"].split()),
                severity=ERROR if each["kind"] == "Error" else WARNING,
            )
            for each in _COMPLAINT.finditer(ran.stderr)
        ]
        if ran.returncode and all(each["severity"] != ERROR for each in found):
            raise OSError(f"cmake exited with status {ran.returncode}: {ran.stderr}")
        return found


if __name__ == "__main__":
    parser = Parser(sys.argv[1:])
    answer_pulls(parser.diagnostics, parser.on_notice)
