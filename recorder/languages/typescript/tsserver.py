"""Asking tsserver itself, through typescript-language-server."""

import asyncio
from typing import Any

from msgspec.structs import replace

from ...lsp.client import EventSink, Response, ServerError, ServerRefusal
from ...lsp.diagnostics import CHECK_SECONDS, Checker, CheckResult
from ...lsp.server import Server
from .loaded import TsProject
from .projects import ProjectChecker

TSSERVER_COMMAND = "typescript.tsserverRequest"
TSSERVER_PASSES = (
    "syntacticDiagnosticsSync",
    "semanticDiagnosticsSync",
    "suggestionDiagnosticsSync",
)
_NOT_IN_THE_PROJECT = "Could not find source file"


class TsserverChecker(ProjectChecker):
    """Asks tsserver itself, which answers at once, and knows the files of each project."""

    counts_separators = can_name_project = True

    def on_started(self) -> None:
        self.server.capabilities.update({"diagnosticProvider": True})

    async def ask(self, path: str, tape: EventSink) -> CheckResult:
        return await self._passes(TSSERVER_PASSES, path, tape)

    async def _peek(self, path: str, whole: bool) -> CheckResult:
        own, project = self.server.client.own, self._configs.get(path)
        result = await self._passes(TSSERVER_PASSES[:2], path, own, project)
        if whole or result.shows():
            result.responses.extend(
                (await self._passes(TSSERVER_PASSES[2:], path, own, project)).responses
            )
        return result

    async def _add_verdict(
        self, result: CheckResult, project: TsProject, path: str, tape: EventSink
    ) -> CheckResult:
        file = {"file": self._absolute(path), "projectFileName": project.config}
        try:
            more = await tsserver(self.server, "semanticDiagnosticsSync", file, tape, path)
        except ServerRefusal as error:
            if _NOT_IN_THE_PROJECT in str(error):  # The import is gone, or an old text is shown.
                return result
            raise
        return result._replace(responses=[*result.responses, more])

    async def _config_of(self, path: str) -> str:
        return (await self._describe(path, with_files=False))[0]

    async def _describe(self, path: str, with_files: bool = True) -> tuple[str, list[str] | None]:
        arguments = {"file": self._absolute(path), "needFileNameList": with_files}
        match (
            await tsserver(self.server, "projectInfo", arguments, self.server.client.own)
        ).result:
            case {"body": {"configFileName": str(config)} as body}:
                return (
                    ("", None)
                    if config.startswith("/dev/null")
                    else (config, body.get("fileNames"))
                )
        raise ServerError(f"{self.server.client.label} names no project for it")

    async def _passes(
        self, names: tuple[str, ...], path: str, tape: EventSink, project: str | None = None
    ) -> CheckResult:
        # A file that is not open is in several programs, and would be judged in the first.
        is_named = project and path not in self.server.documents.open
        file = {"file": self._absolute(path)} | ({"projectFileName": project} if is_named else {})
        passes = (tsserver(self.server, name, file, tape, path) for name in names)
        return CheckResult("tsserver", await asyncio.gather(*passes))


class UnknownChecker(Checker):
    """For a program of an unknown name, which may wrap tsserver and then says so as it starts."""

    def on_started(self) -> None:
        if speaks_tsserver(self.server):
            self.server.launch = replace(self.server.launch, pull_only=True)
            self.server.checker = TsserverChecker(self.server)
            self.server.checker.on_started()


def speaks_tsserver(server: Server) -> bool:
    commands = server.capabilities.option("executeCommandProvider", "commands")
    return TSSERVER_COMMAND in (commands or ())


async def tsserver(
    server: Server, name: str, arguments: Any, tape: EventSink | None, path: str | None = None
) -> Response:
    params = {"command": TSSERVER_COMMAND, "arguments": [name, arguments]}
    return await server.client.request(
        "workspace/executeCommand", params, tape, CHECK_SECONDS, path
    )
