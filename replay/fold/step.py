"""One step of the fold: which event does what."""

from collections.abc import Callable, Sequence
from typing import Any

from ..model import events
from ..model.diagnostic import Verdict
from ..model.events import Entry, Input, Output
from . import changes, delivery, owed, ownership, results, stopping, traffic
from .answers import answer_check, answer_query
from .decisions import decide_file
from .state import State


def step(state: State, event: Input) -> Sequence[Output]:
    """Advances `state` past `event` and the outputs that it causes, which it returns."""
    state.seq += 1
    handler = HANDLERS[type(event)]
    outputs = handler(state, event) if handler else None
    if not outputs:
        return ()
    state.seq += len(outputs)
    return outputs


def step_stored(state: State, entry: Entry) -> None:
    """Advances `state` past a stored event. What the agent heard then counts, not today's text."""
    if isinstance(entry.event, Output):
        delivery.on_recorded(state, entry.event, entry.seq)
    else:
        state.seq = entry.seq - 1
        step(state, entry.event)
    state.seq = entry.seq


def _on_started(state: State, event: events.Started) -> None:
    state.root = event.root


def _on_configured(state: State, event: events.Configured) -> None:
    if event.rules != state.rules:
        for agent in state.agents.values():
            agent.unsettled.update(dict.fromkeys(agent.views))
    state.rules, state.linters = event.rules, event.linters
    owed.retry(state)


def _on_warned(state: State, event: events.Warned) -> None:
    state.warnings.setdefault(event.subject, event.text)


def _on_opened(state: State, event: events.Opened) -> None:
    changes.enter_scope(state, events.MAIN_AGENT, event.path)


def _on_call(state: State, call: events.AnyCall) -> list[Output]:
    state.last_call = call.call
    state.calls[call.call] = state.seq, call
    agent = state.add_agent(call.agent)
    agent.stopped = False
    if agent.read_only != call.read_only and not isinstance(call, events.Check):
        agent.read_only = call.read_only
        agent.unsettled.update(dict.fromkeys(agent.views))

    outputs: list[Output] = []
    match call:
        case events.Edit(paths=paths, disabled=True):
            reason = "LSPTAPE_DISABLE is set, so no server was asked"
            for path in paths:
                agent.unreported.pop(path, None)
                outputs += decide_file(state, call.agent, path, Verdict.DISABLED, reason)
        case events.Edit(paths=paths):
            owed.open_sweeps(state, call, {p: ownership.claim(state, call.agent, p) for p in paths})
            for path in paths:
                state.document(path).applied = call.applied
                outputs += changes.edit_file(state, call.agent, path)
        case events.Query(path=str(path), disabled=False):
            changes.enter_scope(state, call.agent, path)
        case events.Query(operation="diagnostics", disabled=False):
            owed.retry(state)
        case events.Turn(stopping=True):
            owed.retry(state)
            stopping.on_stop(state, call)
    return outputs


def _on_finished(state: State, event: events.Finished) -> list[Output]:
    match state.calls.pop(event.call, None):
        case call_at, events.Edit() | events.Turn() as call:
            return delivery.deliver(state, call, call_at, event)
        case call_at, events.Query() as query:
            return [answer_query(state, query, call_at, event)]
        case _, events.Check() as check:
            return [answer_check(state, check, event)]
    return []


# None: an event that only informs a reader. A kind that is missing here fails a test.
HANDLERS: dict[type, Callable[[State, Any], Sequence[Output] | None] | None] = {
    **dict.fromkeys([events.Gap, events.Ended, events.Read]),
    **dict.fromkeys([events.ServerExited, events.Stderr, events.Garbled]),
    events.Started: _on_started,
    events.Configured: _on_configured,
    events.Warned: _on_warned,
    events.Opened: _on_opened,
    events.Edit: _on_call,
    events.Turn: _on_call,
    events.Query: _on_call,
    events.Check: _on_call,
    events.Finished: _on_finished,
    events.Confirmed: delivery.on_confirmed,
    events.Abandoned: delivery.on_abandoned,
    events.Compacted: delivery.on_compacted,
    events.Seen: changes.on_seen,
    events.Announced: ownership.on_announced,
    events.CommandStarted: ownership.on_command_started,
    events.Touched: ownership.on_touched,
    events.CommandEnded: ownership.on_command_ended,
    events.Claimed: ownership.on_claimed,
    events.Swept: owed.on_swept,
    events.Shifted: changes.on_shifted,
    events.ServerStarted: traffic.on_server_started,
    events.ServerReady: traffic.on_server_ready,
    events.Sent: traffic.on_sent,
    events.Received: traffic.on_received,
    events.Checked: results.on_checked,
    events.Unchecked: results.on_unchecked,
}
