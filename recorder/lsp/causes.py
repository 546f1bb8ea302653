"""Finding, amid stack frames and chatter, the lines of a server's output that name its fault.

A model reads those lines, so the output is masked first.
"""

import json
import os
import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from ...replay.render.text import one_line, printable

if TYPE_CHECKING:
    from .spec import ServerSpec

MAX_LINE = 300

_NAMES_A_FAULT = re.compile(
    r"[\w.$]*(?:Error|Exception)\b(?: \[\w+\])?(?::|$)"  # Node, Python, Java
    r"|(?i:error|fatal|panic|cause|caused by|exception in|unhandled exception)\b(?!\.)[^(]"
    r"|thread .* panicked"
)
_LOGGED_FAULT = re.compile(r".{0,60}\b(?:ERROR|FATAL)\b")
_TAGS = re.compile(r"^(?:\[[^]]*\] *)+")


def masked(
    output: str,
    env: Mapping[str, str] = os.environ,
    spec: "ServerSpec | None" = None,
    masks: Iterable[re.Pattern[str]] = (),
) -> str:
    """A server's output, without the secrets that it was given and any others that show."""
    from ...replay.cassette.secrets import Secrets  # Slow to import, and most servers never fail.

    secrets = Secrets(masks)
    secrets.learn_environment(env)
    secrets.learn_environment(spec.env if spec else {}, configured=True)
    for launch in spec.launches if spec else ():
        secrets.learn_arguments(launch.command)
        secrets.learn(json.dumps([launch.options, launch.settings], ensure_ascii=False))
    secrets.learn(output := printable(output))
    return secrets.mask(output)


def cause_in(output: str) -> str:
    """The last two lines that name a fault, or else the last three of any kind."""
    lines = [line for line in (one_line(each, MAX_LINE) for each in output.splitlines()) if line]
    faults = [
        f"{line} {following}" if line.endswith(":") else line
        for line, following in zip(lines, [*lines[1:], ""], strict=False)
        if _NAMES_A_FAULT.match(_TAGS.sub("", line)) or _LOGGED_FAULT.match(line)
    ]
    return " | ".join(list(dict.fromkeys(faults))[-2:] or lines[-3:])
