"""What is still owed a check. Each edit opens a sweep, which ends with results or with causes.

The daemon has no list of its own: it asks these functions, so a kill loses nothing.
"""

from collections.abc import Iterable
from itertools import pairwise

from ..model.diagnostic import ERROR, WARNING, Diagnostic, Verdict
from ..model.events import STAGES, Baseline, Edit, Stage, Swept, server_name
from ..protocol.positions import split_lines
from . import blame
from .decisions import cases, judged
from .state import OwnChange, State, Sweep
from .traffic import traffic_with


def open_sweeps(state: State, edit: Edit, changes: dict[str, OwnChange]) -> None:
    """Starts each concerned server's sweep afresh. A file keeps the text before its first edit."""
    agent = state.agent(edit.agent)
    for server, paths in edit.concerns.items():
        for path in paths:
            change = changes[path]
            sweep = agent.sweeps.setdefault(server, Sweep(state.seq))
            if sweep.revisits:
                sweep.changes, sweep.opened_at, sweep.revisits = {}, state.seq, False
            if change.old:
                sweep.opened_at = min(sweep.opened_at, change.old.replaced_at)
            written_at = change.old.replaced_at if change.old else sweep.opened_at
            blame.suspect_since(state, edit.agent, server, path, change)
            if first := sweep.changes.get(path):
                follows = change.old is None or blame.is_same_code(change.old.text, first.new)
                certain = first.certain and change.certain and follows
                since = sweep.written_at.get(path, 0)
                if _takes_back(first, change) and not blame.is_alone(state, edit.agent, since):
                    sweep.passing_texts.append((path, change))
                change = OwnChange(first.old, certain, change.new)
            sweep.changes[path], sweep.written_at[path] = change, written_at
            sweep.call, sweep.stage, sweep.stalled = edit.call, "edited", {}
        if sweep_now := agent.sweeps.get(server):  # A miss of an edited file is news again.
            for path in sweep_now.changes.keys() & agent.missed.keys():
                del agent.missed[path]


def retry(state: State, answered: str | None = None) -> None:
    """Takes up again the sweeps that ended with files missed for a cause that may have passed.

    Given a file that has `answered` now, it takes up only those that missed that one.
    """
    for agent in state.agents.values():
        for server, sweep in agent.sweeps.items():
            if sweep.stage is None:
                missed = (path for miss in agent.swept[server].missed for path in miss.paths)
                if answered is None or answered in missed:
                    sweep.stage, sweep.stalled = "edited", {}


def on_swept(state: State, event: Swept) -> None:
    agent = state.agent(event.agent)
    sweep = agent.sweeps.get(event.server)
    if sweep is None or sweep.call != event.call:
        return
    for document in map(state.document, event.same):
        for label, result in document.results.items():
            if server_name(label) == event.server and document.is_current(result):
                result.asked_at = state.seq
    for miss in () if state.is_told_by_warning(event.server) else event.missed:
        passing = miss.verdict is not Verdict.NOT_REACHED
        if passing and event.stage != "rest":
            sweep.stalled |= dict.fromkeys(miss.paths, miss.verdict)
        # Files in no project are legion, and only the likely ones are worth a note.
        for path in miss.paths if passing or event.stage != "rest" else ():
            if path not in agent.missed or (passing and path not in sweep.changes):
                agent.missed[path] = miss.verdict
    sweep.stage = dict(pairwise(STAGES)).get(event.stage)
    if sweep.stage is None:
        agent.swept[event.server] = event
        missed = {path for miss in event.missed for path in miss.paths}
        is_final = all(miss.verdict is Verdict.NOT_REACHED for miss in event.missed)
        is_final &= not _is_blocked(state, sweep, event.server)
        if is_final and sweep.revisits_left:
            agent.sweeps[event.server] = _revisit(sweep.call, sweep.revisits_left)
            return
        blame.drop_suspect(state, event.agent, event.server, missed)
        if is_final:
            del agent.sweeps[event.server]


def _is_blocked(state: State, sweep: Sweep, server: str) -> bool:
    """Whether an edited file was not checked, by a server that stops at errors elsewhere."""
    failures = (each for path in sweep.changes for each in state.document(path).failures.values())
    return not state.is_linter(server) and any(
        each.verdict is Verdict.SERVER_FAILED and traffic_with(state, each.server).halting
        for each in failures
        if server_name(each.server) == server
    )


def _takes_back(first: OwnChange, second: OwnChange) -> bool:
    """Whether a file's second change undoes some of the first, so that the two together hide it."""
    if not first.old or not second.old:
        return False
    texts = first.old.text, second.old.text, second.new
    old, between, new = ({*split_lines(text or "")} for text in texts)
    return bool((old ^ between) & (between ^ new))


