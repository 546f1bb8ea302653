"""The two channels, with the edit and at the next turn, and what becomes of an offer."""

from collections import Counter
from functools import partial
from itertools import groupby

from msgspec import Struct, field

from ..model import events
from ..model.diagnostic import Diagnostic, Verdict
from ..model.events import Decided, Edit
from ..render import block as wording
from ..render.block import Block
from ..render.text import one_line
from . import stopping
from .blame import unnumbered
from .budget import Budget, Selection
from .decisions import cases, decide, decide_cases, judged
from .results import unknowns
from .rules import SUMMED_UP, Age, Case
from .state import Offer, State

_CHANNEL_PHRASES = {"edit": "with the edit", "turn": "at a turn", "query": "in a diagnostics query"}
_UNSETTLED = Verdict.PENDING, Verdict.STALE, Verdict.HELD
_NOTED = {
    Verdict.SERVER_COLD,
    Verdict.TIMED_OUT,
    Verdict.SERVER_FAILED,
    Verdict.TOO_LARGE,
    Verdict.EXCLUDED,
}


def files_to_check(state: State, edit: Edit) -> tuple[list[str], list[str]]:
    """The files that an edit's answer waits for, and those left for later."""
    served = [path for path in edit.paths if state.document(path).servers]
    return served[: state.rules.max_files], served[state.rules.max_files :]


class Survey(Struct):
    """Some files' findings, sorted by the rules. The counts are by file."""

    due: list[Case] = []
    minor: Counter[str] = field(default_factory=Counter)
    older: Counter[str] = field(default_factory=Counter)
    decisions: list[Decided] = []


def deliver(
    state: State, call: Edit | events.Turn, call_at: int, end: events.Finished
) -> list[events.Output]:
    agent = state.agent(call.agent)
    offer = Offer(call.agent, call_at, "edit" if isinstance(call, Edit) else "turn")
    if call.disabled or (isinstance(call, Edit) and not call.autodiag):
        return [events.Offered(call.call, offer.channel)]

    paths = files_to_check(state, call)[0] if isinstance(call, Edit) else list(agent.unsettled)
    survey = _survey(state, offer, paths)
    due, notes, header = survey.due, [], wording.TURN_HEADER
    if agent.read_only:
        pass
    elif isinstance(call, Edit):
        causes, skipped = _unchecked(state, call), files_to_check(state, call)[1]
        _warn_of_late_linters(state, [path for path in paths if path not in causes])
        offer.warnings = _unheard_warnings(state)
        agent.missed.update(causes)
        offer.missed, header = list(causes), wording.EDIT_HEADER
        # An applied edit's answer has named its files already.
        notes = wording.unchecked_notes(
            _worded(state, causes), skipped, call.unchecked, state.rules, briefly=call.applied
        )
    elif call.stopping:
        due = stopping.errors_left(state, call, end)
        unchecked = stopping.unchecked_left(state, call, end)
        offer.reminds = {case.finding.diagnostic.id for case in due}
        kinds = {stopping.ERRORS: bool(due), stopping.UNCHECKED: bool(unchecked)}
        offer.holds_for = {kind for kind, holds in kinds.items() if holds}
        notes, header = wording.stop_notes(unchecked), wording.STOP_HEADER
        if not offer.holds_for:
            stopping.on_let_go(state, call)
    else:
        offer.warnings = _unheard_warnings(state)
        missed = {path: cause for path, cause in agent.missed.items() if cause}
        offer.missed, notes = list(missed), wording.missed_notes(_worded(state, missed))

    warnings = [state.warnings[subject] or "" for subject in offer.warnings]
    new_block = partial(Block, header, notes, warnings, state.rules)
    edited = agent.last_edited if due else []
    budget, given = Budget(new_block, state.rules, edited, agent.edited_at), end.crowded_out
    block, selection = budget.select(due) if given is None else budget.select_as_before(due, given)
    offer.crowded_out = selection.crowded_out(due)
    decisions = survey.decisions + _fill_offer(state, offer, selection)
    left_as_count = sum(map(len, offer.counted.values()))
    text = block.render(
        later=len(selection.cut) - left_as_count,
        older=left_as_count + sum(survey.older[path] for path in offer.shown),
        minor=survey.minor.total(),
        lowest_severity=state.rules.lowest_severity,
    )
    if text:
        offer.text = text
        state.offers[call.call] = offer
    else:
        _keep_counted(state, offer)
    return [*decisions, events.Offered(call.call, offer.channel, text)]


