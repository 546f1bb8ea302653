"""Kotlin: kotlin-language-server, which is shown only source folders and a ready classpath."""

import os
import re
import shlex
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from ...replay.model.diagnostic import ERROR
from ...replay.model.events import Json, Received
from ...replay.protocol.diagnostics import parse_error
from ...replay.protocol.sync import WATCHED
from ..lsp.client import EventSink, Excluded, Response, ServerRefusal
from ..lsp.diagnostics import CHECK_SECONDS, CheckResult
from ..lsp.server import Server
from ..lsp.spec import Launch, ServerSpec, merged
from ..workspace.disk import Change
from ..workspace.paths import holds
from ..workspace.tree import Kind
from .jvm.checker import BuildChecker, built_language

_A_DAY_MS = 86_400_000
# The server runs a file with one of these names, wherever it finds one.
_RUNS = re.compile(r"pom\.xml|build\.gradle(\.kts)?|(kls-classpath|kotlinLspClasspath)(\.\w+)?")
_SKIPPED_FOLDER = re.compile(r"/(bin|build|target|node_modules|bazel-[^/]*)/")
_COMPILER_PLUGIN = re.compile(r"serialization|compose|all-?open|no-?arg|parcelize|lombok", re.I)
_NOT_FOUND = re.compile(r"Unresolved reference: (\w+)")
# What it says of libraries or language features that are newer than its compiler, or need flags.
_TOO_NEW = {"INCOMPATIBLE_CLASS", "PRE_RELEASE_CLASS", "UNSUPPORTED_FEATURE", "UNSUPPORTED"}
_CLASHES = {"REDECLARATION", "PACKAGE_OR_CLASSIFIER_REDECLARATION", "CONFLICTING_OVERLOADS"}


