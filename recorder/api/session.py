"""An agent's session, for sync and for async code."""

import copy
import os
import re
from asyncio import to_thread
from collections.abc import Iterable, Mapping
from contextlib import closing
from secrets import token_hex
from typing import Any, Self

from ...replay.errors import UsageError
from ...replay.explain.why import Decision, why
from ..client.connection import switches
from ..client.log import is_swept, open_log
from ..hosts import tool
from ..hosts.tool import Tool
from .caller import Answer, Caller, StrPath

_WRITING_TOOL = re.compile("edit|write|patch|replace", re.IGNORECASE)


class _Base:
    """What `Session` and `AsyncSession` share."""

    def __init__(
        self,
        folder: StrPath = ".",
        *,
        name: str | None = None,
        tools: Iterable[str] | None = None,
        read_only: bool | None = None,
        allow_edits: bool = False,
    ) -> None:
        """Relative paths start from `folder`. A `name` that was used before resumes its session.

        `tools` names the agent's own tools. If none of them edits or writes, the session is
        read-only and gets no diagnostics unasked; `read_only` says so outright, either way.
        With `allow_edits`, the model gets `lsp_edit` too, and can change files through `call`.
        """
        if not os.path.isdir(folder):
            raise UsageError(f"{os.fspath(folder)} is not a folder")
        if isinstance(tools, str):
            raise UsageError("tools must be a list of names, not one string")
        identity = switches(os.environ, f"api-{token_hex(4)}")
        if read_only is None:
            writes = allow_edits or tools is None or any(map(_WRITING_TOOL.search, tools))
            read_only = not writes
        self.name: str = name or identity["session"]
        self.read_only: bool = read_only or identity["read_only"]
        identity |= {"session": self.name, "read_only": self.read_only, "host": "api"}
        self._tools = tool.TOOLS if allow_edits and not self.read_only else [tool.LSP]
        self._caller = Caller(os.path.abspath(folder), identity)

    @property
    def tools(self) -> list[Tool]:
        """`lsp` and, if allowed, `lsp_edit`; or nothing while no language server is registered."""
        return copy.deepcopy(self._tools) if tool.is_available(self._caller.places) else []

    def _why(self, path: StrPath, line: int | None) -> list[Decision]:
        places = self._caller.places
        with closing(open_log(places)) as log:
            file = places.identify(os.path.join(self._caller.folder, path))
            return why(log.tape(self.name), file, line, listed=is_swept(places, file))


class Session(_Base):
    """One agent's run in a workspace. What a method returns counts as delivered to the model."""

    def query(
        self,
        operation: str,
        file_path: StrPath | None = None,
        line: int | None = None,
        character: int | None = None,
        *,
        symbol: str | None = None,
        query: str | None = None,
        new_name: StrPath | None = None,
        offset: int | None = None,
    ) -> Answer:
        """Runs one operation of the `lsp` tool, which changes no file. Positions count from 1."""
        given = operation, file_path, line, character, symbol, query, new_name, offset
        return self.call(_arguments(*given))

    def apply(
        self,
        operation: str,
        file_path: StrPath | None = None,
        line: int | None = None,
        character: int | None = None,
        *,
        symbol: str | None = None,
        query: str | None = None,
        new_name: StrPath | None = None,
    ) -> Answer:
        """Makes a rename, a move or a quick fix, in all files or none, as this session's edit."""
        arguments = _arguments(operation, file_path, line, character, symbol, query, new_name)
        return self._caller.call(tool.LSP_EDIT.name, arguments, tool.TOOLS).accept()

    def call(self, arguments: Mapping[str, Any], tool: str = "lsp") -> Answer:
        """Runs one of `tools` on arguments as the model gave them, however wrong."""
        return self._caller.call(tool, arguments, self._tools).accept()

    def read(self, *paths: StrPath) -> None:
        """The agent has read these files, or is about to edit them: they get a baseline."""
        self._caller.report("read", paths).accept_text()

    def edited(self, *paths: StrPath) -> str:
        """These files changed, or are gone. Returns what to add to the tool's result, or ""."""
        return self._caller.report("edited", paths).accept_text()

    def turn(self, *, stopping: bool = False) -> str:
        """Returns what to put before the model now, or "".

        When `stopping`, that is the errors that it caused and left, and its unchecked files, once.
        """
        return self._caller.ask("turn", stopping=stopping).accept_text()

    def compacted(self) -> None:
        """The model's context was cut down, so what is outstanding should come again."""
        self._caller.ask("compacted").accept_text()

    def why(self, path: StrPath, line: int | None = None) -> list[Decision]:
        """What was decided about the diagnostics of a file, or of one line, oldest first."""
        return self._why(path, line)

    def close(self) -> None:
        """Ends the session. Its tape stays, and `why` still works."""
        self._caller.ask("end").accept_text()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncSession(_Base):
    """`Session` for asyncio. What a cancelled call would have delivered comes at the next turn."""

    async def query(
        self,
        operation: str,
        file_path: StrPath | None = None,
        line: int | None = None,
        character: int | None = None,
        *,
        symbol: str | None = None,
        query: str | None = None,
        new_name: StrPath | None = None,
        offset: int | None = None,
    ) -> Answer:
        given = operation, file_path, line, character, symbol, query, new_name, offset
        return await self.call(_arguments(*given))

    async def apply(
        self,
        operation: str,
        file_path: StrPath | None = None,
        line: int | None = None,
        character: int | None = None,
        *,
        symbol: str | None = None,
        query: str | None = None,
        new_name: StrPath | None = None,
    ) -> Answer:
        arguments = _arguments(operation, file_path, line, character, symbol, query, new_name)
        name = tool.LSP_EDIT.name
        return (await to_thread(self._caller.call, name, arguments, tool.TOOLS)).accept()

    async def call(self, arguments: Mapping[str, Any], tool: str = "lsp") -> Answer:
        return (await to_thread(self._caller.call, tool, arguments, self._tools)).accept()

    async def read(self, *paths: StrPath) -> None:
        (await to_thread(self._caller.report, "read", paths)).accept_text()

    async def edited(self, *paths: StrPath) -> str:
        return (await to_thread(self._caller.report, "edited", paths)).accept_text()

    async def turn(self, *, stopping: bool = False) -> str:
        return (await to_thread(self._caller.ask, "turn", stopping=stopping)).accept_text()

    async def compacted(self) -> None:
        (await to_thread(self._caller.ask, "compacted")).accept_text()

    async def why(self, path: StrPath, line: int | None = None) -> list[Decision]:
        return await to_thread(self._why, path, line)

    async def close(self) -> None:
        (await to_thread(self._caller.ask, "end")).accept_text()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def _arguments(*given: StrPath | int | None) -> dict[str, Any]:
    values = (os.fspath(each) if isinstance(each, os.PathLike) else each for each in given)
    return dict(zip(tool.ARGUMENTS, values, strict=False))
