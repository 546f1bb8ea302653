"""Which pending diagnostics fit in one delivery, and in which rows."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from ..model.events import CrowdedOut
from ..model.settings import RuleSettings
from ..render.block import Block, row, shared_row, summary_row
from ..render.places import Files, Place, by_file
from . import crowding
from .rules import Age, Case

# To leave more rows than this for later turns, or more files unnamed, is to drip a flood.
MAX_POSTPONED_ROWS, MAX_POSTPONED_FILES = 30, 5
_FLOOD = "flood"


class Selection(Struct):
    shown: list[Case] = []
    # Part of a flood: only their files are named.
    summed: list[Case] = []
    # Each with the limit that cut it.
    cut: list[tuple[Case, str]] = []

    def crowded_out(self, due: list[Case]) -> CrowdedOut:
        left = [*self.cut, *((case, _FLOOD) for case in self.summed)]
        return crowding.stored(map(_row, due), {_row(case): limit for case, limit in left})


class Budget(Struct):
    """`edited` are the files of the agent's latest edit, which was the event `edited_at`."""

    new_block: Callable[[], Block]
    rules: RuleSettings
    edited: Sequence[str]
    edited_at: int

    def select(self, due: list[Case]) -> tuple[Block, Selection]:
        """What came with the latest edit is first, and errors come before warnings."""
        due = sorted(due, key=self._rank)
        selection = self._fill(block := self.new_block(), due)
        if not _is_flood(selection):
            return block, selection

        block = self.new_block()
        with block.reserving(
            len(summary_row(due[0].finding.diagnostic.severity, self._files(due)))
        ):
            selection = self._fill(block, due)
        left = [case for case, _ in selection.cut if case.age is not Age.OLD]
        selection.cut = [cut for cut in selection.cut if cut[0].age is Age.OLD]
        self._sum_up(block, left, selection)
        return block, selection

    def select_as_before(self, due: list[Case], given: CrowdedOut) -> tuple[Block, Selection]:
        """Repeats a selection that was made among more files than this tape has."""
        limits = crowding.restored(map(_row, due), given)
        pairs = [(case, limits.get(_row(case))) for case in sorted(due, key=self._rank)]
        # A row that was shared with another file did not count as this one's.
        roomy = replace(self, rules=replace(self.rules, max_per_file=self.rules.max_per_delivery))
        selection = roomy._fill(block := self.new_block(), [c for c, limit in pairs if not limit])
        selection.cut += [(case, limit) for case, limit in pairs if limit and limit != _FLOOD]
        self._sum_up(block, [case for case, limit in pairs if limit == _FLOOD], selection)
        return block, selection

    def _sum_up(self, block: Block, left: list[Case], selection: Selection) -> None:
        for severity in sorted({case.finding.diagnostic.severity for case in left}):
            cases = [case for case in left if case.finding.diagnostic.severity == severity]
            selection.summed += self._add(block, partial(summary_row, severity), cases, selection)

    def _rank(self, case: Case) -> tuple[bool, Age, int]:
        earlier = case.age is Age.OLD or case.finding.seen_at < self.edited_at
        return earlier, case.age, case.finding.diagnostic.severity

    def _fill(self, block: Block, due: list[Case]) -> Selection:
        rules, selection, rows = self.rules, Selection(), 0
        in_file: Counter[str] = Counter()
        for group in _by_cause(self._without_most_old(due, selection)):
            first, shown = group[0], []
            diagnostic, old = first.finding.diagnostic, first.age is Age.OLD
            if len(group) == 1 and in_file[first.path] >= rules.max_per_file:
                selection.cut.append((first, "max_per_file"))
            elif rows >= rules.max_per_delivery:
                selection.cut += [(case, "max_per_delivery") for case in group]
            elif len(group) > 1:
                shown = self._add(
                    block, partial(shared_row, diagnostic, rules, old), group, selection
                )
            elif limit := block.add(first.path, row(diagnostic, rules, old)):
                selection.cut.append((first, limit))
            else:
                shown = group
                in_file[first.path] += 1
            selection.shown += shown
            rows += bool(shown)
        return selection

    def _without_most_old(self, due: list[Case], selection: Selection) -> list[Case]:
        kept, old_in_file = [], Counter[str]()
        for case in due:
            file = "" if case.is_applied else case.path  # A rename's files count as one.
            old_in_file[file] += case.age is Age.OLD
            if case.age is Age.OLD and old_in_file[file] > self.rules.max_old_per_file:
                selection.cut.append((case, "max_old_per_file"))
            else:
                kept.append(case)
        return kept

    def _add(
        self,
        block: Block,
        word: Callable[[Files], str],
        cases: list[Case],
        selection: Selection,
    ) -> list[Case]:
        """Adds one row for the cases. Returns those whose files it names, and cuts the others."""
        count, limit = block.add_files(word, files := self._files(cases))
        named = {file[0].path for file in files[:count]}
        selection.cut += [(case, limit) for case in cases if case.path not in named]
        return [case for case in cases if case.path in named]

    def _files(self, cases: list[Case]) -> Files:
        return by_file(
            (Place.of(case.path, case.finding.diagnostic) for case in cases), self.edited
        )


def _row(case: Case) -> crowding.Row:
    return case.path, case.finding.diagnostic


def _cause(case: Case) -> tuple[object, ...]:
    return case.finding.diagnostic.cause, case.age is Age.OLD


def _by_cause(cases: list[Case]) -> list[list[Case]]:
    groups: dict[object, list[Case]] = {}
    for case in cases:
        groups.setdefault(_cause(case), []).append(case)
    return list(groups.values())


def _is_flood(selection: Selection) -> bool:
    """The rest of a row that was begun is no flood: it goes on, as briefly, at the next turn."""
    begun, named = set(map(_cause, selection.shown)), {case.path for case in selection.shown}
    left = [c for c, _ in selection.cut if c.age is not Age.OLD and _cause(c) not in begun]
    unnamed = {case.path for case in left} - named
    return len(_by_cause(left)) > MAX_POSTPONED_ROWS or len(unnamed) > MAX_POSTPONED_FILES
