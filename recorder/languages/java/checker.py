"""Asking jdtls about one file, without the waits before its own pushes."""

import asyncio
import re
import shutil
from pathlib import Path

from msgspec.structs import replace

from ....replay.model.diagnostic import ERROR
from ....replay.model.events import Json, Received
from ....replay.protocol.sync import CHANGE, PUSH, WATCHED
from ....replay.protocol.uris import to_uri
from ...lsp.client import EventSink, Excluded, Response, ServerError
from ...lsp.diagnostics import CHECK_SECONDS, CheckResult
from ...lsp.prompting import PromptedChecker
from ...lsp.server import Server
from ...lsp.spec import merged
from ...workspace.disk import Change
from ...workspace.tree import Kind
from ..jvm.checker import BuildChecker, quoting
from ..jvm.source_sets import DESCRIPTOR
from ..jvm.tools import UTF8_NAMES, find_jdk
from .eclipse import is_module, write_projects

_OFF = {"enabled": False}
_NO_BUILDS = {
    "java": {
        "import": {"maven": _OFF, "gradle": _OFF},
        "autobuild": _OFF,
        "maven": {"downloadSources": False},
        "eclipse": {"downloadSources": False},
        "edit": {"validateAllOpenBuffersOnChanges": False},
        "symbols": {"includeSourceMethodDeclarations": True},
    }
}
_JVM_OPTIONS = "-Xms128m", "-XX:+UseSerialGC", "-Dlog.level=ERROR"
_NOT_FOUND = re.compile(r"[\w.]+(?= cannot be resolved| is inconsistent)|(?<=missing type )\w+")
_MODULE_FLAG = re.compile(r"--(add-(exports|modules|reads)|patch-module)")
# Eclipse's codes for a file that none of its projects compiles, and for a misplaced package.
_IN_NO_PROJECT, _WRONG_FOLDER = {"16", "32"}, "536871240"
_MARK_REFUSED: Json = {
    "range": {"start": {"line": 0, "character": 0}, "end": {"line": 0, "character": 0}},
    "severity": ERROR,
    "source": "javac",
    "message": "illegal character: '\\ufeff'. Save the file without a byte order mark (BOM)",
}


