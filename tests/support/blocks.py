"""Reading what an agent is told, for tests that ask which places it heard of."""

import re

SHARED = re.compile(r"(Error|Warning) (\[.*) at (.*?\d\)?\}?)( \(already there\))?")
SUMMARY = re.compile(r"More (error|warning)s at (.*)")
PLACE = re.compile(r"(?:^|, )(?:([^,{]*)\{)?([^,{]*?):(\d+:\d+)(?: \(\+\d+\))?(\})?")
SUMMED_UP = "[summary]: only its place was named"


def unfolded(text):
    """The text with a heading and a row of its own for each place in a shared or summary row."""
    lines = []
    for line in text.splitlines():
        if row := SHARED.fullmatch(line):
            lines += _rows(row[1], row[2] + (row[4] or ""), row[3])
        elif row := SUMMARY.fullmatch(line):
            lines += _rows(row[1].title(), SUMMED_UP, row[2])
        else:
            lines.append(line)
    return "\n".join(lines)


def _rows(severity, statement, places):
    folder = ""
    for opened, name, position, closed in PLACE.findall(places):
        folder = opened or folder
        yield f"## {folder}{name}"
        yield f"  {severity} ({position}) {statement}"
        folder = "" if closed else folder
