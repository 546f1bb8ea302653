"""Judging pushed diagnostics, which come whenever the server likes.

The client's notifications cut a session into spans. At the end of each, every file that got a push
must have the diagnostics that it had in the recording. A span that the recorded client left before
its server can have finished proves nothing, and its files are judged at a later one.
"""

from bisect import bisect
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ....replay.protocol import sync
from .changes import FieldChange
from .conversation import ClientMessage, Conversation, Push
from .pace import QUIET_SECONDS
from .results import Result
from .script import Script, version

# A recorded server had time for a push if it was given this many times as long as one takes.
_MARGIN_TIMES, _MARGIN_SECONDS = 3, 0.1


class _Start(NamedTuple):
    """When a span began, in the recording and now."""

    recorded: float
    live: float


class Pushes:
    """`compare` takes a recorded list of diagnostics and a live one."""

    def __init__(
        self, script: Script, live: Conversation, compare: Callable[[Any, Any], list[FieldChange]]
    ) -> None:
        self._script = script
        self._live = live
        self._compare = compare
        self._starts = [_Start(script.calls[0].at, 0)]
        self._expected: dict[str, Push] = {}
        # The files with a recorded push in this span, and those with one that is still unjudged.
        self._fresh: set[str] = set()
        self._unjudged: set[str] = set()
        # How many of each file's live pushes have been judged.
        self._judged: dict[str, int] = {}
        # The notifications of new texts that the recorded server may still have been working on.
        self._unanswered: list[ClientMessage] = []

    def expect(self, push: Push) -> float:
        """Takes in a recorded push. Returns how many seconds into its span it came."""
        self._expected[push.path] = push
        self._fresh.add(push.path)
        self._unjudged.add(push.path)
        return max(0, push.at - self._starts[-1].recorded)

    def is_owed(self, path: str) -> bool:
        """Whether the live server must push. It need not repeat itself, but must speak once."""
        is_silent = not self._live.pushes[path] and path in self._script.files
        return is_silent or bool(self.changes(path))

    def has_answered(self, path: str) -> bool:
        """Whether the live server has pushed for the file in this span."""
        return any(push.at >= self._starts[-1].live for push in self._news(path))

    def changes(self, path: str) -> list[FieldChange]:
        """How a file's diagnostics differ by now."""
        return self._changes(path, self._latest(path))

    def latest(self, path: str) -> Any:
        push = self._latest(path)
        return push.diagnostics if push else []

    def look_different(self, end: float) -> bool:
        """Whether the span would have a difference if it ended now, at the recorded time `end`."""
        return any(self.changes(path) and not self._is_early(path, end) for path in self._due())

    def begin_span(self, call: ClientMessage, now: float) -> None:
        self._starts.append(_Start(call.at, now))
        if call.method in (sync.OPEN, sync.CHANGE, sync.CLOSE):
            self._unanswered.append(call)

    def end_span(self, event: int, end: float, is_last: bool) -> Iterator[Result]:
        """The results for the pushes of the span that now ends.

        `event` and `end` are the number and time of the recorded event that ended it.
        """
        is_behind = False
        for path in self._due():
            changes, expected = self.changes(path), self._expected.get(path)
            seq = expected.seq if expected and path in self._unjudged else event
            is_stale = bool(changes) and not is_last and self._may_be_stale(path, end)
            is_behind |= is_stale
            if is_stale or (changes and self._is_early(path, end)):
                if is_last or path in self._fresh:
                    reason = "the recorded client did not wait for the server to finish"
                    yield Result(seq, sync.PUSH, path, "skipped", reason=reason)
                continue
            if changes or path in self._fresh:
                yield Result.of(seq, sync.PUSH, path, changes, self._seconds(path))
            self._judged[path] = len(self._live.pushes[path])
            self._unjudged.discard(path)
        if end - self._starts[-1].recorded >= QUIET_SECONDS:
            self._unanswered = []
        elif self._fresh:
            self._unanswered = self._unanswered[-1:] if is_behind else []
        self._fresh = set()

    def _due(self) -> list[str]:
        """An excerpt lacks pushes, so there only those that it has can be judged."""
        if not self._script.run.whole:
            return sorted(self._fresh)
        return sorted(self._unjudged | {path for path in self._live.pushes if self._news(path)})

    def _news(self, path: str) -> list[Push]:
        return self._live.pushes[path][self._judged.get(path, 0) :]

    def _latest(self, path: str) -> Push | None:
        return next(reversed(self._live.pushes[path]), None)

    def _changes(self, path: str, live: Push | None) -> list[FieldChange]:
        expected = self._expected.get(path)
        return self._compare(*(push.diagnostics if push else [] for push in (expected, live)))

    def _seconds(self, path: str) -> tuple[float, float] | None:
        """How long the span's result took to come, in the recording and now."""
        start = self._starts[-1]
        equal = (push for push in self._news(path) if not self._changes(path, push))
        first = next((push for push in equal if push.at >= start.live), None)
        if first is None or path not in self._fresh:
            return None
        return self._expected[path].at - start.recorded, first.at - start.live

    def _wait(self, path: str, end: float) -> float:
        """How long the recorded client stayed in this span after the file's last push."""
        since = self._expected[path].at if path in self._fresh else self._starts[-1].recorded
        return end - since

    def _is_early(self, path: str, end: float) -> bool:
        """Whether the recorded server may just not have had the time to get as far."""
        if self._script.was_loading(end):
            return True
        news, wait = self._news(path), self._wait(path, end)
        if not news or wait >= QUIET_SECONDS:
            return False
        took = news[-1].at - self._live_start_before(news[-1].at)
        if path in self._fresh:
            passed = [push.at for push in news if not self._changes(path, push)]
            if not passed:
                return False
            took = min(took, news[-1].at - passed[-1])
        return wait < _MARGIN_TIMES * max(took, self._next_took(path, end)) + _MARGIN_SECONDS

    def _next_took(self, path: str, end: float) -> float:
        """How long the recorded server took over the file's next push, if it made one."""
        pushes, calls = self._script.recorded.pushes[path], self._script.notifications
        if (index := bisect(pushes, end, key=lambda push: push.at)) == len(pushes):
            return 0
        at = pushes[index].at
        return at - calls[max(0, bisect(calls, at, key=lambda call: call.at) - 1)].at

    def _live_start_before(self, at: float) -> float:
        return self._starts[bisect(self._starts, at, key=lambda start: start.live) - 1].live

    def _may_be_stale(self, path: str, end: float) -> bool:
        """Whether the recorded push may answer an earlier text, which this server has skipped."""
        if (
            path not in self._fresh
            or not self._unanswered
            or self._wait(path, end) >= QUIET_SECONDS
        ):
            return False
        *earlier, last = self._unanswered
        if last.path == path and self._expected[path].version == version(last) is not None:
            return False
        return any(call.path == path or call.method == sync.CHANGE for call in earlier)
