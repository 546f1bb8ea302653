"""`lsp_edit` and `apply`: a query whose plan is written, and then checked as the session's edit."""

import asyncio
from codecs import BOM_UTF8
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from ...replay.errors import LsptapeError
from ...replay.model.events import Json, Offered, Replacement
from ...replay.protocol.edits import Plan, edited, moved
from ..workspace.disk import Disk
from ..workspace.journal import Batch, Journal, Rewrite
from ..workspace.sources import decode
from . import requests
from .calls import Calls
from .changes import Changes
from .query.context import QueryContext
from .query.positions import Refusal, columns

APPLIED_EARLIER = "It was applied, and then lsptape was restarted."


class Applier:
    """`written` is the request that the last daemon wrote last. `commit` stores the tapes."""

    def __init__(
        self,
        disk: Disk,
        changes: Changes,
        journal: Journal,
        written: str | None,
        commit: Callable[[], Awaitable[None]],
    ) -> None:
        self._disk = disk
        self._changes = changes
        self._journal = journal
        self._written = written
        self._commit = commit
        self._one_at_a_time = asyncio.Lock()

    async def apply(self, calls: Calls, request: requests.Apply, arguments: Json) -> Offered:
        if request.id and request.id == self._written:  # Its client got no answer, and asks again.
            paths, text = [*calls.session.state.agent(request.agent).announced], APPLIED_EARLIER
        else:
            async with self._one_at_a_time:
                answer, paths = await self._ask_and_write(calls, request, arguments)
            if not paths:
                return answer
            text = answer.text
        block = await self._changes.edit(calls, request, paths)
        return replace(block, text=f"{text}\n{block.text}".rstrip())

    async def _ask_and_write(
        self, calls: Calls, request: requests.Apply, arguments: Json
    ) -> tuple[Offered, list[str]]:
        """The query's answer, and the files that changed."""
        await asyncio.shield(self._disk.scanned)
        await self._changes.synchronise()
        signatures, paths = self._disk.tree.files, list[str]()

        async def write(context: QueryContext) -> None:
            plan = context.navigation().plan()
            _require_whole_search(context, plan)
            rewrites = await asyncio.to_thread(_rewrites, self._disk.root, plan)
            await self._require_unchanged(context, plan, signatures)
            if request.is_rehearsal:
                return
            changing = _changing(context, plan)
            self._changes.announce(calls, request, changing)
            await self._commit()
            try:
                await asyncio.to_thread(
                    self._journal.write, Batch(request.id, rewrites, plan.moves)
                )
            except LsptapeError as error:
                raise Refusal(f"Nothing was changed: {error}.") from None
            finally:
                await self._changes.synchronise(changing)
            paths.extend(changing)

        return await calls.query(request, arguments, write), paths

    async def _require_unchanged(
        self, context: QueryContext, plan: Plan, before: Mapping[str, int]
    ) -> None:
        """The plan is out of date if its files have changed, or another has gained the name."""
        await self._changes.synchronise(list(plan.edits))
        now, name = self._disk.tree.files, context.sought
        for path in sorted({path for path, _ in before.items() ^ now.items()}):
            is_planned = path in plan.edits or moved(plan.moves, path) != path
            is_source = name and context.session.config.covering(path)
            if is_planned or (is_source and columns(context.text(path), name)):
                raise Refusal(f"Nothing was changed: {path} changed meanwhile. Try again.")


def _require_whole_search(context: QueryContext, plan: Plan) -> None:
    if context.failures:
        raise Refusal(f"Nothing was changed, as {context.failures[0]}.")
    if context.indexing:
        raise Refusal("Nothing was changed: the server was still indexing. Try again.")
    if not (plan.edits or plan.moves or plan.created):
        raise Refusal("Nothing was changed: all its edits are in files that lsptape leaves alone.")


def _changing(context: QueryContext, plan: Plan) -> list[str]:
    """The files that the plan changes, makes or takes away. Those to check first come first."""
    session = context.session
    carried = [path for path in session.disk.tree.files if moved(plan.moves, path) != path]
    carried = [path for path in carried if session.config.concerned(path)]
    present = sorted({*plan.edits, *plan.created, *carried}, key=lambda p: (p != context.path, p))
    return [*(moved(plan.moves, path) for path in present), *carried]


def _rewrites(root: str, plan: Plan) -> list[Rewrite]:
    rewrites = []
    for path in dict.fromkeys([*plan.created, *sorted(plan.edits)]):
        before = None
        with suppress(OSError):  # Then it has changed meanwhile, which is refused in its turn.
            before = None if path in plan.created else Path(root, path).read_bytes()
        rewrites.append(
            Rewrite(path, before, _edited(path, before or b"", plan.edits.get(path, [])))
        )
    return rewrites


def _edited(path: str, data: bytes, edits: list[Replacement]) -> bytes:
    """Every byte that no edit covers stays, even one that is not UTF-8."""
    text = data.decode("utf-8-sig", "surrogateescape")
    if len(text) != len(decode(data)):
        raise Refusal(f"Nothing was changed: {path} is not UTF-8.")
    mark = BOM_UTF8 if data.startswith(BOM_UTF8) else b""
    return mark + edited(text, edits).encode(errors="surrogateescape")
