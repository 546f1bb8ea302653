"""The protocol's glob patterns."""

import re
from functools import lru_cache

_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]", "{": "(?:", "}": ")"}
_TOKEN = re.compile(r"\*\*/?|\[(?P<not>!?)(?P<set>[^]]+)]|.")


@lru_cache(maxsize=512)
def compile_glob(pattern: str) -> re.Pattern[str]:
    """A glob of the protocol's. One that is malformed matches only itself."""

    def translate(token: re.Match[str]) -> str:
        if token["set"]:
            ranges = "-".join(map(re.escape, token["set"].split("-")))
            return f"[^/{ranges}]" if token["not"] else f"[{ranges}]"
        is_in_braces = pattern.count("{", 0, token.start()) > pattern.count("}", 0, token.start())
        if token[0] == "," and is_in_braces:
            return "|"
        return _WILDCARDS.get(token[0]) or re.escape(token[0])

    try:
        return re.compile(_TOKEN.sub(translate, pattern), re.DOTALL)
    except re.error:
        return re.compile(re.escape(pattern))
