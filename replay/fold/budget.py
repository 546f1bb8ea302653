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


def select(due: list[Case], block: Block, rules: RuleSettings) -> Selection:
    """Fills `block`: what the edit introduced first, errors before warnings."""
    selection = Selection()
    in_file: Counter[str] = Counter()
    old_in_file: Counter[str] = Counter()
    for case in sorted(due, key=lambda case: (case.age, case.finding.diagnostic.severity)):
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
