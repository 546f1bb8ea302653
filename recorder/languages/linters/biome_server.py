"""A language server that answers with what `biome lint` says.

Its arguments are the workspace, a scratch folder, and the command that runs Biome.
"""

import json
import os
import platform
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

from ....replay.model.diagnostic import ERROR, INFO, WARNING
from ....replay.model.events import Json
from ...workspace.copying import Copy
from .biome import CONFIGS
from .serving import outer_folders, serve

# Of its reporters, only this one is the same in all its versions.
_ANNOTATION = re.compile(
    r"^::(?P<level>\w+) title=(?P<rule>.*?),file=(?P<file>.*),line=(?P<line>\d+),"
    r"endLine=(?P<end_line>\d+),col=(?P<column>\d+),endColumn=(?P<end_column>\d+)::(?P<words>.*)",
    re.MULTILINE,
)
_UNMATCHED = "No files were processed"
_SEVERITIES = {"error": ERROR, "warning": WARNING}
_ARCHITECTURES = {"x86_64": "x64", "aarch64": "arm64"}


class Biome:
    def __init__(self, workspace: str, scratch: str, program: str, *arguments: str) -> None:
        self._workspace, self._scratch = workspace, scratch
        self._command = _native(program), *arguments

    def version(self) -> Json:
        printed = self._run(os.getcwd(), "--version").stdout
        return {"name": "biome", "version": printed.removeprefix("Version:").strip()}

    def lint(self, path: str, text: str) -> list[Json]:
        if self._is_ignored_above(path, text):
            return []
        ran, name = self._report(path, text, "github"), os.path.basename(path)
        found = [
            each
            for each in _ANNOTATION.finditer(ran.stdout)
            if os.path.basename(unquote(each["file"])) == name
            and not each["rule"].startswith("internalError")
        ]
        if ran.returncode and not found:
            # Its reports are drawn as boxes, in which a cross marks the cause.
            output = ran.stderr + ran.stdout
            places = re.findall(r"^(\S*biome\.jsonc?\S*)", output, re.MULTILINE)[:1]
            causes = re.findall(r"^ +[×✖] (.*)", output, re.MULTILINE)[:1]
            raise OSError(": ".join(places + causes) or f"status {ran.returncode}: {output}")
        return [
            {
                "range": _range(*map(int, each.group("line", "column", "end_line", "end_column"))),
                "severity": _SEVERITIES.get(each["level"], INFO),
                "source": "biome",
                "code": unquote(each["rule"]),
                "message": unquote(each["words"]),
            }
            for each in found
        ]

    def fixes(self, path: str, text: str, diagnostic: Json) -> list[Json]:
        """There are none from an old Biome, which lacks this reporter."""
        report = json.loads(self._report(path, text, "rdjson").stdout or "{}")
        return [
            {
                "title": f"Fix {diagnostic['code']}",
                "edit": {"range": _reported_range(fix), "newText": fix["text"]},
            }
            for each in report.get("diagnostics", ())
            if each.get("suggestions") and each["code"]["value"] == diagnostic["code"]
            if _reported_range(each["location"]) == diagnostic["range"]
            for fix in each["suggestions"]
        ]

    def _is_ignored_above(self, path: str, text: str) -> bool:
        """Whether `biome lint` in the outermost folder with a say passes over the file."""
        outer = [*outer_folders(self._workspace, "biome", CONFIGS)]
        return bool(outer) and _UNMATCHED in self._lint(outer[-1], path, text).stderr

    def _report(self, path: str, text: str, reporter: str) -> subprocess.CompletedProcess[str]:
        options = f"--reporter={reporter}", "--max-diagnostics=none", "--no-errors-on-unmatched"
        return self._lint(os.getcwd(), path, text, *options)

    def _lint(
        self, start: str, path: str, text: str, *options: str
    ) -> subprocess.CompletedProcess[str]:
        """Biome reports only on files, so any other text is linted in a copy of its folders."""
        file = os.path.join(".", os.path.relpath(path, start))
        arguments = "lint", "--colors=off", *options, file
        if _holds(path, text):
            ran = self._run(start, *arguments)
            if _holds(path, text):
                return ran
        name = os.path.relpath(path, self._workspace)
        copy = Copy(
            self._workspace,
            f"{self._scratch}/files",
            enters=lambda folder: name.startswith(f"{folder}/"),
            copies=lambda file: file.endswith((".json", ".jsonc", "ignore")),
        )
        copy.update({name: text})
        return self._run(copy.base + start, *arguments)

    def _run(self, folder: str, *arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            (*self._command, *arguments),
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )


def _holds(path: str, text: str) -> bool:
    """Byte for byte: Biome would count a byte order mark as a column."""
    return os.path.isfile(path) and Path(path).read_bytes() == text.encode()


def _native(program: str) -> str:
    """The binary behind npm's script, which would start Node for every file."""
    script = Path(program)
    if script.parent.name == ".bin":  # pnpm writes a script where npm makes a link.
        script = script.parents[1] / "@biomejs/biome/bin/biome"
    package, name, _ = os.path.realpath(script).partition("/@biomejs/biome/bin/")
    system = f"{sys.platform}-{_ARCHITECTURES.get(platform.machine(), platform.machine())}"
    holders = Path(package), Path(package, "@biomejs/biome/node_modules")
    found = (each for holder in holders for each in holder.glob(f"@biomejs/cli-{system}*/biome"))
    # Of two for Linux, that for musl runs on any.
    return max(map(str, found), key=len, default=program) if name else program


def _range(line: int, column: int, end_line: int, end_column: int) -> Json:
    start = {"line": line - 1, "character": column - 1}
    return {"start": start, "end": {"line": end_line - 1, "character": end_column - 1}}


def _reported_range(located: Json) -> Json:
    start, end = located["range"]["start"], located["range"]["end"]
    return _range(start["line"], start["column"], end["line"], end["column"])


if __name__ == "__main__":
    biome = Biome(*sys.argv[1:])
    serve(biome.lint, biome.fixes, biome.version)
