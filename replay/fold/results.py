"""What a server's result, or the lack of one, does to the state."""

import re

from msgspec import ValidationError
from msgspec.structs import replace

from replay.fold import traffic
from replay.fold.decisions import decide, decide_cases, decide_file, judged
from replay.fold.following import follow
from replay.fold.state import Document, Finding, Result, State
from replay.model.diagnostic import Diagnostic, Verdict
from replay.model.events import MAIN_AGENT, Baseline, Checked, Decided, Json, Unchecked
from replay.protocol.diagnostics import read_diagnostics
from replay.protocol.positions import split_lines


def on_checked(state: State, event: Checked) -> list[Decided]:
    document = state.document(event.path)
    try:
        answers = traffic.take_replies(state, event.server, event.requests)
        if event.version is not None:
            answers.append(traffic.latest_push(state, event.server, event.path, event.version))
        diagnostics = _read(state, event, [answer.message for answer in answers])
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
    _trace(state, event, document, result, diagnostics)
    if older is not None and event.blame is not None:
        _attribute(result.findings, older, event.blame, state.seq)
    if event.baseline and event.blame is not None:
        _attribute_to_removal(state, result.findings, event.baseline.removed, event.blame)
    document.results[event.server] = result
    document.failures.pop(event.server, None)
    return [
        decision
        for agent in _concerned(state, event.path, event.blame)
        for decision in _review(state, agent, event.path, previous, result)
    ]


def on_unchecked(state: State, event: Unchecked) -> list[Decided]:
    state.document(event.path).failures[event.server] = event
    return [
        decision
        for agent in _concerned(state, event.path)
        for decision in decide_file(state, agent, event.path, event.verdict, event.reason)
    ]


def unknowns(state: State, path: str) -> list[Unchecked]:
    """Why the file's diagnostics are not fully known; empty if they are."""
    document = state.document(path)
    if not document.servers:
        return [document.failures[""]] if "" in document.failures else []
    return [
        document.failures.get(server)
        or Unchecked(path, Verdict.TIMED_OUT, f"{server} has not answered yet", server)
        for server in state.awaited(path)
    ]


def _read(state: State, event: Checked, messages: list[Json]) -> list[Diagnostic]:
    text = state.document(event.path).text or ""
    encoding = traffic.link(state, event.server).diagnostic_encoding
    return read_diagnostics(messages, text, encoding, state.root, event.server)


def _trace(
    state: State, event: Checked, document: Document, result: Result, diagnostics: list[Diagnostic]
) -> None:
    """Fills `result` with findings: continued from the previous result, or new."""
    previous = document.results.get(event.server)
    text_changed = previous is None or previous.asked_at < document.changed_at
    pushed = event.version is not None or event.proof == "saved"
    owners = document.owners if text_changed or pushed else frozenset()
    if event.blame is not None:
        owners |= {event.blame}

    matches: list[Finding | None] = [None] * len(diagnostics)
    has_baseline = previous is not None
    if previous:
        matches = follow(previous.findings, previous.text, diagnostics, result.text)
    if previous and pushed:
        # A first wave may be empty. What a later one brings is judged against the previous text.
        result.earlier = replace(previous, earlier=None) if text_changed else previous.earlier
        has_baseline = result.earlier is not None or event.blame is not None
        if result.earlier and not text_changed:
            held = {match.diagnostic.id for match in matches if match}
            lapsed = [f for f in result.earlier.findings if f.diagnostic.id not in held]
            fresh = [d for d, match in zip(diagnostics, matches, strict=True) if not match]
            returned = iter(follow(lapsed, result.earlier.text, fresh, result.text))
            matches = [match or next(returned) for match in matches]

    for diagnostic, match in zip(diagnostics, matches, strict=True):
        if match:
            same = replace(diagnostic, id=match.diagnostic.id)
            result.findings.append(Finding(same, match.seen_at, match.owners, match.has_baseline))
        else:
            state.last_diagnostic += 1
            new = replace(diagnostic, id=state.last_diagnostic)
            result.findings.append(Finding(new, state.seq, owners, has_baseline))


def _older(state: State, event: Checked, baseline: Baseline) -> list[Diagnostic]:
    replies = traffic.take_replies(state, event.server, baseline.requests)
    messages = [reply.message for reply in replies] + ([baseline.push] if baseline.push else [])
    older = _read(state, event, messages)
    if not baseline.removed:
        return older
    removed = {name for path in baseline.removed for name in _module_names(path)}
    lines = dict(enumerate(split_lines(state.document(event.path).text or ""), 1))
    return [
        d
        for d in older
        if removed.isdisjoint(re.findall(r"[\w-]+", f"{d.message} {lines.get(d.line, '')}"))
    ]


def _module_names(path: str) -> list[str]:
    *folders, name = path.split("/")
    stem = name.partition(".")[0]
    return folders[-1:] if stem in ("index", "__init__", "mod") else [stem]


def _attribute(findings: list[Finding], older: list[Diagnostic], blame: str, now: int) -> None:
    """An importer's problems are `blame`'s unless it had them before.

    The file's own text is the same in both. Messages are not compared: an older error that names
    a changed type is worded anew.
    """
    places = {(d.line, d.character, d.code or d.message) for d in older}
    for finding in findings:
        d = finding.diagnostic
        if (d.line, d.character, d.code or d.message) not in places:
            finding.owners, finding.has_baseline = finding.owners | {blame}, True
        elif finding.seen_at == now and not finding.has_baseline:
            finding.owners -= {blame}


def _attribute_to_removal(
    state: State, findings: list[Finding], removed: list[str], blame: str
) -> None:
    """The look at the old texts may lack those that are gone, so the last result counts too."""
    for path in removed:
        removed_at = state.view(blame, path).edited_at
        for finding in findings:
            if finding.has_baseline and not finding.owners and finding.seen_at > removed_at:
                finding.owners = frozenset({blame})


def _concerned(state: State, path: str, blame: str | None = None) -> list[str]:
    return [
        name
        for name, agent in state.agents.items()
        if name in (MAIN_AGENT, blame) or path in agent.views
    ]


def _review(
    state: State, agent: str, path: str, previous: Result | None, result: Result
) -> list[Decided]:
    view, decisions = state.view(agent, path), []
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

    by_rule = judged(state, agent, path)
    for rule, group in by_rule.items():
        # That it is a duplicate is decided when a delivery leaves it out.
        if rule.verdict is not Verdict.DUPLICATE:
            decisions += decide_cases(state, rule.verdict, rule.reason, group)
    if by_rule:
        view.file_verdict = None
    elif not state.awaited(path):
        reason = "the server checked the current text and reported nothing"
        decisions += decide_file(state, agent, path, Verdict.CLEAN, reason, result.events)
    return decisions
