"""Asking clangd about one file, and telling its findings from those of the build."""

import asyncio
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from msgspec.structs import replace

from ....replay.model.diagnostic import ERROR
from ....replay.model.events import Json, Received
from ....replay.protocol.sync import CHANGE, CLOSE, OPEN
from ...lsp.client import EventSink, Excluded, Response
from ...lsp.diagnostics import CheckResult
from ...lsp.prompting import PromptedChecker
from ...lsp.server import Server
from ...workspace.disk import Change
from ...workspace.sources import read_if_possible
from ...workspace.tree import Kind
from .bodies import WholeCompiler
from .flags import CLANGD_FILES, commands, copy_database, database_in, with_flags
from .includes import Includes, included_names, is_source

_DIRECTIVE = re.compile(r"^[ \t]*#.*", re.MULTILINE)
# What clang says where a declaration or a macro is missing.
_LACKS_A_NAME = re.compile(
    r"unknown_typename|undeclared_|no_template|expected_fn_body|ident_list_in_fn|-Wimplicit-"
)
_FOR_ANOTHER_SYSTEM = {"pp_file_not_found", "pp_hash_error"}
_GENERATED_HEADER = re.compile(r"'(?:\S*/)?(?:(?:ui|moc)_\S+|\S+(?:\.pb\.h|\.moc|generated\.h))'")


class ClangdChecker(PromptedChecker):
    """clangd answers a change from the headers that it has compiled, even if those are outdated.

    So a file is opened anew once its directives, or any file that it may include, have changed.
    """

    def __init__(self, server: Server) -> None:
        super().__init__(server)
        self._includes = Includes(server.disk)
        # For each open file, its directives when it was opened, and the others changed since.
        self._directives: dict[str, list[str]] = {}
        self._changed: dict[str, set[str]] = {}
        self._whole = WholeCompiler(server)
        # The sources that have had an error which only a second look finds.
        self._faulted: set[str] = set()

    async def before_start(self) -> None:
        site, launch = self.server.site, self.server.launch
        flags = ["--use-dirty-headers", "--clang-tidy=false"]
        if await asyncio.to_thread(copy_database, site, launch, self.server.env.get("PATH", "")):
            flags.append(f"--compile-commands-dir={site.scratch}")
        originals = f"--compile-commands-dir={os.path.dirname(site.scratch)}"  # In a mirror.
        command = tuple(word for word in launch.command if word != originals)
        self.server.launch = replace(launch, command=with_flags(command, *flags))

    async def admit(self, path: str, text: str) -> None:
        if self.server.launch.withheld:
            raise Excluded(self.server.launch.withheld)
        if not self.server.site.base:  # A mirror is asked only about what its original admits.
            await super().admit(path, text)

    async def can_affect(self, path: str, text: str, changed: Mapping[str, bool]) -> bool:
        if changed and path not in changed and not self._may_include(path, text, changed):
            return False
        return await super().can_affect(path, text, changed)

    async def prompt(self, path: str, tape: EventSink) -> Response:
        text, changed = self.server.documents.open[path].sent or "", self._changed[path]
        if (
            self._directives[path] != _DIRECTIVE.findall(text)
            or not all(map(is_source, changed))
            or (changed and self._may_include(path, text, changed))
        ):
            self.server.documents.reopen(path)
        self._changed[path], version = set(), self.version(path)
        response = await self.hover(path, tape)  # It also ends clangd's wait for more typing.
        if self.version(path) == version:
            await self.until_pushed(path)
        return response

    async def second_look(
        self, result: CheckResult, path: str, tape: EventSink, hurried: bool
    ) -> CheckResult:
        """Adds a source's errors that come from the bodies of included functions."""
        document = self.server.documents.open.get(path)
        text = document.sent if document else read_if_possible(self.server.client.workspace, path)
        if not (text and is_source(path) and included_names(text)):
            return result
        if hurried and path not in self._faulted:
            return result._replace(deferred=True)
        known = {_line(each) for each in result.diagnostics if each.get("severity") == ERROR}
        more = [each for each in await self._whole.errors(path, text) if _line(each) not in known]
        if not more:
            return result
        self._faulted.add(path)
        return result._replace(added=({"result": {"items": more}},))

    def disowns(self, response: Response) -> bool:
        return self._whole.is_named_in(response.result)

    def on_message(self, event: Received) -> None:
        super().on_message(event)
        self._whole.on_message(event)

    def takes(self, path: str, push: Json) -> bool:
        return push.get("version") == self.version(path)

    def on_document(self, path: str, method: str) -> None:
        super().on_document(path, method)
        if method == OPEN:
            text = self.server.documents.open[path].sent or ""
            self._directives[path], self._changed[path] = _DIRECTIVE.findall(text), set()
        elif method == CLOSE:
            del self._directives[path], self._changed[path]
        else:
            for other, changed in self._changed.items():
                if method != CHANGE or other != path:
                    changed.add(path)

    def on_changes(self, changes: list[Change], version: int) -> None:
        for change in changes:
            self._includes.forget(change.path, change.kind is not Kind.CHANGED)

    def misjudgement(self, path: str, diagnostics: list[Json]) -> str | None:
        lost = [str(d.get("message")) for d in diagnostics if d.get("code") == "pp_file_not_found"]
        if name := next(filter(None, map(_GENERATED_HEADER.search, lost)), None):
            return f"it includes {name[0]}, which the build has yet to generate"
        errors = [str(each.get("code")) for each in diagnostics if each.get("severity") == ERROR]
        if is_source(path):
            return None
        compiled = commands(database_in(self.server.client.root)).values()
        first = (n for each in compiled for n in (Path(each.file).name, *each.forced_includes))
        if errors and compiled and not self._includes.may_include(first, [path]):
            return "no file that the build compiles includes it"
        codes = [str(each.get("code")) for each in diagnostics]
        if any(map(_LACKS_A_NAME.match, codes)):
            cause = "it uses names that it does not declare, which its includers may supply"
        elif not _FOR_ANOTHER_SYSTEM.isdisjoint(codes):
            cause = "it lacks a header or has an #error, and may be included only on other systems"
        else:
            return None
        return None if self._must_stand_alone(path) else cause

    def _must_stand_alone(self, path: str) -> bool:
        """clangd compiles a header alone. Only one that is included first is sure to allow that."""
        header = Path(self.server.client.workspace, path)
        near = (*header.parent.glob("*"), *header.parent.parent.glob(f"*/{header.stem}.c*"))
        others = (str(e) for e in near if e != header and self.server.spec.covers(str(e)))
        includes = [included_names(read_if_possible("/", each) or "") for each in others]
        return not any(includes) or any(names[:1] == [header.name] for names in includes)

    def _may_include(self, path: str, text: str, others: Iterable[str]) -> bool:
        client = self.server.client
        command = commands(database_in(client.root)).get(
            os.path.realpath(os.path.join(client.workspace, path))
        )
        flags = (read_if_possible(client.root, each) for each in CLANGD_FILES)
        forced = re.findall(r"[\w.+-]+", " ".join(filter(None, flags)))
        forced += command.forced_includes if command else []
        return self._includes.may_include([*forced, *included_names(text)], others)


def _line(diagnostic: Json) -> int:
    return int(diagnostic["range"]["start"]["line"])
