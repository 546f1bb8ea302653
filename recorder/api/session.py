"""An agent's session, for sync and for async code."""

import copy
import os
import re
from asyncio import to_thread
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass
from secrets import token_hex
from typing import Any, Self

from ...replay.errors import UsageError
from ...replay.explain.why import Decision, why
from ..client.connection import switches
from ..client.log import is_swept, open_log
from ..hosts import tool
from .caller import Answer, Caller, StrPath

_WRITING_TOOL = re.compile("edit|write|patch|replace", re.IGNORECASE)


@dataclass(frozen=True)
class Tool:
    """A tool to list to the model. `input_schema` is a JSON Schema."""

    name: str
    description: str
    input_schema: dict[str, Any]


class _Base:
    def __init__(
        self,
        folder: StrPath = ".",
        *,
        name: str | None = None,
        tools: Iterable[str] | None = None,
        read_only: bool | None = None,
    ) -> None:
        """Relative paths start from `folder`. A `name` that was used before resumes its session.

        `tools` names the agent's own tools. If none of them edits or writes, the session is
        read-only and gets no diagnostics unasked; `read_only` says so outright, either way.
        """
        if not os.path.isdir(folder):
            raise UsageError(f"{os.fspath(folder)} is not a folder")
        if isinstance(tools, str):
            raise UsageError("tools must be a list of names, not one string")
        caller = switches(os.environ, f"api-{token_hex(4)}")
        if read_only is None:
            read_only = tools is not None and not any(map(_WRITING_TOOL.search, tools))
        self.name: str = name or caller["session"]
        self.read_only: bool = read_only or caller["read_only"]
        caller |= {"session": self.name, "read_only": self.read_only, "host": "api"}
        self._caller = Caller(os.path.abspath(folder), caller)

    @property
    def tools(self) -> list[Tool]:
        """The `lsp` tool, or nothing while no language server is registered."""
        lsp = Tool(tool.NAME, tool.DESCRIPTION, copy.deepcopy(tool.INPUT_SCHEMA))
        return [lsp] if tool.is_available(self._caller.places) else []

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
    ) -> Answer:
        """Runs one operation of the `lsp` tool. Positions count from 1."""
        return self.call(_arguments(operation, file_path, line, character, symbol, query))

    def call(self, arguments: Mapping[str, Any]) -> Answer:
        """Runs the `lsp` tool on arguments as the model gave them, however wrong."""
        return self._caller.query(arguments).accept()

    def read(self, *paths: StrPath) -> None:
        """The agent has read these files, or is about to edit them: they get a baseline."""
        self._caller.about("read", paths).accept_text()

    def edited(self, *paths: StrPath) -> str:
        """These files changed, or are gone. Returns what to add to the tool's result, or ""."""
        return self._caller.about("edited", paths).accept_text()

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
    ) -> Answer:
        return await self.call(_arguments(operation, file_path, line, character, symbol, query))

    async def call(self, arguments: Mapping[str, Any]) -> Answer:
        return (await to_thread(self._caller.query, arguments)).accept()

    async def read(self, *paths: StrPath) -> None:
        (await to_thread(self._caller.about, "read", paths)).accept_text()

    async def edited(self, *paths: StrPath) -> str:
        return (await to_thread(self._caller.about, "edited", paths)).accept_text()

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


def _arguments(operation: str, path: StrPath | None, *rest: int | str | None) -> dict[str, Any]:
    values = operation, path and os.fspath(path), *rest
    return dict(zip(tool.ARGUMENTS, values, strict=True))
