"""PHP: Intelephense."""

import os
import re
from pathlib import Path

from msgspec.structs import replace

from ...replay.model.events import Json, Received
from ...replay.model.paths import upwards
from ...replay.protocol.sync import CHANGE, CLOSE, SAVE
from ..lsp.client import EventSink, Response
from ..lsp.prompting import PromptedChecker
from ..lsp.server import Server
from ..lsp.spec import Launch, ServerSpec, merged
from ..workspace.disk import Change
from ..workspace.imports import ImportStyle
from ..workspace.manifests import read_jsonc
from ..workspace.sources import read_if_possible
from ..workspace.tree import Kind

_INSTALLED = "vendor/composer/installed.json"
_UNDEFINED = {"P1009", "P1010", "P1011", "P1012", "P1013"}  # Types, functions, constants, methods.
# PHP meets these only if the line runs, and may by then have defined the name.
_ONLY_AT_RUN_TIME = {*_UNDEFINED, "P1005", "P1037", "P1038"}
_WORDPRESS_FILES = "composer.json", "readme.txt", "style.css"
_WORDPRESS = "wordpress|Requires at least:|Theme Name:"
_SETTINGS = {
    "telemetry": {"enabled": False},
    "diagnostics": {
        "severity": dict.fromkeys(sorted(_ONLY_AT_RUN_TIME), 2),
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

    async def before_start(self) -> None:
        launch, scratch = self.server.launch, self.server.site.scratch
        own: Json = {"diagnostics": {"run": "onSave"}}
        if not launch.is_users and (stubs := _stubs(launch.command[0], self.server.site.project)):
            own["stubs"] = stubs
        options = merged(launch.options or {}, {"storagePath": scratch})
        self.server.launch = replace(
            launch, options=options, settings=merged(launch.settings, {"intelephense": own})
        )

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
            checker=IntelephenseChecker,
        ),
    ),
    install="npm i -g intelephense",
    markers=("composer.json",),
    root=composer_root,
    restart_triggers=(_INSTALLED,),
    imports=ImportStyle(re.compile(r"\b(?:use|require|include)[^;]{1,500}|\b[A-Z]\w+")),
    sample={"planted.php": "<?php\nfunction count_all( {\n"},
)