def _revisit(call: int, passing_texts: list[tuple[str, OwnChange]]) -> Sweep:
    path, change = passing_texts[0]
    opened_at = change.old.replaced_at if change.old else 0
    return Sweep(opened_at, {path: change}, call, passing_texts=passing_texts, revisits=True)


def sweeps(
    state: State, agent: str | None = None, through: Stage = "rest"
) -> list[tuple[str, str]]:
    """The agent and server of each sweep whose stage `through` has not ended."""
    stages = STAGES[: STAGES.index(through) + 1]
    return [
        (name, server)
        for name, each in state.agents.items()
        for server, sweep in each.sweeps.items()
        if agent in (None, name) and sweep.stage in stages
    ]


def oldest_sweep(state: State) -> int | None:
    """The first event of all the changes that are still owed a check."""
    opened = (sweep.opened_at for each in state.agents.values() for sweep in each.sweeps.values())
    return min(opened, default=None)


def never_checked(state: State, paths: Iterable[str]) -> list[str]:
    """The files that lack some server's result for their current text."""
    return [
        path
        for path in paths
        if (document := state.documents.get(path))
        and not all(document.is_current(document.results.get(s)) for s in document.servers)
    ]


def unchecked_in_scope(state: State, name: str) -> list[str]:
    """The files that the agent has in scope or broke, that have no result, and that no sweep is
    about to check.
    """
    agent = state.agent(name)
    coming = [sweep.changes for sweep in agent.sweeps.values() if sweep.stage == "edited"]
    return [
        path
        for path in never_checked(state, agent.views)
        if agent.views[path].in_scope or state.document(path).owned_by(name)
        if not any(path in each for each in coming) and not _lacks_only_failed_linters(state, path)
    ]


def _lacks_only_failed_linters(state: State, path: str) -> bool:
    """Those are asked again at an edit or a stop. At each step, they would fail for each file."""
    document = state.document(path)
    failed = {s for s, each in document.failures.items() if each.verdict is Verdict.SERVER_FAILED}
    lacking = (s for s in document.servers if not document.is_current(document.results.get(s)))
    return all(state.is_linter(server) and server in failed for server in lacking)


def held_back(state: State, agent: str) -> list[str]:
    """Files whose findings would be delivered, had nothing changed since they were found."""
    return [
        path
        for path in state.agent(agent).unsettled
        if state.awaited(path)
        and any(rule.verdict is Verdict.STALE for rule in judged(state, agent, path))
    ]


def broken_by(state: State, agent: str) -> list[str]:
    """The files whose last result has a finding that is, or may be, the agent's own."""
    views = state.agent(agent).views
    return [path for path in views if state.document(path).owned_by(agent)]


def at_stake(state: State, agent: str) -> list[str]:
    """The files that a stop needs a verdict on: the edited that have none, and those it broke."""
    edited = (path for path, view in state.agent(agent).views.items() if view.edited_at)
    return list(dict.fromkeys([*never_checked(state, edited), *broken_by(state, agent)]))


def is_suspect(state: State, agent: str, paths: Iterable[str]) -> bool:
    """Whether any of the files has a finding that has yet to be compared with the agent's edits."""
    findings = (case.finding for path in paths for case in cases(state, agent, path))
    return any(agent in finding.suspects for finding in findings)


def is_news(
    state: State,
    agent: str,
    server: str,
    path: str,
    diagnostics: list[Diagnostic],
    older: list[Diagnostic],
    baseline: Baseline,
) -> bool:
    """Whether a swept file's result belongs on the tape, or only in a count.

    `older` are the diagnostics of its `baseline`.
    """
    document, sweep = state.document(path), state.agent(agent).sweeps[server_name(server)]
    result = document.results.get(server)
    places = set(map(blame.place, () if baseline.partial else older))
    places -= {blame.place(diagnostics[number]) for number in baseline.own}
    lowest = ERROR if baseline.partial else WARNING
    caused = {blame.place(d) for d in diagnostics if d.severity <= lowest} - places
    if result is None or not document.is_current(result):
        return bool(caused) or path in sweep.changes
    if [blame.unnumbered(finding.diagnostic) for finding in result.findings] != diagnostics:
        return True
    if is_suspect(state, agent, [path]):
        return True
    if baseline.partial or path in sweep.changes:
        return False
    certain = blame.is_certain(state, sweep, path)
    recent = (finding for finding in result.findings if finding.seen_at > sweep.opened_at)
    own = (f for f in recent if agent in (f.proven if certain else f.owners))
    return not caused <= {blame.place(finding.diagnostic) for finding in own}
