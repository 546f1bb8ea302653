"""Plays a recorded client's steps against a live server, and compares each answer."""

import asyncio
import time
from functools import partial
from typing import Any

from ....replay.model.events import Garbled, Json
from ....replay.protocol import sync
from ...lsp.client import rpc
from .changes import FieldChange, changes
from .conversation import ENDINGS, ClientMessage, Push
from .files import Files
from .handles import Handles
from .live import LiveServer
from .pace import Pace
from .pushes import Pushes
from .results import Result
from .script import Script, Write
from .volatile import Volatile

_RETRY_SECONDS = 0.05


class ClientPlayer:
    def __init__(
        self, script: Script, files: Files, live: LiveServer, volatile: Volatile, pace: Pace
    ) -> None:
        self._script = script
        self._files = files
        self._live = live
        self._volatile = volatile
        self._pace = pace
        self._handles = Handles()
        self._pushes = Pushes(script, live.conversation, self._compare_diagnostics)
        self._results: dict[object, Result] = {}
        # The requests that differ, but whose recorded answer may be about a text still to come.
        self._overtaken: list[ClientMessage] = []
        # The live id of each request that is not waited for, by its recorded id.
        self._unawaited: dict[str, Any] = {}
        self._is_ending = False

    async def play(self) -> list[Result]:
        seq, last = 0, self._script.run.entries[-1]
        for step in self._script.steps:
            if isinstance(step, Write):
                self._files.write(step, self._live)
            elif isinstance(step, Push):
                await self._await_push(step)
            elif self._live.status is None:
                await self._call(step)
                seq = step.seq
        if not self._is_ending:
            await self._pace.pause_until(last.at)
            await self._end_span(last.seq, last.at, is_last=True)
        results = [*self._results.values(), *await self._compare_exit()]
        reasons = [each for each in self._failures() if all(r.reason != each for r in results)]
        results += [Result(seq, "", "", "different", reason=reason) for reason in reasons]
        return sorted(results, key=lambda result: result.event)

    async def _call(self, call: ClientMessage) -> None:
        if not self._is_ending:
            await self._pace.pause_until(call.at, call.found_idle)
            self._is_ending = call.method in ENDINGS
            if call.is_news or self._is_ending:
                await self._end_span(call.seq, call.at, self._is_ending)
        self._pace.reach(call.at)
        self._files.note(call)
        if "id" in call.message:
            await self._request(call)
        elif call.is_news:
            self._pushes.begin_span(call, self._send(call).at)
            await self._ask_overtaken_again(call)
        elif call.method != "$/cancelRequest":
            self._send(call)
        elif (request := self._unawaited.pop(str(call.params.get("id")), None)) is not None:
            self._live.send(rpc(call.method, {"id": request}))

    def _send(self, call: ClientMessage) -> ClientMessage:
        paths = self._live.paths
        message = paths.unmasked(paths.as_live(call.message))
        return self._live.send(self._handles.swapped(message, call.path))

    async def _request(self, call: ClientMessage) -> None:
        """Waits for the answer, so that no later change can get into it."""
        if reason := self._script.why_skipped(call):
            self._unawaited[str(call.message["id"])] = self._send(call).message["id"]
            self._results[call] = Result(*call.title, "skipped", reason=reason)
            return
        with self._files.borrowed(call, self._live):
            self._results[call] = await self._ask(call)
        self._pace.reach(call.answered_at)
        if not self._results[call].changes:
            return
        if self._script.was_loading(call.answered_at):
            reason = "the recorded server was still loading"
            self._results[call] = Result(*call.title, "skipped", reason=reason)
        elif call.method.startswith("textDocument/"):
            self._overtaken.append(call)

    async def _ask_overtaken_again(self, news: ClientMessage) -> None:
        waiting, self._overtaken = self._overtaken, []
        for call in (each for each in waiting if news.seq < each.answered_seq):
            if (result := await self._ask(call)).outcome == "different":
                self._overtaken.append(call)
            else:
                self._results[call] = result

    async def _ask(self, call: ClientMessage) -> Result:
        began, took = time.time(), self._script.seconds(call)
        limit = self._pace.limit(took or 0)
        while (asked := await self._ask_once(call, took or 0)).was_turned_down:
            if time.time() > began + limit:
                break
            await asyncio.sleep(_RETRY_SECONDS)
        recorded = call.answer or {"exit": self._script.run.crash}
        if asked.answer:
            self._learn(recorded, asked.answer, call.path)
            seconds = None if took is None else (took, asked.answered_at - began)
            found = self._compare(call.method, recorded, asked.answer)
            return Result.of(*call.title, found, seconds)
        if recorded == {"exit": self._live.status}:
            return Result(*call.title, "same")
        reason = self._live.exit_cause or f"no answer in {limit:.0f} s"
        return Result(*call.title, "different", reason=reason)

    async def _ask_once(self, call: ClientMessage, took: float) -> ClientMessage:
        asked = self._send(call)
        await self._pace.wait(lambda: asked.answer, took)
        return asked

    async def _await_push(self, push: Push) -> None:
        """Waits for the same diagnostics. Once others have come, only while the server works."""
        pushes, path = self._pushes, push.path
        took = pushes.expect(push)
        if pushes.is_owed(path):
            await self._pace.wait(lambda: pushes.has_answered(path), took)
        await self._pace.while_it_works(
            lambda: pushes.has_answered(path) and not pushes.changes(path), took
        )
        self._learn(push.diagnostics, pushes.latest(path), path)
        self._pace.reach(push.at)

    async def _end_span(self, seq: int, at: float, is_last: bool) -> None:
        await self._pace.while_it_works(lambda: not self._pushes.look_different(at))
        if self._live.status in (None, self._script.run.crash):
            for result in self._pushes.end_span(seq, at, is_last):
                self._results[seq, result.place] = result

    async def _compare_exit(self) -> list[Result]:
        """The result of `exit`, if the server does not end as the recorded one did."""
        live, recorded = self._live, self._script.exit_status
        if recorded is None or not live.conversation.is_ending:
            return []
        title = next(call for call in self._script.calls if call.method == "exit").title
        limit = self._pace.limit(0)
        if (status := await live.wait_for_exit(limit)) is None:
            return [Result(*title, "different", reason=f"the server still ran after {limit:.0f} s")]
        found = self._compare("exit", {"status": recorded}, {"status": status})
        return [Result.of(*title, found, None)] if found else []

    def _failures(self) -> list[str]:
        """An exit that nobody asked for, and output that no client could use."""
        live, failures = self._live, []
        if live.status not in (None, self._script.run.crash) and not live.conversation.is_ending:
            failures.append(live.exit_cause)
        if live.noise and not any(isinstance(e.event, Garbled) for e in self._script.run.entries):
            failures.append(f"the server wrote {live.noise.cause}: {live.noise.sample[:100]}")
        if live.conversation.has_answered_unasked > self._script.recorded.has_answered_unasked:
            failures.append("the server answered a request twice, or one that was never made")
        return failures

    def _learn(self, recorded: Any, live: Any, path: str | None) -> None:
        """Notes what of an answer the client may send back."""
        self._live.paths.learn(recorded, live)
        self._handles.learn(self._live.paths.as_live(recorded), live, path)

    def _compare(self, method: str, recorded: Json, live: Json) -> list[FieldChange]:
        paths, removed = self._live.paths, partial(self._volatile.removed, method)
        found = changes(removed(recorded, paths.spell_recorded), removed(live, paths.spell_live))
        return [*found] or [*paths.namesakes(removed(recorded, str), removed(live, str))]

    def _compare_diagnostics(self, recorded: Any, live: Any) -> list[FieldChange]:
        return self._compare(sync.PUSH, {"diagnostics": recorded}, {"diagnostics": live})