class KotlinChecker(BuildChecker):
    """The server compiles a file when it is opened, unless it has compiled that text before.

    So it is made to forget the file first.
    """

    one_at_a_time = True

    def __init__(self, server: Server) -> None:
        super().__init__(server)
        self._is_compiling = False
        # The file whose closing it has yet to answer, with an empty push that is no result.
        self._closing: str | None = None
        self._created: set[str] = set()

    async def before_start(self) -> None:
        await super().before_start()
        launch, scratch = self.server.launch, Path(self.server.site.scratch)
        runnable = [each for each in self.files if _RUNS.fullmatch(os.path.basename(each))]
        roots = (root for each in self.sets for root in each.sources)
        self._roots = [root for root in roots if not any(holds(root, each) for each in runnable)]
        (empty := scratch / "empty").mkdir(exist_ok=True)
        (scratch / "kls_database.db").unlink(missing_ok=True)  # It would keep the old classpath.
        script = scratch / "kotlin-language-server/classpath"
        script.parent.mkdir(exist_ok=True)
        classpath = os.pathsep.join([str(empty), *self._libraries()])
        script.write_text(f"#!/bin/sh\necho {shlex.quote(classpath)}\n")
        script.chmod(0o700)
        settings = {
            "diagnostics": {"debounceTime": _A_DAY_MS},
            "compiler": {"jvm": {"target": "21"}},  # Else it refuses to inline newer bytecode.
        }
        self.server.launch = replace(
            launch,
            folders=tuple(self._roots or [str(empty)]),
            options=merged(launch.options or {}, {"storagePath": str(scratch)}),
            settings=merged(launch.settings, {"kotlin": settings}),
            env=launch.env | {"XDG_CONFIG_HOME": str(scratch)},
        )

    def _libraries(self) -> list[str]:
        """The build's, with the server's own standard library if they have none."""
        built = {output for each in self.sets for output in each.outputs}
        entries = {entry: None for each in self.sets for entry in each.classpath}
        found = [each for each in entries if each not in built and os.path.exists(each)]
        if not any("kotlin-stdlib" in each for each in found):
            home = Path(self.server.launch.command[0]).resolve().parents[1]
            found += map(str, home.glob("**/lib/kotlin-stdlib-[0-9]*.jar"))
        return found

    async def admit(self, path: str, text: str) -> None:
        await super().admit(path, text)
        location = self.location(path)
        inner = [location.removeprefix(root) for root in self._roots if holds(root, location)]
        if not inner:
            raise Excluded("its source folder has a build file, which the server would run")
        if skipped := next(filter(None, map(_SKIPPED_FOLDER.search, inner)), None):
            raise Excluded(f"the server passes over any folder named {skipped[1]}")

    async def ask(self, path: str, tape: EventSink) -> CheckResult:
        """The server leaves out syntax errors, but its formatter refuses a file that has one."""
        about = {"textDocument": {"uri": self.server.documents.uri(path)}}
        params = about | {"options": {"tabSize": 4, "insertSpaces": True}}
        try:
            await self.server.client.request("textDocument/formatting", params, tape, CHECK_SECONDS)
        except ServerRefusal as refusal:
            if refusal.response and parse_error(refusal.response.message):
                return CheckResult("parsed", [refusal.response])
        return await super().ask(path, tape)

    async def prompt(self, path: str, tape: EventSink) -> Response:
        server, documents = self.server, self.server.documents
        while self._created:  # The others see a new file only if it was first met by opening it.
            if (text := server.disk.peek(new := self._created.pop())) is not None:
                with documents.borrowed(new, text):
                    documents.reopen(new, partial(self._forget, new))
        nothing = {"command": "lsptape.none", "arguments": []}
        response = await server.client.request(
            "workspace/executeCommand", nothing, tape, CHECK_SECONDS, path
        )
        if path in documents.open:
            documents.reopen(path, partial(self._forget, path))
            self._closing, self._is_compiling = path, False
            await self.until_pushed(path)
        return response

    def _forget(self, path: str) -> None:
        gone = {"uri": self.server.documents.uri(path), "type": int(Kind.DELETED)}
        self.server.client.notify(WATCHED, {"changes": [gone]}, ())

    def takes(self, path: str, push: Json) -> bool:
        return self._is_compiling

    def on_message(self, event: Received) -> None:
        super().on_message(event)
        match event.method, event.message.get("params"):
            case "window/logMessage", {"message": str(words)} if " Linting " in words:
                self._is_compiling = self._closing is None
            case "textDocument/publishDiagnostics", _ if event.path == self._closing:
                self._closing = None

    def on_changes(self, changes: list[Change], version: int) -> None:
        new = (each.path for each in changes if each.kind is Kind.CREATED)
        self._created.update(filter(self.server.spec.covers, new))

    def misjudgement(self, path: str, diagnostics: list[Json]) -> str | None:
        errors = [each for each in diagnostics if each.get("severity") == ERROR]
        codes = {each.get("code") for each in errors} - {None}
        names = {n for each in errors for n in _NOT_FOUND.findall(str(each.get("message")))}
        if codes & _TOO_NEW:
            return "it needs a newer Kotlin, or other flags, than the server's compiler has"
        if codes & _CLASHES and len({os.path.dirname(root) for root in self._roots}) > 1:
            return "its names clash with others, but the server takes all modules for one"
        if codes and (plugin := _COMPILER_PLUGIN.search(self.set_of(path).settings)):
            return f"the server finds errors in it, but lacks the compiler's {plugin[0]} plugin"
        return self.unseen_source(path, names, (".kt", ".java"))


KOTLIN = built_language(
    ServerSpec(
        "kotlin",
        {".kt": "kotlin"},
        (
            Launch(
                ("kotlin-language-server",),
                # Its analysis is that of Kotlin 1, whose warnings Kotlin 2 mostly does not give.
                false_alarms=("Warning: *",),
                checker=KotlinChecker,
            ),
        ),
        install="install kotlin-language-server (Homebrew or conda-forge), and Java",
        imported=(".java",),
        sample={"Planted.kt": 'val count: Int = "one"\n'},
    )
)
