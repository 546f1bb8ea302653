"""PHP: Intelephense, and PHP's own compiler for what that lets pass."""

import os
import re
from pathlib import Path

from msgspec.structs import replace

from ....replay.model.diagnostic import ERROR, WARNING
from ....replay.model.events import Json, Received
from ....replay.model.paths import upwards
from ....replay.protocol.sync import CHANGE, CLOSE, SAVE
from ...lsp.answering import diagnostic_at
from ...lsp.client import EventSink, Response
from ...lsp.diagnostics import CheckResult
from ...lsp.prompting import PromptedChecker
from ...lsp.server import Server
from ...lsp.spec import Launch, ServerSpec, merged
from ...workspace.disk import Change
from ...workspace.imports import ImportStyle
from ...workspace.manifests import read_jsonc
from ...workspace.sources import read_if_possible
from ...workspace.tree import Kind
from .compiler import Compiler, Refusal
from .versions import NEWEST, allows, constraints

_INSTALLED = "vendor/composer/installed.json"
_UNDEFINED = {"P1009", "P1010", "P1011", "P1012", "P1013"}  # Types, functions, constants, methods.
# PHP meets these only if the line runs, and may by then have defined the name.
_ONLY_AT_RUN_TIME = {
    *_UNDEFINED,
    *("P1005", "P1044", "P1114"),  # Arguments.
    *("P1056", "P1073", "P1076", "P1080", "P1098", "P1115"),  # What a value does not allow.
}
# These too, but for the cases that PHP's compiler refuses in these words.
_SOMETIMES_REFUSED = {
    "P1030": r"\$this",
    "P1037": "abstract method",
    "P1038": "must be compatible|Cannot make|Access level",
    "P1043": "Named parameter|Duplicate named",
    "P1075": "must return a value",
    "P1086": "[Aa]ttribute",
    "P1087": "[Aa]ttribute",
    "P1088": "[Aa]ttribute",
}
_SYNTAX = "P1001"
_WORDPRESS_FILES = "composer.json", "readme.txt", "style.css"
_WORDPRESS = "wordpress|Requires at least:|Theme Name:"
_SETTINGS = {
    "telemetry": {"enabled": False},
    "diagnostics": {
        "severity": dict.fromkeys(sorted({*_ONLY_AT_RUN_TIME, *_SOMETIMES_REFUSED}), WARNING),
        # These rest on comments and guesses, and are reported in much sound code.
        "typeErrors": False,
        "undefinedProperties": False,
        "undefinedVariables": "off",
    },
}


class IntelephenseChecker(PromptedChecker):
    """It is set to check a file when that is saved, and then does so with no delay."""

    one_at_a_time = True

    def __init__(self, server: Server) -> None:
        super().__init__(server)
        self._has_indexed = False
        self._indexing: set[str] = set()
        # The changed files. It reads a new text only after a delay, or when asked about it.
        self._unparsed: set[str] = set()
        self._compiler = Compiler(server.site.project, server.site.env)

    async def before_start(self) -> None:
        launch, scratch = self.server.launch, self.server.site.scratch
        own: Json = {"diagnostics": {"run": "onSave"}}
        if not launch.is_users and (stubs := _stubs(launch.command[0], self.server.site.project)):
            own["stubs"] = stubs
        options = merged(launch.options or {}, {"storagePath": scratch})
        self.server.launch = replace(
            launch, options=options, settings=merged(launch.settings, {"intelephense": own})
        )
        await self._compiler.find()

    async def ask(self, path: str, tape: EventSink) -> CheckResult:
        documents, severity = self.server.documents.open, self._severity_of_refusals(path)
        while severity and path in documents:
            version = self.version(path)
            refusal = await self._compiler.refusal(documents[path].sent or "")
            result = await super().ask(path, tape)
            if result.version == version:
                return _with_refusal(result, refusal, severity) if refusal else result
        return await super().ask(path, tape)

    def _severity_of_refusals(self, path: str) -> int | None:
        """None if the installed PHP is not the project's; a warning if it may be too old."""
        if not (version := self._compiler.version):
            return None
        if wanted := constraints(self.server.site.workspace, path):
            return ERROR if all(allows(each, version) for each in wanted) else None
        return ERROR if version >= NEWEST else WARNING

    async def prompt(self, path: str, tape: EventSink) -> Response:
        server, documents = self.server, self.server.documents
        await server.until(lambda: self._has_indexed)
        for other in self._unparsed - {path}:
            version = self.version(other)
            await self.hover(other, server.client.own)
            if self.version(other) == version:
                self._unparsed.discard(other)
        response = await self.hover(path, tape)
        self.pushes.pop(path, None)
        if self._indexing:  # It announces that before it answers a later request.
            await server.until(lambda: not self._indexing)
            self.pushes.pop(path, None)
        else:
            server.client.notify(SAVE, {"textDocument": {"uri": documents.uri(path)}})
            await self.until_pushed(path)
        return response

    def takes(self, path: str, push: Json) -> bool:
        """While it reads files from the disk, it reports no undefined name."""
        return not self._indexing

    def on_message(self, event: Received) -> None:
        super().on_message(event)
        match event.method, event.message.get("params"):
            case "window/workDoneProgress/create", {"token": token}:
                self._indexing.add(str(token))
                self.stop_awaiting()
            case "$/progress", {"token": token, "value": {"kind": "end"}}:
                self._indexing.discard(str(token))
                self._has_indexed = True

    def on_document(self, path: str, method: str) -> None:
        super().on_document(path, method)
        if method == CHANGE:
            self._unparsed.add(path)
        elif method == CLOSE and path in self._unparsed:
            self._unparsed.remove(path)
            exists = os.path.exists(os.path.join(self.server.client.workspace, path))
            kind = Kind.CHANGED if exists else Kind.DELETED
            self.server.documents.report([Change(path, kind, None, None)])

    def misjudgement(self, path: str, diagnostics: list[Json]) -> str | None:
        codes = {each.get("code") for each in diagnostics}
        if codes & _UNDEFINED and _lacks_packages(self.server.client.root):
            return "it uses names that may be those of packages; `composer install` has not run"
        return None


