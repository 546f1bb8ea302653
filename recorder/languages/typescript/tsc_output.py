"""Reading the errors that `tsc --pretty false` prints."""

import re

from ....replay.model.events import Json

ERROR = re.compile(
    r"^(?:(?P<file>.+?)\((?P<line>\d+),(?P<column>\d+)\): )?"
    r"error TS(?P<code>\d+): (?P<words>.*(?:\n .*)*)",
    re.MULTILINE,
)
PLAIN = ("--pretty", "false", "--generateTrace", "null")
# A referenced project is not built yet, which `tsc --build` would see to.
UNBUILT = 6305


def diagnostic(error: re.Match[str], source: str) -> Json:
    """One that lies in no file goes on the first line."""
    place = {"line": int(error["line"] or 1) - 1, "character": int(error["column"] or 1) - 1}
    span, code = {"start": place, "end": place}, int(error["code"])
    return {"range": span, "source": source, "code": code, "message": error["words"]}
