"""The agent's side of a tape: what was written, what was asked, and what was known by then."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import get_args

from ...replay.fold import owed
from ...replay.fold.state import State
from ...replay.fold.step import step_stored
from ...replay.model import events
from ...replay.model.diagnostic import Verdict
from ...replay.model.events import AnyCall, Entry, Stage
from ...replay.protocol.uris import is_inside

Action = AnyCall | events.Read | events.Compacted | events.Claimed | events.Configured
# A file's diagnostics, as far as they were known.
Knowledge = dict[str, set[tuple[int, str]]]

STAGES: tuple[Stage, ...] = get_args(Stage)


@dataclass
class AgentStep:
    """`known` is what the servers had said, unasked, in the `pause` before the action.

    `warm` holds the files whose servers it did not find cold, as another session may have
    started them.
    """

    action: Action
    writes: dict[str, str | None] = field(default_factory=dict)
    known: Knowledge = field(default_factory=dict)
    pause: float = 0
    warm: set[str] = field(default_factory=set)
    confirmed: bool = True
    # The stages that no sweep had left to do by the time of its answer.
    swept: list[Stage] = field(default_factory=list)


def knowledge(state: State, paths: Iterable[str]) -> Knowledge:
    """The diagnostics of those files for which every server has answered."""
    return {
        path: {
            (finding.diagnostic.line, finding.diagnostic.code)
            for result in document.results.values()
            for finding in result.findings
        }
        for path in paths
        if (document := state.documents.get(path)) and document.servers and not state.awaited(path)
    }


def agent_steps(tape: Iterable[Entry]) -> list[AgentStep]:
    """The first is the session's `Configured`."""
    reader = _Reader()
    for entry in tape:
        reader.read(entry)
    reader.backdate()
    return reader.steps


class _Reader:
    def __init__(self) -> None:
        self.steps: list[AgentStep] = []
        self._state = State()
        self._calls: dict[int, AgentStep] = {}
        # Since the last action.
        self._first_seen: dict[str, str | None] = {}
        self._changed: dict[str, str | None] = {}
        self._known: Knowledge = {}
        self._cold: set[str] = set()
        self._idle_since = 0.0

    def read(self, entry: Entry) -> None:
        state, event, at = self._state, entry.event, entry.at
        match event:
            case events.Seen(path=path, text=text):
                is_known = state.document(path).changed_at
                (self._changed if is_known else self._first_seen)[path] = text
            case events.Unchecked(path=path, verdict=Verdict.SERVER_COLD):
                self._cold.add(path)
                for latest in self.steps[-1:]:
                    latest.warm.discard(path)
            # After a silence there was nothing to confirm, and the client would have done so.
            case events.Offered(call=call, text=text) if text and call in self._calls:
                self._calls[call].confirmed = False
            case events.Confirmed(call=call) if call in self._calls:
                self._calls[call].confirmed = True
            case events.Finished(call=call) if call in self._calls:
                warmed = knowledge(state, self._cold)
                # A turn waits only briefly, and today's server may take longer to start.
                if isinstance(self._calls[call].action, events.Turn):
                    self._calls[call].known |= warmed
                self._cold -= warmed.keys()
                self._calls[call].swept = [s for s in STAGES if not owed.sweeps(state, None, s)]
                self._idle_since = at
                self.backdate()
        if isinstance(event, Action):
            self._add(event, at)
        step_stored(state, entry)
        if isinstance(event, events.Checked) and not state.calls:
            self._known |= knowledge(state, [event.path])

    def backdate(self) -> None:
        """Has the files that a step came across written before that step."""
        if self.steps:
            self.steps[-1].writes |= self._first_seen
        self._first_seen = {}

    def _add(self, action: Action, at: float) -> None:
        for path in action.paths if isinstance(action, events.Edit) else ():
            if path in self._first_seen and path not in self._changed:
                self._changed[path] = self._first_seen.pop(path)
        self.backdate()
        self.steps.append(
            AgentStep(action, self._changed, self._known, at - (self._idle_since or at))
        )
        self._changed, self._known = {}, {}
        match action:
            case events.Edit(paths=paths, disabled=False):
                self.steps[-1].warm.update(filter(is_inside, paths))
            case events.Read(path=path) if is_inside(path):
                self.steps[-1].warm.add(path)
        if isinstance(action, events.Call):
            self._calls[action.call] = self.steps[-1]
