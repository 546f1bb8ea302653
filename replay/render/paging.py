"""One page of a long list, and where the rest is."""

from collections import Counter

from .text import one_line, plural

MAX_FILES = 8


def page(paths: list[str], offset: int | None, max_rows: int) -> tuple[slice, list[str]]:
    """Given each row's file: the rows to show, and the lines that follow them."""
    start, total = offset or 0, len(paths)
    end = min(start + max_rows, total)
    if start >= total > 0:
        return slice(0), [f"(The list ends before offset {start}: it has {plural(total, 'row')})"]
    notes = []
    if end - start < total:
        notes.append(f"({f'{start + 1}–' if start else ''}{end} of {total} shown)")
    if rest := Counter(paths[end:]).most_common():
        parts = [f"{count} more in {one_line(path)}" for path, count in rest[:MAX_FILES]]
        if others := rest[MAX_FILES:]:
            count = sum(count for _, count in others)
            parts.append(f"{count} more in {plural(len(others), 'other file')}")
        notes.append(f"({', '.join(parts)}; continue with offset {end})")
    return slice(start, end), notes
