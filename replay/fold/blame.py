"""Whether each diagnostic of a result is new, and whose change it came with.

A new finding is an agent's at once if nobody else has changed anything since the file's last
result. Otherwise each agent with a sweep is a suspect, until the file has been asked about without
that agent's edits.
"""

from itertools import compress
from operator import not_

from msgspec.structs import replace

from ..model.diagnostic import WARNING, Diagnostic
from ..model.events import DATED_PUSHES, MAIN_AGENT, NOBODY, Baseline, Checked, server_name
from ..protocol.diagnostics import is_halted
from . import lapsed, moves
from .matching import Version, also_in, match_findings, match_rest
from .state import Document, Finding, Lapsed, OwnChange, Result, State, Sweep
from .traffic import traffic_with

_LAYOUT = str.maketrans("'", '"', " \t\r\n,;()")
_NONE = frozenset[str]()


def place(diagnostic: Diagnostic) -> tuple[int, int, int, str]:
    """What stays of a diagnostic in unchanged text: one that names a changed type is reworded."""
    d = diagnostic
    return d.line, d.character, d.severity, d.code or d.message


def unnumbered(diagnostic: Diagnostic) -> Diagnostic:
    return replace(diagnostic, id=0)


def trace(
    state: State, event: Checked, document: Document, result: Result, diagnostics: list[Diagnostic]
) -> None:
    """Fills `result` with findings: continued from the previous result, or new."""
    previous = document.results.get(event.server)
    text_changed = not document.is_current(previous)
    # A build's result is whole, like a pull's, unless it completes one that came before its end.
    is_partial = "saved" in (event.proof, previous and previous.proof)
    pushed = is_partial or (event.version is not None and event.proof not in DATED_PUSHES)
    matches: list[Finding | None] = [None] * len(diagnostics)
    if previous:
        matches = match_findings(
            previous.findings,
            previous.text,
            diagnostics,
            result.text,
            document.applied and text_changed,
        )
    if previous and pushed:
        # A first wave may be empty. What a later one brings is judged against the previous text.
        result.earlier = replace(previous, earlier=None) if text_changed else previous.earlier
        if (earlier := result.earlier) and not text_changed:
            matches = match_rest(matches, earlier.findings, earlier.text, diagnostics, result.text)

    result.deferred = event.deferred
    result.halted = _is_halted(state, event.server, diagnostics)
    result.first_whole_at = previous.first_whole_at if previous else 0
    if not result.halted:
        result.first_whole_at = result.first_whole_at or state.seq
    alike = matches
    if previous:
        matches = lapsed.reveal(state, previous, matches, diagnostics, result.text)
        alike = lapsed.forerunners(state, previous, matches, diagnostics, result.text)

    origin = None if all(matches) else _origin(state, event, result, pushed)
    for diagnostic, match, like in zip(diagnostics, matches, alike, strict=True):
        if match:
            is_same = match.diagnostic.cause == diagnostic.cause or document.applied
            numbered = (
                replace(diagnostic, id=match.diagnostic.id)
                if is_same
                else _numbered(state, diagnostic)
            )
            result.findings.append(replace(match, diagnostic=numbered))
        elif origin:
            owners, certain, suspects = origin
            proven = owners if certain else frozenset()
            finding = Finding(
                _numbered(state, diagnostic), state.seq, owners, certain, suspects, proven
            )
            for name in like.proven if like else ():
                finding.add_owner(name, certain=True)
            result.findings.append(finding)
    if previous:
        lapsed.carry_over(state, previous, result, alike)


def _is_halted(state: State, server: str, diagnostics: list[Diagnostic]) -> bool:
    """A linter that cannot parse a file still applies some rules, such as that of line length."""
    groups = [[each] for each in diagnostics] if state.is_linter(server) else [diagnostics]
    return any(is_halted(group, traffic_with(state, server).halting) for group in groups)


def _numbered(state: State, diagnostic: Diagnostic) -> Diagnostic:
    state.last_diagnostic += 1
    return replace(diagnostic, id=state.last_diagnostic)


