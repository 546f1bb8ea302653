"""When a server is recorded, and when it is served."""

import os

MODES = ("once", "rewrite", "none")


def default_mode() -> str:
    return "none" if os.environ.get("CI") else "once"


def records(mode: str, has_cassettes: bool) -> bool:
    return mode == "rewrite" or (mode == "once" and not has_cassettes)