def _with_refusal(result: CheckResult, refusal: Refusal, severity: int) -> CheckResult:
    """Tells a problem once: by Intelephense's error if it has one, and else by PHP's."""
    found = sorted(result.diagnostics, key=_line)
    for each in found:
        # Two parsers seldom stumble at the same place.
        is_same = _line(each) == refusal.line or (refusal.is_syntax and each.get("code") == _SYNTAX)
        if is_same and each.get("severity") == ERROR:
            return result
    twins = [
        each
        for each in found
        if _line(each) <= refusal.line
        and re.search(_SOMETIMES_REFUSED.get(str(each.get("code")), "(?!)"), refusal.message)
    ]
    if twins:
        found.remove(twins[-1])
    doubt = "" if severity == ERROR else " (by the PHP on PATH; a newer one may accept it)"
    own = {"severity": severity, "source": "php", "message": refusal.message + doubt}
    return result.corrected([*found, diagnostic_at(refusal.line, 1, **own)])


def _line(diagnostic: Json) -> int:
    return int(diagnostic["range"]["start"]["line"]) + 1


def _stubs(program: str, project: str) -> list[str]:
    """All the extensions that it has declarations for. By default it reads only PHP's bundled."""
    known = {each.name for each in Path(program).resolve().parent.glob("stub/*/")}
    marks = "".join(read_if_possible(project, name) or "" for name in _WORDPRESS_FILES)
    return sorted(known if re.search(_WORDPRESS, marks, re.I) else known - {"wordpress"})


def _lacks_packages(project: str) -> bool:
    manifest = read_jsonc(f"{project}/composer.json")
    match manifest:
        case {"config": {"vendor-dir": str(vendor)}}:
            installed = _INSTALLED.replace("vendor", vendor, 1)
        case _:
            installed = _INSTALLED
    needs = str([manifest.get("require"), manifest.get("require-dev")])
    return "/" in needs and not os.path.exists(os.path.join(project, installed))


def composer_root(workspace: str, project: str) -> str:
    """The nearest project with installed packages, or else the outermost: a monorepo has one."""
    projects = [f for f in upwards(project) if os.path.exists(f"{workspace}/{f}/composer.json")]
    installed = (each for each in projects if os.path.exists(f"{workspace}/{each}/{_INSTALLED}"))
    return next(installed, projects[-1] if projects else project)


def exclusion(workspace: str, path: str, text: str) -> str | None:
    if path.endswith(".blade.php"):
        return "it is a Blade template, which is PHP only once it is compiled"
    return "it is over Intelephense's limit of 1 MB" if len(text) > 1_000_000 else None


PHP = ServerSpec(
    "php",
    {".php": "php", ".phtml": "php"},
    (
        Launch(
            ("intelephense", "--stdio"),
            settings={"intelephense": _SETTINGS},
            finds_unsaved=True,
            excludes=exclusion,
            false_alarms=("Info: *",),  # Mostly of parameters that have no type.
            halting=("php",),
            checker=IntelephenseChecker,
        ),
    ),
    install="npm i -g intelephense",
    markers=("composer.json",),
    root=composer_root,
    restart_triggers=(_INSTALLED,),
    toolchain=("php",),
    config_files=r"composer\.json",
    setting=lambda name, text: re.findall(r'"php"\s*:\s*"(.*?)"', text),
    imports=ImportStyle(re.compile(r"\b(?:use|require|include)[^;]{1,500}|\b[A-Z]\w+")),
    sample={"planted.php": "<?php\nfunction count_all( {\n"},
)
