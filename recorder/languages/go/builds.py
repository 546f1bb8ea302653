"""Which Go files the `go` command builds, and how gopls is brought to judge just those."""

import asyncio
import os
import posixpath
import re
from collections.abc import Mapping
from pathlib import Path

from ....replay.model.paths import upwards
from ...lsp.client import EventSink, Excluded, ServerRefusal
from ...lsp.diagnostics import CHECK_SECONDS, Checker, CheckResult
from ...lsp.server import Server
from ...workspace.disk import Change
from ...workspace.sources import read_if_possible
from ...workspace.tree import Kind

_IN_NO_PACKAGE = "no package metadata"
_COMMAND = "workspace/executeCommand"
_NAMES_A_SYSTEM = re.compile(
    r"_(aix|android|darwin|dragonfly|hurd|illumos|ios|js|linux|nacl|plan9|solaris|wasip1|windows|zos"
    r"|\w+bsd|386|amd64\w*|arm\w*|loong64|mips\w*|ppc\w*|riscv\w*|s390x?|sparc\w*|wasm)(_test)?\."
)
# `go run` takes such a file by itself, and so does gopls.
_SCRIPT = re.compile(r"\A(?>.*?^//go:build ignore\s*$).*?^package main\b", re.MULTILINE | re.DOTALL)
_CONSTRAINT = re.compile(r"^//(?:go:build| \+build)[ \t]++(.*\S)", re.MULTILINE)
_EMBED = re.compile(r"^[ \t]*//go:embed[ \t](.*)", re.MULTILINE)
_PATTERN = re.compile(r'"([^"]*)"|`([^`]*)`|(\S+)')


class GoChecker(Checker):
    """gopls loads the build for another system only while a file of it is open, which is slow."""

    def __init__(self, server: Server) -> None:
        super().__init__(server)
        # The files that are neither in a changed package nor import one: none is worth opening.
        self._far: set[str] = set()
        self._one_build_at_a_time = asyncio.Lock()
        self._is_listed, self._listing = True, asyncio.Lock()

    async def can_affect(self, path: str, text: str, changed: Mapping[str, bool]) -> bool:
        root, folders = self.server.client.workspace, set(map(posixpath.dirname, changed))
        names = (posixpath.basename(folder or root) for folder in folders)
        is_near = posixpath.dirname(path) in folders or any(f'/{n}"' in text for n in names)
        (self._far.discard if is_near or not changed else self._far.add)(path)
        return await super().can_affect(path, text, changed)

    async def passes_over(self, path: str, text: str) -> str | None:
        cause = "a search covers one build, and its name or constraint may keep it out of that"
        return await super().passes_over(path, text) or (
            cause if _may_be_left_out(path, text) else None
        )

    async def peek(self, path: str, text: str, whole: bool) -> CheckResult:
        await self._until_listed(path)
        if not _may_be_left_out(path, text):
            return await super().peek(path, text, whole)
        async with self._one_build_at_a_time:
            try:
                return await super().peek(path, text, whole)
            except Excluded:
                if path in self._far:
                    raise
            with self.server.documents.borrowed(path, text):
                return await self.ask(path, self.server.client.own)

    async def ask(self, path: str, tape: EventSink) -> CheckResult:
        document = self.server.documents.open.get(path)
        text = document.text if document else self._text(path)
        if not _may_be_left_out(path, text):
            return await super().ask(path, tape)
        try:
            if await self._has_package(path):
                return await super().ask(path, tape)
        except ServerRefusal as error:
            if _IN_NO_PACKAGE not in str(error):
                raise
        found = _CONSTRAINT.search(text)
        rule = f"its constraint `{found[1]}`" if found else "the system in its name"
        raise Excluded(f"this build leaves it out, by {rule}")

    def on_changes(self, changes: list[Change], version: int) -> None:
        """Has gopls list anew the packages that gain a file, or embed one that comes or goes.

        It does so only for a text that it sees change, and it may have read a new file already.
        """
        documents, spec = self.server.documents, self.server.spec
        moved = [change for change in changes if change.kind is not Kind.CHANGED]
        new = {
            posixpath.dirname(each.path): each.path
            for each in moved
            if each.text and spec.covers(each.path) and not _may_be_left_out(each.path, each.text)
        }
        for source in {each for c in moved for each in spec.embedders(c.path)}.union(new.values()):
            documents.pretend(source, self._text(source), "")
        documents.stop_pretending()
        self._is_listed &= not new

    def on_document(self, path: str, method: str) -> None:
        if self.server.spec.covers(path) and not Path(self.server.client.workspace, path).exists():
            self._is_listed = False

    async def _until_listed(self, path: str) -> None:
        """Has gopls list all its packages at once, after a file has come or gone. It forgets those
        that depend on the file, and each pull would run `go list` for its own.
        """
        async with self._listing:
            if not self._is_listed:
                self._is_listed = True
                await self._ask_for_package(path)

    async def _has_package(self, path: str) -> bool:
        """Whether a loaded build has a package in the file's folder. If not, gopls would judge the
        file as a package by itself.
        """
        # It lists only the packages of modules.
        if module_of(self.server.client.workspace, path) is None or self._has_usual_sibling(path):
            return True
        return await self._ask_for_package(path)

    async def _ask_for_package(self, path: str) -> bool:
        """Whether gopls has a package for a file. It answers once it has loaded every build."""
        client, files = self.server.client, {"Files": [self.server.documents.uri(path)]}
        params = {"command": "gopls.packages", "arguments": [files]}
        try:
            reply = await client.request(_COMMAND, params, client.own, CHECK_SECONDS)
        except ServerRefusal:
            return True
        return bool((reply.result or {}).get("Packages"))

    def _has_usual_sibling(self, path: str) -> bool:
        siblings = Path(self.server.client.workspace, path).parent.glob("[!_.]*.go")
        return any(
            not _CONSTRAINT.search(self._text(str(each)))
            for each in siblings
            if not _NAMES_A_SYSTEM.search(each.name)
        )

    def _text(self, path: str) -> str:
        return read_if_possible(self.server.client.workspace, path) or ""


def exclusion(workspace: str, path: str, text: str) -> str | None:
    """`./...` passes over these names, from the file's module down."""
    for name in path.removeprefix(module_of(workspace, path) or "").split("/"):
        if name == "testdata":
            return "go builds nothing in `testdata`"
        if name.startswith(("_", ".")):
            return f"go skips files and folders whose names start with `{name[0]}`"
    return None


def embedded(text: str) -> list[str]:
    """The patterns of a file's `//go:embed` directives."""
    lines = _EMBED.findall(text) if "//go:embed" in text else ()
    return ["".join(each).removeprefix("all:") for line in lines for each in _PATTERN.findall(line)]


def _may_be_left_out(path: str, text: str) -> bool:
    is_restricted = _NAMES_A_SYSTEM.search(posixpath.basename(path)) or _CONSTRAINT.search(text)
    return bool(is_restricted) and not _SCRIPT.search(text)


def module_of(workspace: str, path: str) -> str | None:
    folders = upwards(posixpath.dirname(path))
    return next((f for f in folders if os.path.exists(os.path.join(workspace, f, "go.mod"))), None)
