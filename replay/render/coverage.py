"""The end of `diagnostics` with no file: what was covered, what was not, and why."""

from collections.abc import Iterable

from ..model.diagnostic import Verdict
from ..model.events import Swept, Unchecked
from .text import one_line, plural, some


def coverage(
    swept: Iterable[Swept], unfinished: Iterable[str], serverless: Iterable[Unchecked]
) -> list[str]:
    """`unfinished` are the servers whose sweeps go on; `serverless` edited files reached none."""
    covered: dict[str, None] = {}
    missed: dict[str, dict[str, None]] = {}
    for sweep in swept:
        rest = f"; {sweep.unaffected} more cannot be affected" if sweep.unaffected else ""
        covered[f"Covered: {plural(sweep.checked, f'{sweep.server} file')}{rest}."] = None
        for miss in sweep.missed:
            missed.setdefault(miss.reason, {}).update(dict.fromkeys(miss.paths))
    for file in serverless:
        is_plain = file.verdict is Verdict.NO_SERVER
        cause = "no language server covers them" if is_plain else file.reason
        missed.setdefault(cause, {})[file.path] = None
    lines = [*covered]
    lines += [f"Not covered: {some(list(paths), 5)}: {cause}" for cause, paths in missed.items()]
    lines += [f"Not covered yet: {s} files are still being checked. Ask again." for s in unfinished]
    return [one_line(line, 600) for line in lines]
