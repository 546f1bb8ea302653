"""Every current diagnostic of some files: for `check` and the `diagnostics` operation."""

from collections.abc import Callable, Container, Iterable, Sequence
from functools import partial
from itertools import chain, groupby, starmap
from typing import NamedTuple

from ..model.diagnostic import Diagnostic
from ..model.settings import RuleSettings
from .block import heading, row, shared_row, summary_row
from .places import Files, Place, by_file
from .text import one_line, plural

MAX_NAMED_FILES = 500


class FileListing(NamedTuple):
    path: str
    diagnostics: list[Diagnostic]
    unknown: list[str]
    # Why a linter that its project has a configuration for was not run.
    unlinted: Sequence[str] = ()


def listing(
    files: list[FileListing], rules: RuleSettings, capped: bool
) -> tuple[str, dict[str, list[Diagnostic]]]:
    """The text, and what it shows. Under a cap, the most severe are kept."""
    ranked = _ranked(files)
    shown: dict[str, list[Diagnostic]] = {}
    for path, diagnostic in ranked[: rules.max_rows if capped else None]:
        shown.setdefault(path, []).append(diagnostic)

    lines = []
    for file in files:
        if file.path in shown:
            lines += [heading(file.path), *(row(each, rules) for each in shown[file.path])]
        elif not file.diagnostics and not file.unknown:
            lines.append(f"{one_line(file.path)}: clean")
        lines += [one_line(f"{file.path}: unknown: {cause}") for cause in file.unknown]
    unlinted = dict.fromkeys(cause for file in files for cause in file.unlinted)
    lines += [one_line(f"Not linted: {cause}") for cause in unlinted]
    if capped and len(ranked) > rules.max_rows:
        lines.append(f"({rules.max_rows} of {len(ranked)} shown)")
    return "\n".join(lines), shown


def overview(
    files: list[FileListing],
    rules: RuleSettings,
    edited: list[str],
    past: Container[tuple[str, Diagnostic]],
) -> tuple[str, dict[str, list[Diagnostic]]]:
    """Like a capped `listing`, but with each cause once, and naming the files past the cap.

    Some diagnostics may be known to be `past` it.
    """
    causes: dict[object, list[tuple[str, Diagnostic]]] = {}
    for path, diagnostic in (ranked := _ranked(files)):
        if (path, diagnostic) not in past:
            causes.setdefault(diagnostic.cause, []).append((path, diagnostic))

    def named(word: Callable[[Files], str], group: Iterable[tuple[str, Diagnostic]]) -> str:
        files = by_file(starmap(Place.of, group), edited)
        more = len(files) - MAX_NAMED_FILES
        return word(files[:MAX_NAMED_FILES]) + f" and in {plural(more, 'more file')}" * (more > 0)

    groups = list(causes.values())
    kept, left = groups[: rules.max_rows], [*chain(*groups[rules.max_rows :])]
    left += [each for each in ranked if each in past]
    lone = {group[0] for group in kept if len(group) == 1}
    files = [
        f._replace(diagnostics=[d for d in f.diagnostics if (f.path, d) in lone]) for f in files
    ]
    text, shown = listing([f for f in files if f.diagnostics or f.unknown], rules, capped=False)
    lines = []
    for group in (group for group in kept if len(group) > 1):
        lines.append(named(partial(shared_row, group[0][1], rules, False), group))
        for path, diagnostic in group:
            shown.setdefault(path, []).append(diagnostic)
    by_severity = groupby(left, lambda item: item[1].severity)
    summaries = [named(partial(summary_row, level), group) for level, group in by_severity]
    return "\n".join(filter(None, [*lines, text, *summaries])), shown


def _ranked(files: list[FileListing]) -> list[tuple[str, Diagnostic]]:
    found = ((file.path, diagnostic) for file in files for diagnostic in file.diagnostics)
    return sorted(found, key=lambda item: item[1].severity)
