"""Every current diagnostic of some files: for `check` and the `diagnostics` operation."""

from typing import NamedTuple

from ..model.diagnostic import Diagnostic
from ..model.settings import RuleSettings
from .block import heading, row
from .text import one_line


class FileListing(NamedTuple):
    path: str
    diagnostics: list[Diagnostic]
    unknown: list[str]


def listing(
    files: list[FileListing], rules: RuleSettings, capped: bool
) -> tuple[str, dict[str, list[Diagnostic]]]:
    """The text, and what it shows. Under a cap, the most severe are kept."""
    ranked = sorted(
        ((file.path, diagnostic) for file in files for diagnostic in file.diagnostics),
        key=lambda item: item[1].severity,
    )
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
    if capped and len(ranked) > rules.max_rows:
        lines.append(f"({rules.max_rows} of {len(ranked)} shown)")
    return "\n".join(lines), shown
