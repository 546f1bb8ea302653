"""A recorded run as steps: what to write to disk, what to send, and which pushes to wait for."""

import math
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import zip_longest
from typing import Any, NamedTuple

from ....replay.model.events import Encoding, Seen, ServerExited, ServerStarted
from ....replay.protocol import sync
from ....replay.protocol.runs import Run, is_stop_signal
from ....replay.protocol.uris import to_path
from ....replay.testing.results import WORKSPACE_PULL
from ...workspace.tree import Kind
from .conversation import ENDINGS, ClientMessage, Conversation, Push

# Less than this lies between two events that an excerpt has copied from elsewhere.
_COPY_SECONDS = 0.001


class Write(NamedTuple):
    """`unreported`: the tape lacks the notification that told the server of it."""

    path: str
    text: str | None
    unreported: bool = False


Step = ClientMessage | Push | Write


class Script:
    """`files` has each file's text before the first step. None: it was not there."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.recorded = Conversation(run.root, partial(to_path, run.root))
        for entry in run.entries:
            self.recorded.add(entry)
        self.calls = list(self.recorded.calls.values())
        self.notifications = [call for call in self.calls if call.is_news]
        self.initialize = next((call for call in self.calls if call.method == "initialize"), None)
        self._loading = self.recorded.loading
        self.files: dict[str, str | None] = {}
        placed: list[tuple[float, Step]] = [(call.seq, call) for call in self.calls]
        placed += self._pushes()
        placed += self._saves() if run.whole else self._texts_seen()
        self.steps = _without_replaced_pushes([s for _, s in sorted(placed, key=lambda p: p[0])])

    @property
    def language(self) -> str:
        """The language of the first document that was opened."""
        for call in self.notifications:
            match call.params:
                case {"textDocument": {"languageId": str(language)}}:
                    return language
        return ""

    @property
    def exit_status(self) -> int | None:
        """The server's own after `exit`. None if it got no `exit`, or a signal ended it."""
        if self.run.whole and any(call.method == "exit" for call in self.calls):
            for entry in self.run.entries:
                match entry.event:
                    case ServerExited(status=int(status)) if not is_stop_signal(status):
                        return status
        return None

    def seconds(self, request: ClientMessage) -> float | None:
        """How long a request took, if known. `initialize` counts from the server's start."""
        starts = [request.at]
        if request is self.initialize:
            starts += [e.at for e in self.run.entries if isinstance(e.event, ServerStarted)]
        is_copied = not self.run.whole and request.answered_at - request.at < _COPY_SECONDS
        return request.answered_at - min(starts) if request.answer and not is_copied else None

    def was_loading(self, at: float) -> bool:
        """Whether the recorded server was still loading, so that what it said was provisional."""
        return self._loading[0] < at < self._loading[1] < math.inf

    def why_skipped(self, request: ClientMessage) -> str | None:
        """Why there is nothing to compare a request's answer with."""
        if request.is_cancelled or request.was_turned_down:
            return "it was cancelled in the recording"
        if request.answer is None and self.run.crash is None:
            return "the recording has no answer"
        if request.method == WORKSPACE_PULL and self._is_overtaken(request):
            return "the recorded server held it until something changed"
        return None

    def _is_overtaken(self, request: ClientMessage) -> bool:
        """Whether the client told the server of a change before it had the answer."""
        index = bisect(self.notifications, request.seq, key=lambda call: call.seq)
        return any(
            call.seq < request.answered_seq for call in self.notifications[index : index + 1]
        )

    def _pushes(self) -> Iterator[tuple[float, Step]]:
        """A push for an old version stands before the change that ended that version."""
        end = next((c.seq for c in self.calls if c.method in ENDINGS), math.inf)
        texts: dict[str | None, list[ClientMessage]] = defaultdict(list)
        for call in self.calls:
            if call.method in (sync.OPEN, sync.CHANGE, sync.CLOSE):
                texts[call.path].append(call)
        for path, pushes in self.recorded.pushes.items():
            upcoming = texts[path][::-1]
            current: ClientMessage | None = None
            ended: dict[Any, int] = {}
            for push, following in zip_longest(pushes, pushes[1:]):
                while upcoming and upcoming[-1].seq < push.seq:
                    call = upcoming.pop()
                    if call.method == sync.CHANGE:
                        ended[version(current)] = call.seq
                    else:
                        ended = {}
                    current = call
                if push.version is not None and push.version in ended:
                    # pylsp may put an old version on a new text's result, and then repeat it.
                    if not following or following.diagnostics != push.diagnostics:
                        yield min(ended[push.version], end) - 0.5, push
                elif push.seq < end and (self.run.whole or _is_about(push, current)):
                    yield push.seq, push
                # After `shutdown`, an empty one may be a withdrawal, and an unversioned one stale.
                elif push.diagnostics and _is_about(push, current) and (push.version or not ended):
                    yield end - 0.5, push

    def _saves(self) -> Iterator[tuple[float, Step]]:
        """What an editor's notifications show of the disk."""
        encoding: Encoding = sync.agreed_encoding(
            (self.initialize and self.initialize.answer) or {}
        )
        buffers: dict[str, sync.Buffer] = {}
        # Files that changed while closed: their next opening shows how.
        unknown: dict[str, tuple[int, int | None]] = {}
        for call in self.calls:
            path = call.path or ""
            if buffer := sync.synchronised(buffers.pop(path, None), call.message, encoding):
                buffers[path] = buffer
                seq, kind = unknown.pop(path, (call.seq, None))
                self.files.setdefault(path, None if kind == Kind.CREATED else buffer.text)
                if kind or call.method == sync.SAVE:
                    yield seq - 0.25, Write(path, buffer.text)
            for path, kind in _file_events(call, self.run.root):
                if kind == Kind.DELETED:
                    unknown.pop(path, None)
                    yield call.seq - 0.25, Write(path, None)
                elif path not in buffers:
                    unknown.setdefault(path, (call.seq, kind))

    def _texts_seen(self) -> Iterator[tuple[float, Step]]:
        """An agent's tape has the texts on disk, and no news of the files that are not open."""
        for entry in self.run.entries:
            if isinstance(seen := entry.event, Seen):
                if seen.path in self.files:
                    yield entry.seq, Write(seen.path, seen.text, unreported=True)
                self.files.setdefault(seen.path, seen.text)


def version(call: ClientMessage | None) -> int | None:
    """The version that a notification gives its document."""
    match call and call.params:
        case {"textDocument": {"version": int(number)}}:
            return number
    return None


def _is_about(push: Push, latest: ClientMessage | None) -> bool:
    """An excerpt also has pushes for texts that it does not hold."""
    return version(latest) is not None and push.version in (None, version(latest))


def _file_events(call: ClientMessage, root: str) -> Iterator[tuple[str, int]]:
    changes = call.params.get("changes") if call.method == sync.WATCHED else None
    for change in changes if isinstance(changes, list) else ():
        match change:
            case {"uri": str(uri), "type": int(kind)}:
                yield to_path(root, uri), kind


def _without_replaced_pushes(steps: list[Step]) -> list[Step]:
    """Of the pushes between two calls, only each file's last one matters."""
    kept: dict[object, Step] = {}
    calls = 0
    for index, step in enumerate(steps):
        calls += isinstance(step, ClientMessage)
        kept[(calls, step.path) if isinstance(step, Push) else index] = step
    return list(kept.values())
