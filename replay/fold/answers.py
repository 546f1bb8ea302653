"""Answers to what was asked for outright: the `lsp` tool and `check`."""

from msgspec import ValidationError

from ..model.diagnostic import ERROR, Verdict
from ..model.events import MAIN_AGENT, Check, Finished, Offered, Query, Unchecked, server_name
from ..protocol.excerpts import Excerpts, Found
from ..render.coverage import coverage
from ..render.listing import FileListing, listing, overview
from ..render.navigation import Navigation, render_navigation
from ..render.text import printable
from . import crowding, traffic
from .decisions import cases
from .results import unknowns
from .state import Offer, State

FAILED, UNKNOWN = 1, 3


def answer_query(state: State, query: Query, call_at: int, end: Finished) -> Offered:
    if end.refusal is not None:
        return Offered(query.call, "query", printable(end.refusal), FAILED)
    if query.operation == "diagnostics":
        return _diagnostics(state, query, call_at, end)
    excerpts = Excerpts(state.root, end.lines, end.breaks, end.imports)
    try:
        found = [
            Found(
                traffic.take_replies(state, reply.server, [reply.id])[0].message.get("result"),
                reply,
                traffic.traffic_with(state, reply.server).encoding,
                excerpts,
            )
            for reply in end.replies
        ]
        text = render_navigation(Navigation(query, found, end, excerpts, state.rules))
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
    """The files in an agent's scope, and those that its edits broke, or its sub-agents'."""
    paths = {
        path: None
        for name in team(state, agent)
        for path, view in state.agent(name).views.items()
        if state.document(path).servers and (view.in_scope or state.document(path).owned_by(name))
    }
    return list(paths)


def team(state: State, agent: str) -> list[str]:
    """The agents that one answers for: the main agent for all."""
    return list(state.agents) if agent == MAIN_AGENT else [agent]


def _diagnostics(state: State, query: Query, call_at: int, end: Finished) -> Offered:
    paths = outstanding(state, query.agent) if query.path is None else [query.path]
    files = [_file(state, query.agent, path) for path in paths]
    rows: list[crowding.Row] = []
    if query.path is not None:
        text, shown = listing(files, state.rules, capped=True)
    else:
        files = [_own_part(state, query.agent, file) for file in files]
        rows = [(file.path, each) for file in files for each in file.diagnostics]
        past = crowding.restored(rows, end.crowded_out or {})
        text, shown = overview(files, state.rules, state.agent(query.agent).last_edited, past)
        nothing = f"Nothing outstanding in the {len(paths)} file(s) that this session has touched."
        text = "\n".join([text or nothing, *_coverage(state, query.agent)])
    if shown:
        state.offers[query.call] = offer = Offer(query.agent, call_at, "query", shown, text=text)
        left = set(rows).difference((path, each) for path in shown for each in shown[path])
        offer.crowded_out = crowding.stored(rows, dict.fromkeys(left, "max_rows"))
    return Offered(query.call, "query", text)


def _own_part(state: State, agent: str, file: FileListing) -> FileListing:
    """Of a file that the agents only broke, what they broke and not its older problems."""
    names = team(state, agent)
    if any(state.view(name, file.path).in_scope for name in names):
        return file
    own = {c.finding.diagnostic for name in names for c in cases(state, name, file.path) if c.mine}
    return file._replace(diagnostics=[each for each in file.diagnostics if each in own])


def _coverage(state: State, asker: str) -> list[str]:
    agents = [state.agent(name) for name in team(state, asker)]
    unfinished = {server: None for a in agents for server, sweep in a.sweeps.items() if sweep.stage}
    swept = [each for a in agents for server, each in a.swept.items() if server not in unfinished]
    edited = {path: None for a in agents for path, view in a.views.items() if view.edited_at}
    failures = filter(None, (state.document(path).failures.get("") for path in edited))
    serverless = [each for each in failures if each.verdict is not Verdict.NEVER_SEEN]
    return coverage(swept, unfinished, serverless)


def _file(state: State, agent: str, path: str) -> FileListing:
    fresh = (case for case in cases(state, agent, path) if case.fresh)
    current = [case.finding.diagnostic for case in fresh if not (case.twin and case.twin.fresh)]
    lacking = unknowns(state, path)
    absent = [each for each in lacking if _is_absent_linter(state, each)]
    causes = _why_unknown(state, path, [e for e in lacking if e not in absent], is_bare=not current)
    return FileListing(path, current, causes, [each.reason for each in absent])


def _is_absent_linter(state: State, failure: Unchecked) -> bool:
    """A linter that is not installed or not trusted leaves the checker's verdict as it is."""
    has_run = failure.server in state.traffic or failure.verdict is not Verdict.SERVER_FAILED
    return state.is_linter(failure.server) and not has_run


def _why_unknown(state: State, path: str, lacking: list[Unchecked], is_bare: bool) -> list[str]:
    """Of a file with no rows that lacks only linters, their lines give the checker's verdict."""
    checkers = [server_name(s) for s in state.document(path).servers if not state.is_linter(s)]
    is_checked = checkers and all(state.is_linter(each.server) for each in lacking)
    verdict = f"{' and '.join(checkers)} found nothing, but " if is_checked and is_bare else ""
    return [
        f"{verdict}{server_name(each.server)} did not lint it: {each.reason}"
        if state.is_linter(each.server)
        else each.reason
        for each in lacking
    ]
