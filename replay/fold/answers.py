"""Answers to what was asked for outright: the `lsp` tool and `check`."""

from msgspec import ValidationError

from ..model.diagnostic import ERROR, Diagnostic
from ..model.events import Check, Finished, Offered, Query
from ..render.listing import FileListing, listing
from ..render.locations import Locations
from ..render.navigation import Found, render_navigation
from ..render.text import printable
from . import traffic
from .decisions import cases
from .results import unknowns
from .state import Offer, State

FAILED, UNKNOWN = 1, 3


def answer_query(state: State, query: Query, call_at: int, end: Finished) -> Offered:
    if end.refusal is not None:
        return Offered(query.call, "query", printable(end.refusal), FAILED)
    if query.operation == "diagnostics":
        return _diagnostics(state, query, call_at)
    try:
        found = [
            Found(
                traffic.take_replies(state, reply.server, [reply.id])[0].message.get("result"),
                Locations(
                    state.root, traffic.traffic_with(state, reply.server).encoding, end.lines
                ),
            )
            for reply in end.replies
        ]
        text = render_navigation(query, found, end, state.rules)
    except KeyError:
        return Offered(query.call, "query", "The server's answer is not on the tape.", FAILED)
    except ValidationError as error:
        return Offered(query.call, "query", f"The server's answer is unreadable: {error}", FAILED)
    return Offered(query.call, "query", text)


def answer_check(state: State, check: Check, end: Finished) -> Offered:
    if end.refusal is not None:
        return Offered(check.call, "check", printable(end.refusal), UNKNOWN)
    files = [_file(state, check.agent, path) for path in check.paths]
    if any(d.severity == ERROR for file in files for d in file.diagnostics):
        status = FAILED
    else:
        status = UNKNOWN if any(file.unknown for file in files) else 0
    return Offered(check.call, "check", listing(files, state.rules, capped=False)[0], status)


def outstanding(state: State, agent: str) -> list[str]:
    """The files in an agent's scope, and those that its edits broke."""
    return [
        path
        for path, view in state.agent(agent).views.items()
        if state.document(path).servers
        and (view.in_scope or any(case.mine for case in cases(state, agent, path)))
    ]


def _diagnostics(state: State, query: Query, call_at: int) -> Offered:
    if query.path is not None:
        files = [_file(state, query.agent, query.path)]
    else:
        files = [_file(state, query.agent, path) for path in outstanding(state, query.agent)]
        count, files = len(files), [file for file in files if file.diagnostics or file.unknown]
        if not files:
            text = f"Nothing outstanding in the {count} file(s) that this session has touched."
            return Offered(query.call, "query", text)
    text, shown = listing(files, state.rules, capped=True)
    if shown:
        state.offers[query.call] = Offer(query.agent, call_at, "query", shown)
    return Offered(query.call, "query", text)


def _file(state: State, agent: str, path: str) -> FileListing:
    current: list[Diagnostic] = [c.finding.diagnostic for c in cases(state, agent, path) if c.fresh]
    return FileListing(path, current, [unknown.reason for unknown in unknowns(state, path)])
