"""Plays a recorded client's steps against a live server, and compares each answer."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from ....replay.errors import LsptapeError
from ....replay.model.events import Garbled, Json
from ....replay.protocol import sync
from ....replay.protocol.uris import is_inside, to_uri
from ...lsp.client import rpc
from ..scratch import WorkspaceCopy
from .changes import Change, changes
from .conversation import Call, Push
from .handles import Handles
from .live import LiveServer
from .paths import Paths
from .pushes import QUIET_SECONDS, Pushes
from .results import Result
from .script import CHANGED, CREATED, DELETED, WATCHED, Script, Write
from .volatile import Volatile

# After a pause this long, the recorded server is taken to have been idle.
_IDLE_PAUSE_SECONDS, _IDLE_SECONDS = 1, 0.3
_RETRY_SECONDS = 0.05
# Less than this lies between two events that an excerpt has copied from elsewhere.
_COPY_SECONDS = 0.001
# A server may hold its answer until something changes.
_LONG_POLL = "workspace/diagnostic"


@dataclass
class _Overtaken:
    """A request whose recorded answer came after further changes, and may be about any of them."""

    call: Call
    result: Result


class Player:
    """`patience` is how long a server may keep it waiting, beyond twice the recorded time."""

    def __init__(
        self,
        script: Script,
        live: LiveServer,
        copy: WorkspaceCopy,
        paths: Paths,
        volatile: Volatile,
        patience: float,
    ) -> None:
        self._script = script
        self._live = live
        self._copy = copy
        self._paths = paths
        self._volatile = volatile
        self._patience = patience
        self._handles = Handles()
        self._pushes = Pushes(script, live.conversation, self._compare_diagnostics)
        self._results: list[Result] = []
        self._overtaken: list[_Overtaken] = []
        # The live id of each request that is not waited for, by its recorded id.
        self._unawaited: dict[str, Any] = {}
        self._open: set[str | None] = set()
        self._on_disk = dict(script.files)
        self._is_ending = False
        # The latest point that both have reached, in recorded time and in live time.
        self._reached = script.calls[0].at, time.time()
        self._span_at = script.calls[0].at

    async def play(self) -> list[Result]:
        last = self._script.run.entries[-1]
        seq = 0
        for step in self._script.steps:
            if isinstance(step, Write):
                self._write(step)
            elif isinstance(step, Push):
                await self._await_push(step)
            elif self._live.status is None:
                await self._call(step)
                seq = step.seq
        if not self._is_ending:
            await self._pause_until(last.at)
            await self._end_span(last.seq, last.at, is_last=True)
        self._results += [each.result for each in self._overtaken]
        self._judge_ending(seq)
        return sorted(self._results, key=lambda result: result.event)

    async def _call(self, call: Call) -> None:
        if not self._is_ending:
            await self._pause_until(call.at, call.found_idle)
            self._is_ending = call.method in ("shutdown", "exit")
            if call.is_news or self._is_ending:
                await self._end_span(call.seq, call.at, self._is_ending)
        self._reach(call.at)
        if "id" in call.message:
            await self._request(call)
        elif call.method == "$/cancelRequest":
            if (request := self._unawaited.pop(str(call.params.get("id")), None)) is not None:
                self._live.send(rpc(call.method, {"id": request}))
        else:
            self._notify(call)
            await self._ask_overtaken_again(call)

    def _notify(self, call: Call) -> None:
        if call.method == sync.OPEN:
            self._open.add(call.path)
        elif call.method == sync.CLOSE:
            self._open.discard(call.path)
        sent = self._send(call)
        if call.is_news:
            self._span_at = call.at
            self._pushes.begin_span(call, sent.at)

    def _send(self, call: Call) -> Call:
        return self._live.send(self._handles.swapped(self._paths.as_live(call.message), call.path))

    async def _request(self, call: Call) -> None:
        """Waits for the answer, so that no later change can get into it."""
        if reason := self._why_skipped(call):
            self._unawaited[str(call.message["id"])] = self._send(call).message["id"]
            self._results.append(
                Result(call.seq, call.method, _place(call), "skipped", reason=reason)
            )
            return
        with self._borrowed(call):
            result = await self._ask(call)
        self._reach(call.answered_at)
        can_repeat = call.method.startswith("textDocument/")
        if result.changes and can_repeat and self._script.is_overtaken(call):
            self._overtaken.append(_Overtaken(call, result))
        else:
            self._results.append(result)

    @contextmanager
    def _borrowed(self, call: Call) -> Iterator[None]:
        """A sweep opens a file just to pull its diagnostics, and an excerpt leaves that out."""
        path = call.path or ""
        text = self._on_disk.get(path)
        if self._script.run.whole or call.method != sync.PULL or path in self._open or text is None:
            yield
            return
        document = {"uri": to_uri(self._paths.root, path)}
        item = document | {"languageId": self._script.language, "version": 0, "text": text}
        self._live.send(rpc(sync.OPEN, {"textDocument": item}))
        yield
        self._live.send(rpc(sync.CLOSE, {"textDocument": document}))

    def _why_skipped(self, call: Call) -> str | None:
        if call.is_cancelled or call.was_turned_down:
            return "it was cancelled in the recording"
        if call.answer is None and self._script.crash is None:
            return "the recording has no answer"
        if call.method == _LONG_POLL and self._script.is_overtaken(call):
            return "the recorded server held it until something changed"
        return None

    async def _ask(self, call: Call) -> Result:
        took, began = max(0, call.answered_at - call.at), time.time()
        seconds = self._patience + 2 * took
        asked = self._send(call)
        while await self._wait(lambda: asked.answer, seconds) and asked.was_turned_down:  # noqa: B023
            await self._live.until(lambda: False, _RETRY_SECONDS)
            if time.time() > began + seconds:
                break
            asked = self._send(call)
        recorded = call.answer or {"exit": self._script.crash}
        if asked.answer:
            self._learn(recorded, asked.answer, call.path)
            found = self._compare(call.method, recorded, asked.answer)
            return Result.of(
                call.seq, call.method, _place(call), found, self._seconds(call, asked, began)
            )
        if recorded == {"exit": self._live.status}:
            return Result(call.seq, call.method, _place(call), "same")
        reason = (
            f"no answer in {seconds:.3g} s" if self._live.status is None else self._exit_cause()
        )
        return Result(call.seq, call.method, _place(call), "different", reason=reason)

    def _seconds(self, call: Call, asked: Call, began: float) -> tuple[float, float] | None:
        """How long a request took then and now. `initialize` counts from the server's start."""
        took = call.answered_at - call.at
        if not call.answer or (took < _COPY_SECONDS and not self._script.run.whole):
            return None
        if call is self._script.hello:
            took = call.answered_at - min(call.at, self._script.started_at)
        return took, asked.answered_at - began

    async def _ask_overtaken_again(self, news: Call) -> None:
        waiting, self._overtaken = self._overtaken, []
        for each in waiting:
            if each.call.answered_seq < news.seq:
                self._results.append(each.result)
            elif news.is_news and not (result := await self._ask(each.call)).changes:
                self._results.append(each.result if result.reason else result)
            else:
                self._overtaken.append(each)

    async def _await_push(self, push: Push) -> None:
        """Waits for the same diagnostics. Once others have come, only while the server works."""
        pushes, path = self._pushes, push.path
        if self._is_ending:
            return
        pushes.expect(push)
        seconds = self._patience + 2 * max(0, push.at - self._span_at)
        if pushes.changes(path) and not pushes.has_answered(path):
            await self._wait(lambda: pushes.has_answered(path), seconds)
        await self._live.until(
            lambda: pushes.has_answered(path) and not pushes.changes(path),
            seconds,
            max(QUIET_SECONDS, 2 * (push.at - self._span_at)),
        )
        self._learn(push.diagnostics, pushes.latest(path), path)
        self._reach(push.at)

    async def _end_span(self, seq: int, at: float, is_last: bool) -> None:
        await self._live.until(
            lambda: not self._pushes.look_different(at), self._patience, QUIET_SECONDS
        )
        if self._live.status in (None, self._script.crash):
            self._results += self._pushes.end_span(seq, at, is_last)

    async def _pause_until(self, at: float, found_idle: bool = False) -> None:
        """Keeps the recorded pause, while the server works. If it was idle then, it must be now."""
        recorded, live = self._reached
        await self._live.until(lambda: False, at - recorded - (time.time() - live), QUIET_SECONDS)
        if at - recorded >= _IDLE_PAUSE_SECONDS:
            await self._live.until(lambda: False, self._patience, _IDLE_SECONDS)
        if found_idle:
            capabilities = self._live.conversation.capabilities
            await self._live.until(lambda: not capabilities.indexing, self._patience, QUIET_SECONDS)

    def _reach(self, at: float) -> None:
        self._reached = max(at, self._reached[0]), time.time()

    async def _wait(self, condition: Callable[[], object], seconds: float) -> bool:
        """A server that has let the time run out once gets little more."""
        if not (is_met := await self._live.until(condition, seconds)):
            self._patience = min(self._patience, QUIET_SECONDS)
        return is_met

    def _write(self, write: Write) -> None:
        self._on_disk[write.path] = write.text
        kind = DELETED if write.text is None else CHANGED if self._copy.has(write.path) else CREATED
        if (
            put(self._copy, write.path, write.text)
            and write.unreported
            and write.path not in self._open
        ):
            event = {"uri": to_uri(self._paths.root, write.path), "type": kind}
            self._live.send(rpc(WATCHED, {"changes": [event]}))

    def _judge_ending(self, seq: int) -> None:
        """Reports an exit that no request has met, and what a client could not have read."""
        reasons = []
        was_told = any(call.method == "exit" for call in self._live.conversation.calls.values())
        if self._live.status not in (None, self._script.crash) and not was_told:
            reasons.append(self._exit_cause())
        was_noisy = any(isinstance(entry.event, Garbled) for entry in self._script.run.entries)
        if (noise := self._live.noise) and not was_noisy:
            reasons.append(f"the server wrote {noise.cause}: {noise.sample[:100]}")
        known = {result.reason for result in self._results}
        self._results += [
            Result(seq, "", "", "different", reason=each) for each in reasons if each not in known
        ]

    def _exit_cause(self) -> str:
        words = self._live.last_words
        return f"the server exited with status {self._live.status}" + (
            f": {words}" if words else ""
        )

    def _learn(self, recorded: Any, live: Any, path: str | None) -> None:
        """Notes what of an answer the client may send back."""
        self._paths.learn(recorded, live)
        self._handles.learn(self._paths.as_live(recorded), live, path)

    def _compare(self, method: str, recorded: Json, live: Json) -> list[Change]:
        then = self._volatile.removed(method, recorded, self._paths.spell_recorded)
        now = self._volatile.removed(method, live, self._paths.spell_live)
        return list(changes(then, now))

    def _compare_diagnostics(self, recorded: Any, live: Any) -> list[Change]:
        return self._compare(sync.PUSH, {"diagnostics": recorded}, {"diagnostics": live})


def put(copy: WorkspaceCopy, path: str, text: str | None) -> bool:
    """Writes a file of the cassette's, unless it is outside the copy or no file at all."""
    with suppress(LsptapeError):
        if is_inside(path) and ":" not in path.partition("/")[0]:
            copy.write(path, text)
            return True
    return False


def _place(call: Call) -> str:
    match call.params:
        case {"position": {"line": int(line), "character": int(character)}} if call.path:
            return f"{call.path} {line}:{character}"
    return call.path or ""
