"""ESLint, through eslint_server.py. It has no server of its own."""

import asyncio
import posixpath
from typing import ClassVar

from ...lsp.client import EventSink
from ...lsp.diagnostics import CheckResult
from ...lsp.server import Server
from ...lsp.spec import Launch, Linter, ServerSpec, Surroundings
from ...workspace.manifests import read_jsonc
from .common import (
    NODE_INSTALLS,
    SCRIPTS,
    LintChecker,
    configs_of,
    is_broken_with,
    resting_on,
    served_by,
)

FLAT = tuple(f"eslint.config.{each}" for each in ("js", "mjs", "cjs", "ts", "mts", "cts"))
_LEGACY = tuple(f".eslintrc{each}" for each in (".js", ".cjs", ".yaml", ".yml", ".json", ""))
# A worker that knows a package's types can take 1 GB, and each package may have its own.
MAX_WORKERS = 3
# Tells a server to stop its worker, which it starts again when it is next asked.
REST = "lsptape/rest"


class ESLintChecker(LintChecker):
    """Only the servers that were asked last keep their workers."""

    _turns: ClassVar = asyncio.Semaphore(MAX_WORKERS)
    # Each with whether it is being asked now. The latest comes last.
    _working: ClassVar[dict[Server, bool]] = {}

    def __init__(self, server: Server) -> None:
        super().__init__(server)
        self._own_turn = asyncio.Lock()

    async def ask(self, path: str, tape: EventSink) -> CheckResult:
        working = self._working
        async with self._own_turn, self._turns:
            working.pop(self.server, None)
            if len(working) == MAX_WORKERS:
                idle = (each for each in working if not working[each])
                del working[resting := min(idle, key=lambda each: not each.exited)]
                resting.client.notify(REST, {}, ())
            working[self.server] = True
            try:
                return await super().ask(path, tape)
            finally:
                working[self.server] = False


def _is_config(file: str) -> bool:
    if not file.endswith("package.json"):
        return True
    manifest = read_jsonc(file)
    return "eslintConfig" in manifest or is_broken_with(file, manifest, '"eslintConfig"')


def _is_root(config: str) -> bool:
    return posixpath.basename(config) in FLAT


def _adapt(spec: ServerSpec, around: Surroundings) -> ServerSpec:
    """Any configuration is code, or can name a plugin or a parser that is."""
    configs = configs_of(spec, around, lambda config: ())
    return resting_on(spec, configs, around.waiting_for_trust(configs))


ESLINT = ServerSpec(
    "eslint",
    SCRIPTS,
    (
        Launch(
            ("eslint",),
            fit=served_by(f"{__name__}_server"),
            checker=ESLintChecker,
            halting=("eslint",),
            # jiti would keep a cache in the project. Where CI is set, typescript-eslint would take
            # a second look at a file for a round of `--fix`, and forget its types.
            env={"JITI_FS_CACHE": "false", "TSESTREE_SINGLE_RUN": "false"},
        ),
    ),
    install="npm i -D eslint",
    linter=Linter((*FLAT, *_LEGACY, "package.json"), _is_config, _is_root),
    independent=True,
    restart_triggers=NODE_INSTALLS,
    adapt=_adapt,
    sample={
        "planted.js": "debugger;\n",
        "package.json": '{"type": "module"}\n',
        "eslint.config.js": 'export default [{ rules: { "no-debugger": "error" } }];\n',
    },
)