def _worded(state: State, causes: dict[str, Verdict]) -> wording.Causes:
    """The causes, with the reason in place of the verdict for each excluded file."""
    failures = (each for path in causes for each in unknowns(state, path))
    return {**causes} | {f.path: f.reason for f in failures if f.verdict is Verdict.EXCLUDED}


def _survey(state: State, offer: Offer, paths: list[str]) -> Survey:
    survey = Survey()
    for path in paths:
        by_rule = judged(state, offer.agent, path)
        for rule, group in by_rule.items():
            if rule.verdict is Verdict.PENDING:
                on_its_way = _on_offer(state, offer.agent, path)
                survey.due += [case for case in group if case.finding.diagnostic not in on_its_way]
                continue
            survey.decisions += decide_cases(state, rule.verdict, rule.reason, group, offer.call_at)
            if rule.verdict is Verdict.BELOW_SEVERITY:
                survey.minor[path] += len(group)
            elif rule.verdict is Verdict.OVER_BUDGET:
                survey.older[path] += len(group)
        if not any(rule.verdict in _UNSETTLED for rule in by_rule):
            state.agent(offer.agent).unsettled.pop(path, None)
    return survey


def _fill_offer(state: State, offer: Offer, selection: Selection) -> list[Decided]:
    """Puts what was selected on the offer, and returns the verdicts on what was cut."""
    for case in selection.shown:
        offer.shown.setdefault(case.path, []).append(case.finding.diagnostic)
    decisions = []
    for path, summed in groupby(selection.summed, lambda case: case.path):
        group = list(summed)
        offer.summed.setdefault(path, []).extend(case.finding.diagnostic for case in group)
        decisions += decide_cases(state, Verdict.OVER_BUDGET, SUMMED_UP, group, offer.call_at)
    for (path, limit, old), cuts in groupby(
        selection.cut, lambda cut: (cut[0].path, cut[1], cut[0].age is Age.OLD)
    ):
        group = [case for case, _ in cuts]
        fate = "was there before the edit, so it stays a count" if old else "comes at the next turn"
        reason = f"it did not fit {limit}={getattr(state.rules, limit, None)}, and {fate}"
        decisions += decide_cases(state, Verdict.OVER_BUDGET, reason, group, offer.call_at)
        if old:
            offer.counted.setdefault(path, []).extend(case.finding.diagnostic for case in group)
    return decisions


def on_confirmed(state: State, event: events.Confirmed) -> list[Decided]:
    if (offer := state.offers.pop(event.call, None)) is None:
        return []
    state.warnings.update(dict.fromkeys(offer.warnings))
    _keep_counted(state, offer)
    stopping.on_held(state, offer)
    missed = state.agent(offer.agent).missed
    missed.update(dict.fromkeys(missed.keys() & offer.missed))
    reason = f"it was delivered {_CHANNEL_PHRASES[offer.channel]}"
    for path, shown in _still_reported(state, offer).items():
        view = state.view(offer.agent, path)
        view.told.update(dict.fromkeys(shown, state.seq))
        for diagnostic in shown:  # Each delivery goes on record, even a repeated one.
            view.verdicts[diagnostic] = Verdict.PENDING
    return _close(state, offer, Verdict.INJECTED, reason)


