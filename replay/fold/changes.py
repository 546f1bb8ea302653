"""What a change on disk, and an edit, do to what is known of a file."""

from ..model.diagnostic import Verdict
from ..model.events import NOBODY, Decided, Seen, Shifted
from ..protocol.uris import is_inside
from . import moves, ownership
from .decisions import decide
from .state import Document, OldText, State

_CLEARED_BY_AN_EDIT = {
    Verdict.HELD,
    Verdict.PENDING,
    Verdict.INJECTED,
    Verdict.DUPLICATE,
    Verdict.UNCONFIRMED,
    Verdict.OVER_BUDGET,
}


def on_seen(state: State, event: Seen) -> list[Decided]:
    document = state.documents.setdefault(event.path, Document())
    known = document.changed_at
    document.servers = event.servers
    if known and document.text == event.text:
        return []
    if document.has_current_result:
        document.owners = {}
    document.previous = OldText(document.text, document.exact, state.seq) if known else None
    document.exact, document.applied = not event.staged, False
    document.text, document.changed_at, document.unclaimed = event.text, state.seq, True
    document.failures.clear()
    if known:
        if overwritten := state.unclaimed.get(event.path):
            state.changed_by[NOBODY] = max(overwritten, state.changed_by.get(NOBODY, 0))
        state.changed_at = state.unclaimed[event.path] = state.seq
        ownership.note_change(state, event.path)
    if event.text is None:
        document.last_results, document.results = document.results, {}
    elif document.last_results:
        document.last_results, document.results = {}, document.last_results
        document.is_succeeded = False
    elif event.moved_from:
        moves.succeed(state, event.moved_from, event.path)

    decisions = []
    for name, agent in state.agents.items():
        if view := agent.views.get(event.path):
            agent.unsettled[event.path] = None
            if event.text is None:
                gone, reason = list(view.verdicts), "the file is gone"
                decisions += decide(state, name, event.path, Verdict.RESOLVED, reason, gone)
                view.verdicts = {}
                view.forget_deliveries()
    return decisions


def on_shifted(state: State, event: Shifted) -> None:
    state.changed_at = state.changed_by[NOBODY] = state.seq


def enter_scope(state: State, agent: str, path: str) -> None:
    state.add_view(agent, path).in_scope = is_inside(path)
    unsettled = state.agent(agent).unsettled
    unsettled.pop(path, None)
    unsettled[path] = None


def edit_file(state: State, agent: str, path: str) -> list[Decided]:
    """Clears the file's records, so that what the new text yields is delivered again."""
    enter_scope(state, agent, path)
    view = state.view(agent, path)
    state.agent(agent).edited_at = state.seq
    for offer in state.offers.values():
        if offer.agent == agent:
            for part in (offer.shown, offer.counted, offer.summed):
                part.pop(path, None)
    view.edited_at, view.file_verdict = state.seq, None
    view.forget_deliveries()
    cleared = [d for d, verdict in view.verdicts.items() if verdict in _CLEARED_BY_AN_EDIT]
    reason = "the file was edited, so only what its new text yields is delivered"
    return decide(state, agent, path, Verdict.INVALIDATED, reason, cleared)
