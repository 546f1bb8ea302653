"""When an agent is held at its stop: once for errors that it left, and once for unchecked files."""

from ..model.diagnostic import Verdict
from ..model.events import MAIN_AGENT, Finished, Turn
from . import owed
from .decisions import cases
from .results import unknowns
from .rules import Age, Case
from .state import Offer, State

ERRORS, UNCHECKED = "errors", "unchecked"


def errors_left(state: State, turn: Turn, end: Finished) -> list[Case]:
    """The agent's own errors, heard or not, unless a stop was held for all of them before."""
    agent = state.agent(turn.agent)
    found = [
        case
        for path in agent.views
        for case in cases(state, turn.agent, path)
        if case.age is Age.INTRODUCED and case.is_error and case.fresh and not case.twin
    ]
    if end.held_for is not None:
        return found if ERRORS in end.held_for else []
    known = all(case.finding.diagnostic.id in agent.reminded for case in found)
    return [] if known or ERRORS in agent.held_for else found


def unchecked_left(state: State, turn: Turn, end: Finished) -> dict[str, Verdict]:
    """The edited files and likely dependents that have no verdict, for a cause that may pass."""
    agent = state.agent(turn.agent)
    if agent.reminded_at >= agent.edited_at or UNCHECKED in agent.held_for:
        return {}
    if end.held_for is not None and UNCHECKED not in end.held_for:
        return {}
    causes = {
        path: unknown.verdict
        for path in owed.at_stake(state, turn.agent)
        for unknown in unknowns(state, path)
        if unknown.crashed or unknown.verdict in (Verdict.SERVER_COLD, Verdict.TIMED_OUT)
    }
    for sweep in agent.sweeps.values():
        causes = sweep.stalled | causes
        is_early = sweep.stage in ("edited", "likely") and not sweep.revisits
        for path in sweep.changes if is_early else ():
            if not state.document(path).failures and path not in causes:
                causes[f"what depends on {path}"] = Verdict.TIMED_OUT
    return causes


def on_stop(state: State, turn: Turn) -> None:
    state.agent(turn.agent).stopping_at = state.seq
    if not turn.again:
        state.agent(turn.agent).held_for = set()


def on_let_go(state: State, turn: Turn) -> None:
    state.agent(turn.agent).stopped = turn.agent != MAIN_AGENT


def on_held(state: State, offer: Offer) -> None:
    agent = state.agent(offer.agent)
    agent.reminded |= offer.reminds
    agent.held_for |= offer.holds_for
    if UNCHECKED in offer.holds_for:
        agent.reminded_at = offer.call_at
