"""What each rule kept from the model."""

from collections import Counter, defaultdict
from itertools import chain

from msgspec import Struct

from ...model.diagnostic import ERROR, Diagnostic, Verdict
from ...model.events import Decided
from ...model.settings import RuleSettings
from ...render.block import row

_WITHHOLDING = {
    Verdict.READ_ONLY,
    Verdict.OUT_OF_SCOPE,
    Verdict.STALE,
    Verdict.BELOW_SEVERITY,
    Verdict.DUPLICATE,
    Verdict.REDUNDANT,
    Verdict.OVER_BUDGET,
}
_DUE = {Verdict.PENDING, Verdict.INJECTED}


class Withheld(Struct):
    """One rule's doing. A diagnostic counts once, and its row's `characters` at each decision."""

    verdict: Verdict
    reason: str
    diagnostics: int
    errors: int
    characters: int


class Withholding:
    """Counts the decisions that withheld a diagnostic, but not those that only put it off."""

    def __init__(self) -> None:
        self._by_rule: dict[tuple[Verdict, str], Counter[Diagnostic]] = defaultdict(Counter)
        # By agent and id: the counts made since the diagnostic last got any other verdict.
        self._latest: dict[str, dict[int, list[tuple[Counter[Diagnostic], Diagnostic]]]]
        self._latest = defaultdict(lambda: defaultdict(list))

    def on_decided(self, decided: Decided) -> None:
        latest = self._latest[decided.agent]
        if decided.verdict in _WITHHOLDING:
            counts = self._by_rule[decided.verdict, decided.reason]
            counts.update(decided.diagnostics)
            for diagnostic in decided.diagnostics:
                latest[diagnostic.id].append((counts, diagnostic))
        else:
            held = [latest.pop(each.id) for each in decided.diagnostics if each.id in latest]
            if decided.verdict in _DUE:
                for counts, put_off in chain.from_iterable(held):
                    counts[put_off] -= 1

    def totals(self, rules: RuleSettings) -> list[Withheld]:
        totals = []
        for (verdict, reason), counts in self._by_rule.items():
            if withheld := +counts:
                severities = [*{each.id or each: each.severity for each in withheld}.values()]
                characters = sum(n * (len(row(each, rules)) + 1) for each, n in withheld.items())
                errors = severities.count(ERROR)
                totals.append(Withheld(verdict, reason, len(severities), errors, characters))
        return totals
