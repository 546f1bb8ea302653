"""TypeScript and JavaScript: typescript-language-server, or else TypeScript 7's own server."""

import asyncio
import posixpath
import re
from typing import Any

from ..lsp.client import EventSink, Response
from ..lsp.diagnostics import CHECK_SECONDS, Checker, CheckResult
from ..lsp.server import Server
from ..lsp.spec import Launch, ServerSpec
from ..workspace.imports import ImportStyle

TSSERVER_COMMAND = "typescript.tsserverRequest"
TSSERVER_PASSES = (
    "syntacticDiagnosticsSync",
    "semanticDiagnosticsSync",
    "suggestionDiagnosticsSync",
)


class TsserverChecker(Checker):
    """Asks tsserver itself, where the server passes requests on to it."""

    def on_started(self) -> None:
        if speaks_tsserver(self.server):
            self.server.capabilities.update({"diagnosticProvider": True})

    async def ask(self, path: str, tape: EventSink) -> CheckResult:
        if not speaks_tsserver(self.server):
            return await super().ask(path, tape)
        file = {"file": posixpath.join(self.server.client.workspace, path)}
        passes = (tsserver(self.server, name, file, tape, path) for name in TSSERVER_PASSES)
        return CheckResult("tsserver", await asyncio.gather(*passes))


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


TYPESCRIPT = ServerSpec(
    "typescript",
    {
        **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
        **dict.fromkeys((".js", ".mjs", ".cjs"), "javascript"),
        ".tsx": "typescriptreact",
        ".jsx": "javascriptreact",
    },
    (
        Launch(
            ("typescript-language-server", "--stdio"),
            options={
                "disableAutomaticTypingAcquisition": True,
                "tsserver": {"useSyntaxServer": "never", "useClientFileWatcher": True},
            },
            wants_pushes=False,
            checks_unopened=True,
            checker=TsserverChecker,
        ),
        Launch(
            ("tsc", "--lsp", "--stdio"),
            settings={"typescript": {"disableAutomaticTypeAcquisition": True}},
            hover_formats=("markdown",),
            checks_unopened=True,
        ),
    ),
    install="npm i -g typescript-language-server typescript",
    markers=("tsconfig.json", "jsconfig.json", "package.json"),
    restart_triggers=("node_modules", "node_modules/@types", "node_modules/.package-lock.json"),
    imports=ImportStyle(
        re.compile(
            r"""\b(?:import|export)\b[\w\s,*${}]{0,2000}["'][^"'\n]+|(?:require|import)\(.*"""
        ),
        package_stems=("index",),
    ),
    sample={"planted.ts": 'export const count: number = "one";\n'},
)
