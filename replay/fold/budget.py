"""Which pending diagnostics fit in one delivery."""

from collections import Counter

from msgspec import Struct

from ..model.settings import RuleSettings
from ..render.block import Block, row
from .rules import Age, Case


class Selection(Struct):
    shown: list[Case] = []
    # Each with the limit that cut it.
    cut: list[tuple[Case, str]] = []


def select(due: list[Case], block: Block, rules: RuleSettings, edited_at: int) -> Selection:
    """Fills `block`: what came with the latest edit first, and errors before warnings."""

    def rank(case: Case) -> tuple[bool, Age, int]:
        earlier = case.age is Age.OLD or case.finding.seen_at < edited_at
        return earlier, case.age, case.finding.diagnostic.severity

    selection = Selection()
    in_file: Counter[str] = Counter()
    old_in_file: Counter[str] = Counter()
    for case in sorted(due, key=rank):
        old = case.age is Age.OLD
        if old and old_in_file[case.path] >= rules.max_old_per_file:
            limit = "max_old_per_file"
        elif in_file[case.path] >= rules.max_per_file:
            limit = "max_per_file"
        elif len(selection.shown) >= rules.max_per_delivery:
            limit = "max_per_delivery"
        elif not (limit := block.add(case.path, row(case.finding.diagnostic, rules, old))):
            selection.shown.append(case)
            in_file[case.path] += 1
            old_in_file[case.path] += old
            continue
        selection.cut.append((case, limit))
    return selection
