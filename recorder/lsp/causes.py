"""Finding, amid stack frames and chatter, the lines of a server's output that name its fault."""

import re

from ...replay.render.text import one_line

MAX_LINE = 300

_NAMES_A_FAULT = re.compile(
    r"[\w.$]*(?:Error|Exception)\b(?: \[\w+\])?(?::|$)"  # Node, Python, Java
    r"|(?i:error|fatal|panic|cause|caused by|exception in|unhandled exception)\b(?!\.)[^(]"
    r"|thread .* panicked"
)
_LOGGED_FAULT = re.compile(r".{0,60}\b(?:ERROR|FATAL)\b")
_TAGS = re.compile(r"^(?:\[[^]]*\] *)+")


def cause_in(output: str) -> str:
    """The last two lines that name a fault, or else the last three of any kind."""
    lines = [line for line in (one_line(each, MAX_LINE) for each in output.splitlines()) if line]
    faults = [
        f"{line} {following}" if line.endswith(":") else line
        for line, following in zip(lines, [*lines[1:], ""], strict=False)
        if _NAMES_A_FAULT.match(_TAGS.sub("", line)) or _LOGGED_FAULT.match(line)
    ]
    return " | ".join(list(dict.fromkeys(faults))[-2:] or lines[-3:])
