"""Putting verdicts on record, each when it changes."""

from collections.abc import Iterable, Iterator

from ..model.diagnostic import Diagnostic, Verdict
from ..model.events import Decided
from .rules import Age, Case, Rule, judge
from .state import State
from .twins import mark_twins


def cases(state: State, agent: str, path: str) -> list[Case]:
    """The findings for the file's current text. One that two servers report alike counts once."""
    found = list(_reported(state, agent, path))
    if any(map(state.is_linter, state.document(path).servers)):
        mark_twins(found)
    return found


def _reported(state: State, agent: str, path: str) -> Iterator[Case]:
    document, view = state.document(path), state.view(agent, path)
    read_only = state.agent(agent).read_only
    is_at_work = state.agent(agent).edited_at > state.agent(agent).stopping_at
    reported = set()
    for server in document.servers:
        result = document.results.get(server)
        if result is None or not document.is_current(result):
            continue
        fresh, is_lint = state.is_fresh(document, result), state.is_linter(server)
        for finding in result.findings:
            if len(document.servers) > 1:
                d = finding.diagnostic
                if (identity := (d.line, d.character, d.source, d.code, d.message)) in reported:
                    continue
                reported.add(identity)
            yield Case(
                path,
                finding,
                agent,
                view,
                state.rules,
                read_only,
                is_at_work,
                document.applied,
                fresh,
                result.events,
                server,
                is_lint,
            )


def judged(state: State, agent: str, path: str) -> dict[Rule, list[Case]]:
    by_rule: dict[Rule, list[Case]] = {}
    for case in cases(state, agent, path):
        by_rule.setdefault(judge(case), []).append(case)
    return by_rule


def decide(
    state: State,
    agent: str,
    path: str,
    verdict: Verdict,
    reason: str,
    diagnostics: Iterable[Diagnostic],
    events: Iterable[int] = (),
    among: Iterable[Case] = (),
) -> list[Decided]:
    """Those of the diagnostics that are `among` these cases go on record with their ages."""
    verdicts = state.add_view(agent, path).verdicts
    changed = [diagnostic for diagnostic in diagnostics if verdicts.get(diagnostic) is not verdict]
    if not changed:
        return []
    verdicts.update(dict.fromkeys(changed, verdict))
    ages = {case.finding.diagnostic.id: case.age for case in among}
    own = [each.id for each in changed if ages.get(each.id) is Age.INTRODUCED]
    older = [each.id for each in changed if ages.get(each.id) is Age.OLD]
    behind = sorted({*events, state.seq} - {0})
    return [Decided(path, verdict, reason, behind, changed, agent, own, older)]


def decide_cases(
    state: State, verdict: Verdict, reason: str, group: list[Case], *events: int
) -> list[Decided]:
    """Gives one verdict to some cases, which are all of one file and one agent."""
    first = group[0]
    diagnostics = [case.finding.diagnostic for case in group]
    behind = {first.view.edited_at, *first.events, *group[-1].events, *events}
    if verdict is Verdict.DUPLICATE:
        behind.update(first.view.told[diagnostic] for diagnostic in diagnostics)
    behind.update(first.twin.events if first.twin else ())
    reason = reason.format(rules=state.rules)
    return decide(state, first.agent, first.path, verdict, reason, diagnostics, behind, group)


def decide_file(
    state: State, agent: str, path: str, verdict: Verdict, reason: str, events: Iterable[int] = ()
) -> list[Decided]:
    view = state.add_view(agent, path)
    if view.file_verdict is verdict:
        return []
    view.file_verdict = verdict
    behind = sorted({view.edited_at, *events, state.seq} - {0})
    return [Decided(path, verdict, reason, behind, agent=agent)]