class JdtlsChecker(BuildChecker, PromptedChecker):
    """A command makes it compile a file and push the result, and only then reply."""

    def __init__(self, server: Server) -> None:
        super().__init__(server)
        self._jdk = find_jdk(server.site.env)
        self._has_events = True
        self._markers_sent = self._markers_seen = 0
        # The open files whose new declarations the others cannot see until a timer has run.
        self._unsettled: set[str] = set()
        self._heard: dict[str, list[object]] = {}

    async def before_start(self) -> None:
        await super().before_start()
        launch, scratch = self.server.launch, Path(self.server.site.scratch)
        await asyncio.to_thread(shutil.rmtree, scratch / "data", ignore_errors=True)
        await asyncio.to_thread(write_projects, self.sets, scratch / "projects", self._jdk)
        settings = merged(launch.settings, _NO_BUILDS)
        options = {"workspaceFolders": [(scratch / "projects").as_uri()], "settings": settings}
        flags = [f"--jvm-arg={each}" for each in _JVM_OPTIONS]
        folders = "-data", f"{scratch}/data", "-configuration", f"{scratch}/configuration"
        # Its Gradle plugin would download this list at each start.
        (versions := scratch / "tooling/gradle/versions.json").parent.mkdir(
            parents=True, exist_ok=True
        )
        versions.write_text("[]")
        self.server.launch = replace(
            launch,
            command=(*launch.command, *flags, *folders),
            options=merged(launch.options or {}, options),
            settings=settings,
            env=launch.env | UTF8_NAMES | {"XDG_CACHE_HOME": str(scratch)},
        )

    async def admit(self, path: str, text: str) -> None:
        await super().admit(path, text)
        if path.endswith(DESCRIPTOR) and not is_module(self.set_of(path), self.sets):
            raise Excluded("its sources are checked on a classpath, since they need a plain one's")

    def misses(self, change: Change) -> bool:
        is_descriptor = change.path.endswith(DESCRIPTOR) and not change.ignored
        return super().misses(change) or (is_descriptor and change.kind is not Kind.CHANGED)

    async def ask(self, path: str, tape: EventSink) -> CheckResult:
        result = await super().ask(path, tape)
        is_marked = (self.server.documents.open[path].sent or "").startswith("\ufeff")
        added = ({"result": {"items": [_MARK_REFUSED]}},) if is_marked else ()
        return result._replace(added=added)

    async def prompt(self, path: str, tape: EventSink) -> Response:
        await self._until_events_are_handled()
        client, version = self.server.client, self.version(path)
        others = self._unsettled - {path}
        self._unsettled -= others
        arguments = [self.server.documents.uri(path), "thisFile", False, bool(others)]
        command = {"command": "java.project.refreshDiagnostics", "arguments": arguments}
        heard = self._heard[path] = list[object]()
        try:
            response = await client.request(
                "workspace/executeCommand", command, tape, CHECK_SECONDS, path
            )
        except BaseException:
            self._unsettled |= others
            raise
        finally:
            del self._heard[path]
        if self.version(path) != version or any(each != heard[0] for each in heard):
            self.pushes.pop(path, None)  # One of them is its own, and may be of an older text.
        elif not heard:
            raise ServerError(f"{client.label} reported nothing on it")
        return response

    async def _until_events_are_handled(self) -> None:
        """It queues file events until it has started, and answers a deletion with a push."""
        if self._has_events:
            self._has_events, self._markers_sent = False, self._markers_sent + 1
            marker = {"uri": self._marker, "type": int(Kind.DELETED)}
            self.server.client.notify(WATCHED, {"changes": [marker]}, ())
        await self.server.until(lambda: self._markers_seen >= self._markers_sent)

    @property
    def _marker(self) -> str:
        return to_uri(self.server.site.scratch, "marker")

    def on_message(self, event: Received) -> None:
        super().on_message(event)
        if event.method == PUSH and event.path:
            if event.path in self._heard:
                self._heard[event.path].append(event.message["params"])
            elif self.server.documents.uri(event.path) == self._marker:
                self._markers_seen += 1

    def on_document(self, path: str, method: str) -> None:
        super().on_document(path, method)
        self._has_events |= method == WATCHED
        if method == CHANGE:
            self._unsettled.add(path)

    def misjudgement(self, path: str, diagnostics: list[Json]) -> str | None:
        codes = {str(each.get("code")) for each in diagnostics}
        errors = [each for each in diagnostics if each.get("severity") == ERROR]
        if codes & _IN_NO_PROJECT:
            return "its classpath is unknown: it lies in no source folder"
        if _WRONG_FOLDER in codes:
            return "its folder does not match its package, which javac allows and jdtls does not"
        if errors and (cause := self._doubt(path, errors)):
            return quoting(errors, cause)
        missing = (name for each in errors for name in _NOT_FOUND.findall(each["message"]))
        names = {part for name in missing for part in name.split(".")}
        return self.unseen_name(path, names)

    def _doubt(self, path: str, errors: list[Json]) -> str | None:
        own, words = self.set_of(path), str([each["message"] for each in errors])
        if 0 < self._jdk.version < own.java_version:
            return f"it is built for Java {own.java_version}, and jdtls runs on {self._jdk.version}"
        if "accessible from more than one module" in words:
            return "all of its libraries are taken for modules"
        flag = _MODULE_FLAG.search(own.settings)
        if flag and ("not accessible" in words or _NOT_FOUND.search(words)):
            return f"the build's {flag[0]} is not applied"
        if own.limits_library and own.java_version == 8 and re.search(r"\bsun\b", words):
            return "Java 8's internal classes are not seen"
        return self.unseen_code(path, (".java",))
