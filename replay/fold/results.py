"""What a server's result, or the lack of one, does to the state."""

from fnmatch import fnmatchcase

from msgspec import ValidationError
from msgspec.structs import replace

from ..model.diagnostic import ERROR, Diagnostic, Verdict
from ..model.events import MAIN_AGENT, Baseline, Checked, Decided, Json, Unchecked
from ..protocol.diagnostics import is_false_alarm, read_diagnostics
from . import blame, owed, traffic
from .decisions import decide, decide_cases, decide_file, judged
from .state import Document, Result, State, Traffic


def on_checked(state: State, event: Checked) -> list[Decided]:
    document = state.document(event.path)
    try:
        answers = traffic.take_result(state, event)
        messages = [*(answer.message for answer in answers), *event.added]
        diagnostics = read(state, event.server, messages, document.text or "")
        older = _older(state, event, event.baseline) if event.baseline else None
        asked_at = answers[0].asked_at
    except (LookupError, ValidationError) as error:
        problem = (
            "is not on the tape" if isinstance(error, LookupError) else f"is unreadable: {error}"
        )
        reason = f"the answer of {event.server} {problem}"
        return on_unchecked(
            state, Unchecked(event.path, Verdict.SERVER_FAILED, reason, event.server)
        )

    events = sorted({n for answer in answers for n in (answer.asked_at, answer.at) if n})
    result = Result([], document.text or "", asked_at, bool(event.requests), event.proof, events)
    if document.text is None or not state.is_fresh(document, result):
        reason = "it was computed for older text, and arrived after a newer change"
        behind = sorted({*events, max(document.changed_at, state.changed_at), state.seq} - {0})
        return [
            Decided(event.path, Verdict.STALE, reason, behind, diagnostics, agent)
            for agent in _concerned(state, event.path, event.blame)
            if diagnostics
        ]

    events.append(state.seq)
    if event.blame is not None:
        editor = state.agents.get(event.blame)
        events.append(editor.edited_at if editor else state.changed_at)
    previous = document.results.get(event.server)
    owed.retry(state, event.path)
    blame.trace(state, event, document, result, diagnostics)
    if event.baseline and older is not None and event.blame is not None:
        blame.attribute(state, event, result, older, event.baseline)
    document.results[event.server] = result
    document.failures.pop(event.server, None)
    state.warnings.pop(_failure_subject(event.server), None)  # It may fail anew.
    for each in () if state.is_linter(event.server) else state.agents.values():
        each.missed.pop(event.path, None)
    return [
        decision
        for agent in _concerned(state, event.path, event.blame)
        for decision in _review(state, agent, event.path, previous, result)
    ]


def on_unchecked(state: State, event: Unchecked) -> list[Decided]:
    state.documents.setdefault(event.path, Document()).failures[event.server] = event
    if state.is_linter(event.server) and event.verdict is Verdict.SERVER_FAILED:
        text = f"Not linted by {event.server}: {event.reason}"
        state.warnings.setdefault(_failure_subject(event.server), text)
    # What waits for this check must not wait unheard of.
    for name, agent in () if state.is_linter(event.server) else state.agents.items():
        view = state.view(name, event.path)
        if event.verdict is Verdict.EXCLUDED and view.edited_at:
            agent.missed[event.path] = event.verdict
        elif any(f.diagnostic not in view.told for f in state.document(event.path).owned_by(name)):
            agent.missed.setdefault(event.path, event.verdict)
    return [
        decision
        for agent in _concerned(state, event.path)
        for decision in decide_file(state, agent, event.path, event.verdict, event.reason)
    ]


def unknowns(state: State, path: str) -> list[Unchecked]:
    """Why the file's diagnostics are not fully known; empty if they are."""
    document = state.document(path)
    lacks_server = "" in document.failures and all(map(state.is_linter, document.servers))
    return [
        document.failures.get(server)
        or Unchecked(path, Verdict.TIMED_OUT, f"{server} has not answered yet", server)
        for server in ([""] if lacks_server else []) + state.awaited(path)
    ]


def read(state: State, server: str, messages: list[Json], text: str) -> list[Diagnostic]:
    """The diagnostics in a server's messages about `text`."""
    known = state.traffic.get(server, Traffic())
    found = read_diagnostics(messages, text, known.diagnostic_encoding, state.root, server)
    return [
        replace(each, severity=ERROR) if known.only_errors else each
        for each in found
        if not is_false_alarm(each, known.false_alarms)
        and not any(fnmatchcase(each.code, pattern) for pattern in known.formatting)
    ]


def _failure_subject(linter: str) -> str:
    return f"linter {linter}"


def _older(state: State, event: Checked, baseline: Baseline) -> list[Diagnostic]:
    replies = traffic.take_replies(state, event.server, baseline.requests)
    messages = baseline.messages([each.message for each in replies])
    return read(state, event.server, messages, state.document(event.path).text or "")


def _concerned(state: State, path: str, blame: str | None = None) -> list[str]:
    results = state.document(path).results.values()
    owners = {name for result in results for f in result.findings for name in f.owners}
    return [
        name
        for name, agent in state.agents.items()
        if name in (MAIN_AGENT, blame) or name in owners or path in agent.views
    ]


def _review(
    state: State, agent: str, path: str, previous: Result | None, result: Result
) -> list[Decided]:
    view, decisions = state.add_view(agent, path), []
    state.agent(agent).unsettled[path] = None
    if previous and previous.findings:
        continued = {finding.diagnostic.id for finding in result.findings}
        gone = [f.diagnostic for f in previous.findings if f.diagnostic.id not in continued]
        on_record = {diagnostic.id for diagnostic in view.verdicts}
        gone = [diagnostic for diagnostic in gone if diagnostic.id in on_record]
        reason = "the server no longer reports it"
        decisions += decide(state, agent, path, Verdict.RESOLVED, reason, gone, result.events)
        results = state.document(path).results.values()
        current = {finding.diagnostic for each in results for finding in each.findings}
        view.verdicts = {d: verdict for d, verdict in view.verdicts.items() if d in current}
        view.told = {d: at for d, at in view.told.items() if d in current}
        view.counted &= current
        view.summed &= current

    by_rule = judged(state, agent, path)
    for rule, group in by_rule.items():
        # That it is a duplicate is decided when a delivery leaves it out.
        if rule.verdict is not Verdict.DUPLICATE:
            decisions += decide_cases(state, rule.verdict, rule.reason, group)
    if by_rule:
        view.file_verdict = None
    elif not unknowns(state, path):
        reason = "the server checked the current text and reported nothing"
        decisions += decide_file(state, agent, path, Verdict.CLEAN, reason, result.events)
    return decisions