def attribute(
    state: State, event: Checked, result: Result, older: list[Diagnostic], baseline: Baseline
) -> None:
    """Makes the findings that the baseline lacks `event.blame`'s, and clears it of the others."""
    name, partial = event.blame or MAIN_AGENT, baseline.partial
    agent, view = state.agent(name), state.add_view(name, event.path)
    sweep = agent.sweeps.get(server_name(event.server))
    certain = sweep is None or is_certain(state, sweep, baseline.moved_from or event.path)
    opened_at = sweep.opened_at if sweep else state.seq
    change = sweep.changes.get(baseline.moved_from or event.path) if sweep else None
    old_text = (change.old.text or "") if change and change.old else result.text
    if _is_halted(state, event.server, older):
        certain &= 0 < result.first_whole_at < opened_at  # Else it may have been hidden all along.
    elif not result.first_whole_at and not partial:
        result.first_whole_at = state.seq

    if partial and not (baseline.requests or baseline.earlier):
        were_there = [True] * len(result.findings)
    elif change and change.old:
        now = Version(result.text, [finding.diagnostic for finding in result.findings])
        were_there = also_in(now, Version(old_text, older), state.document(event.path).applied)
    else:
        were_there = _were_there([finding.diagnostic for finding in result.findings], older)

    news = [
        f.seen_at for f, was_there in zip(result.findings, were_there, strict=True) if not was_there
    ]
    is_first = result.first_whole_at >= opened_at  # Else an earlier result has told what lapsed.
    if is_first and not partial and not result.lapsed and (news or result.halted):
        _keep_hidden(state, result, Version(old_text, older), min(news, default=state.seq))

    own = set(baseline.own)
    for number, finding in enumerate(result.findings):
        was_there = were_there[number] and number not in own
        suspected = name in finding.suspects or (
            finding.seen_at == state.seq and not finding.certain
        )
        finding.suspects -= {name}
        if not was_there and finding.revealed_at < opened_at:
            if certain and sweep and finding.seen_at < opened_at:
                # Another mended it, unheard of.
                finding.seen_at, finding.owners, finding.proven = state.seq, _NONE, _NONE
                view.told.pop(finding.diagnostic, None)
            finding.add_owner(name, certain)
        elif suspected and partial:
            finding.add_owner(name, certain=False)
        elif suspected:
            if sweep and (sweep.revisits_left or baseline.provisional):
                finding.suspects |= {name}
            _clear(finding, name, older_for_sure=sweep is not None)
        if agent.stopped and name in finding.owners:  # A sub-agent's parent is left to hear.
            finding.add_owner(MAIN_AGENT, name in finding.proven)
    moves.pass_on(state.document(baseline.moved_from), event.server, result)


def _were_there(diagnostics: list[Diagnostic], older: list[Diagnostic]) -> list[bool]:
    """For each diagnostic of a file that has not changed, whether its baseline had it.

    A clean baseline may lack its hints, so one is new only if it has the code of a new problem.
    """
    places = set(map(place, older))
    codes = {d.code for d in diagnostics if d.severity <= WARNING and place(d) not in places}
    return [place(each) in places or each.code not in codes for each in diagnostics]


def _keep_hidden(state: State, result: Result, old: Version, since: int) -> None:
    """Keeps a baseline's findings that the result lacks, as its new errors may only hide them."""
    now = Version(result.text, [finding.diagnostic for finding in result.findings])
    gone = compress(old.diagnostics, map(not_, also_in(old, now, reworded=True)))
    olds = [Finding(_numbered(state, each), 0, _NONE, True) for each in gone]
    lapsed.keep(result, Lapsed(olds, old.text, since))


def suspect_since(state: State, agent: str, server: str, path: str, change: OwnChange) -> None:
    """Suspects an agent of what was found in a file between its change and its report of that."""
    for label, result in state.document(path).results.items():
        for finding in result.findings if server_name(label) == server else ():
            is_after = finding.seen_at > change.since or result.text == change.new
            if is_after and agent not in finding.owners:
                finding.suspects |= {agent}