def on_recorded(state: State, output: events.Output, seq: int) -> None:
    """Holds the state to a stored output, which an earlier release may have decided otherwise."""
    if isinstance(output, Decided):
        if output.verdict is Verdict.INJECTED:
            heard = set(map(unnumbered, output.diagnostics))
            view = state.add_view(output.agent, output.path)
            results = state.document(output.path).results.values()
            for diagnostic in (each.diagnostic for result in results for each in result.findings):
                if diagnostic not in view.told and unnumbered(diagnostic) in heard:
                    view.told[diagnostic], view.verdicts[diagnostic] = seq, Verdict.INJECTED
        return

    offer = state.offers.get(output.call)
    if offer is None or offer.text == output.text:
        return
    if not output.text:  # Nothing was said, so no confirmation follows.
        del state.offers[output.call]
        if offer.holds_for:
            stopping.on_let_go(state, events.Turn(True, call=output.call, agent=offer.agent))
        return

    # The offer keeps only what the stored text says too. Which diagnostics were heard follows
    # from the stored verdicts, once the client has confirmed.
    stored = output.text.split("\n")
    warned = {line.removesuffix("…") for line in stored if line.startswith("[lsptape] ")}
    offer.warnings = [
        subject
        for subject in offer.warnings
        if one_line(f"[lsptape] {state.warnings[subject]}").startswith(tuple(warned))
    ]
    rows, heading = set(), ""
    for line in stored:
        heading = line if line.startswith("## ") else heading
        rows.add((heading, line.removesuffix(" (already there)")))
    offer.reminds &= {
        diagnostic.id
        for path, shown in offer.shown.items()
        for diagnostic in shown
        if (wording.heading(path), wording.row(diagnostic, state.rules)) in rows
    }
    offer.holds_for = {stopping.ERRORS} if offer.reminds else set()
    offer.shown, offer.summed, offer.missed, offer.text = {}, {}, [], output.text


def on_abandoned(state: State, event: events.Abandoned) -> list[Decided]:
    state.calls.pop(event.call, None)
    if (offer := state.offers.pop(event.call, None)) is None:
        return []
    reason = "the client never confirmed that it wrote the offer out, so it is pending again"
    return _close(state, offer, Verdict.UNCONFIRMED, reason)


def on_compacted(state: State, event: events.Compacted) -> None:
    agent = state.agent(event.agent)
    for path, view in agent.views.items():
        if view.told or view.counted or view.summed:
            view.forget_deliveries()
            agent.unsettled[path] = None


def _close(state: State, offer: Offer, verdict: Verdict, reason: str) -> list[Decided]:
    decisions = []
    for path, shown in offer.shown.items():
        view = state.view(offer.agent, path)
        state.agent(offer.agent).unsettled[path] = None
        results = state.document(path).results.values()
        behind = [view.edited_at, offer.call_at, *(n for each in results for n in each.events)]
        among = cases(state, offer.agent, path)
        decisions += decide(state, offer.agent, path, verdict, reason, shown, behind, among)
    return decisions


def _still_reported(state: State, offer: Offer) -> dict[str, list[Diagnostic]]:
    results = (each for path in offer.shown for each in state.document(path).results.values())
    reported = {finding.diagnostic for result in results for finding in result.findings}
    return {path: [d for d in shown if d in reported] for path, shown in offer.shown.items()}


def _keep_counted(state: State, offer: Offer) -> None:
    for path, diagnostics in offer.counted.items():
        state.view(offer.agent, path).counted.update(diagnostics)
    for path, diagnostics in offer.summed.items():
        state.view(offer.agent, path).summed.update(diagnostics)


def _on_offer(state: State, agent: str, path: str) -> set[Diagnostic]:
    return {
        diagnostic
        for offer in state.offers.values()
        if offer.agent == agent
        for part in (offer.shown, offer.counted, offer.summed)
        for diagnostic in part.get(path, ())
    }


def _unheard_warnings(state: State) -> list[str]:
    offered = {subject for offer in state.offers.values() for subject in offer.warnings}
    unheard = [s for s, text in state.warnings.items() if text and s not in offered]
    return unheard[: wording.MAX_WARNINGS]


def _warn_of_late_linters(state: State, paths: list[str]) -> None:
    """Says once for each linter what a note would say at every edit."""
    for unknown in (each for path in paths for each in unknowns(state, path)):
        if state.is_linter(unknown.server) and unknown.verdict is not Verdict.SERVER_FAILED:
            name = events.server_name(unknown.server)
            text = (
                f"Not linted by {name} yet. When it is starting or slow, its findings come later."
            )
            state.warnings.setdefault(f"late linter {name}", text)


def _unchecked(state: State, edit: Edit) -> dict[str, Verdict]:
    """The files that an edit's answer waited for in vain, each with the cause."""
    skipped = files_to_check(state, edit)[1]
    return {
        path: unknown.verdict
        for path in edit.paths
        if path not in skipped
        for unknown in unknowns(state, path)
        if unknown.verdict in _NOTED and not state.is_told_by_warning(unknown.server)
    }
