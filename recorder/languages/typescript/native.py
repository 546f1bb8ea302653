"""Asking TypeScript 7's own server, and its command line for what the server cannot tell."""

import asyncio
import os
import signal
from contextlib import suppress
from hashlib import sha256
from subprocess import DEVNULL, PIPE

from ....replay.model.events import Json
from ....replay.protocol.uris import relative
from ...lsp.client import EventSink, ServerError
from ...lsp.diagnostics import CHECK_SECONDS, CheckResult
from ...lsp.server import Server
from ...workspace.disk import Change
from ...workspace.sources import read_if_possible
from .loaded import TsProject
from .projects import ProjectChecker
from .tsc_output import ERROR, PLAIN, UNBUILT, diagnostic


class NativeChecker(ProjectChecker):
    """The server lists no project's files, and judges a file in only one project."""

    def __init__(self, server: Server) -> None:
        super().__init__(server)
        # By config, the errors in each file since the last change.
        self._compiled: dict[str, asyncio.Task[dict[str, list[Json]]]] = {}
        self._one_compiler, self._one_listing = asyncio.Lock(), asyncio.Lock()

    def on_changes(self, changes: list[Change], version: int) -> None:
        super().on_changes(changes, version)
        self._compiled = {}

    def earlier_push(self, path: str, version: int) -> Json | None:
        """The compiler reads only the disk, so its baseline must come from a mirror."""
        if path in self._faulted:
            raise KeyError(path)
        return None

    async def _add_verdict(
        self, result: CheckResult, project: TsProject, path: str, tape: EventSink
    ) -> CheckResult:
        if project.config not in self._compiled:
            self._compiled[project.config] = asyncio.create_task(self._compile(project.config))
        errors = (await asyncio.shield(self._compiled[project.config])).get(path, [])
        known = set(map(_identity, result.diagnostics))
        new = [each for each in errors if _identity(each) not in known]
        return result._replace(added=(*result.added, {"result": {"items": new}})) if new else result

    async def _load(self, config: str) -> TsProject:
        """Lists it, which takes the server no memory."""
        project = self._projects.get(location := self._absolute(config))
        if project is None or project.is_stale:
            async with self._one_listing:  # Else each file of one `check` would run its own `tsc`.
                project = self._projects.get(location)
                if project is None or project.is_stale:
                    project = self._note_project(location, await self._list(location), config)
        return project

    async def _find_project(self, path: str, text: str) -> None:
        """Looks as the server would, in each config above the file, for as long as lists tell."""
        for config in self._configs_above(path) if self._needs_project(path) else ():
            project = await self._load(config)
            if project.files is None:
                break
            if path in project.files:
                self._configs[path] = project.config
                return
        else:
            self._configs[path] = None if self._needs_project(path) else ""
            return
        await super()._find_project(path, text)

    async def _config_of(self, path: str) -> str:
        client = self.server.client
        params = {"textDocument": {"uri": self.server.documents.uri(path)}}
        info = await client.request("custom/projectInfo", params, client.own, CHECK_SECONDS)
        return str((info.result or {}).get("configFilePath") or "")

    async def _describe(self, path: str) -> tuple[str, list[str] | None]:
        config = await self._config_of(path)
        return config, await self._list(config) if config else None

    async def _list(self, config: str) -> list[str] | None:
        """None for a project with references: it would list their outputs, not their sources."""
        if '"references"' in (read_if_possible("/", config) or ""):
            return None
        lines = (await self._tsc(config, "--listFilesOnly"))[1].splitlines()
        return [line for line in lines if line.startswith("/")] or None

    async def _compile(self, config: str) -> dict[str, list[Json]]:
        """Each run starts from the last one's results, which are kept outside the workspace."""
        memory = f"{self.server.site.scratch}/{sha256(os.fsencode(config)).hexdigest()}.tsbuildinfo"
        # A source outside its `rootDir` would stop it before it checks any.
        options = "--noEmit", "--incremental", "--tsBuildInfoFile", memory, "--rootDir", "/", *PLAIN
        async with self._one_compiler:
            if self._compiled.get(config) is asyncio.current_task():
                status, output = await self._tsc(config, *options)
            else:
                return {}  # A change has come since, so whoever asked has to ask again.
        if not (errors := list(ERROR.finditer(output))) and status:
            raise ServerError(f"tsc exited with status {status} on a project that imports it")
        client, found = self.server.client, dict[str, list[Json]]()
        for error in (each for each in errors if each["file"] and int(each["code"]) != UNBUILT):
            location = os.path.normpath(os.path.join(client.root, error["file"]))
            found.setdefault(relative(client.workspace, location), []).append(
                diagnostic(error, "ts")
            )
        return found

    async def _tsc(self, config: str, *options: str) -> tuple[int | None, str]:
        program = (word for word in self.server.launch.command if word not in ("--lsp", "--stdio"))
        command = *program, "--project", config, *options
        tsc = await asyncio.create_subprocess_exec(
            *command,
            process_group=0,
            stdout=PIPE,
            stderr=DEVNULL,
            cwd=self.server.client.root,
            env=self.server.env,
        )
        try:
            output, _ = await tsc.communicate()
        except asyncio.CancelledError:
            with suppress(ProcessLookupError):
                os.killpg(tsc.pid, signal.SIGKILL)  # The compiler is a child of Node's.
            raise
        return tsc.returncode, os.fsdecode(output)


def _identity(found: Json) -> object:
    start = found["range"]["start"]
    return start["line"], start["character"], found.get("code"), found.get("severity", 1)