def drop_suspect(state: State, agent: str, server: str, missed: set[str]) -> None:
    """Ends a sweep's suspicions. What is in a file that it missed may still be the agent's."""
    for path, document in state.documents.items():
        results = (each for label, each in document.results.items() if server_name(label) == server)
        for finding in (f for result in results for f in result.findings if agent in f.suspects):
            finding.suspects -= {agent}
            if path not in missed:
                _clear(finding, agent, older_for_sure=True)
            else:
                finding.add_owner(agent, certain=False)
            for each in state.agents.values():
                each.unsettled.update({path: None} if path in each.views else {})


def _origin(
    state: State, event: Checked, result: Result, pushed: bool
) -> tuple[frozenset[str], bool, frozenset[str]]:
    """The owners of a new finding, whether they are certain, and its suspects."""
    document, server = state.document(event.path), server_name(event.server)
    previous = document.results.get(event.server)
    text_changed = not document.is_current(previous)
    owners = document.owners if text_changed or pushed else {}
    sweeps = {
        name: sweep
        for name, agent in state.agents.items()
        if result.asked and (sweep := agent.sweeps.get(server)) and sweep.stage
    }
    # A result from before the end of a build does not show that the build's errors were absent.
    whole = previous.earlier if previous and previous.proof == "saved" else previous
    is_as_deep = whole and whole.first_whole_at and (event.deferred or not whole.deferred)
    for name, sweep in sweeps.items() if len(sweeps) == 1 else ():
        old = change.old if (change := sweep.changes.get(event.path)) else None
        is_new_file = old is not None and old.text is None
        is_lone = whole and is_as_deep and is_alone(state, name, whole.asked_at)
        if (is_new_file or is_lone) and is_certain(state, sweep, event.path):
            return frozenset({name}), True, frozenset()
    if sweeps:
        return frozenset(owners), False, frozenset(sweeps)

    blame = event.blame
    if blame is None and not result.asked and not text_changed:
        blame = _latest_maker(state, since=document.changed_at)
    if blame is not None:
        owners = owners | {blame: True}
    has_baseline = previous is not None and (
        not pushed or bool(result.earlier) or blame is not None
    )
    return frozenset(owners), has_baseline and all(owners.values()), frozenset()


def _clear(finding: Finding, agent: str, older_for_sure: bool) -> None:
    """Takes a suspected finding from an agent. With nobody left, it is an older one."""
    if agent not in finding.proven:
        finding.owners -= {agent}
        finding.certain |= older_for_sure and not finding.owners and not finding.suspects


def is_certain(state: State, sweep: Sweep, path: str) -> bool:
    """Whether what is new in a file since the sweep's old texts is its agent's for certain."""
    if moves.origin(sweep, path):  # Its old errors are only in the baseline of its old path.
        return False
    # Where a file has changed again, its old text would take that change back too.
    return all(
        each.certain
        and (not each.old or each.old.exact)
        and is_same_code(each.new, state.document(p).text)
        for p, each in sweep.changes.items()
    )


def is_same_code(one: str | None, other: str | None) -> bool:
    """Whether two texts differ at most as a formatter's run after an edit leaves them."""
    if one is None or other is None or one == other:
        return one == other
    return one.translate(_LAYOUT) == other.translate(_LAYOUT)


def is_alone(state: State, agent: str, since: int) -> bool:
    """Whether every change after the event `since` is this agent's."""
    others = (at for maker, at in state.changed_by.items() if maker != agent)
    return max([0, *others, *state.unclaimed.values()]) < since


def _latest_maker(state: State, since: int) -> str | None:
    """Who made the latest change after the event `since`: the likely cause of an unasked push."""
    makers = state.changed_by | {
        NOBODY: max([state.changed_by.get(NOBODY, 0), *state.unclaimed.values()])
    }
    maker = max(makers, key=makers.__getitem__)
    return maker if makers[maker] > since and maker != NOBODY else None
