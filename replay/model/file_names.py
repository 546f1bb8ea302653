"""What a file's name says of its type."""

import posixpath
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

_SECRET_NAME = re.compile(
    r"\.env(rc|[._-].*)?|.*\.env|\.?(secrets?|credentials?)([._-].*)?|service[-_]account.*"
    r"|.*[._-](secrets?|credentials?)(\.\w+)?\.(json|ya?ml|sh|toml|ini|properties|txt|xml)"
    r"|id_(rsa|dsa|ecdsa|ed25519).*|.*\.(pem|key|p12|pfx|secrets?|tfvars|tfstate)"
    r"|\.(netrc|npmrc|pypirc|pgpass|htpasswd|git-credentials|dev\.vars)|kubeconfig"
    r"|passwords?\.(json|ya?ml|txt|csv)",
    re.IGNORECASE,
)
_CODE = re.compile(
    r"\.(pyi?|[cm]?[jt]s|[jt]sx|vue|svelte|astro|html|s?css|less|go|rs|[ch](pp|xx)?|cc|hh|mm?"
    r"|java|kts?|scala|cs|fs|swift|dart|rb|php|lua|exs?|erl|hs|ml|zig|nim|jl|clj|pl|r)"
)


def extension(path: str) -> str:
    return posixpath.splitext(path)[1].lower()


def is_named(path: str, patterns: Iterable[str]) -> bool:
    """Whether the path ends in one of the patterns. A `*` stays within one name."""
    names = path.split("/")
    for pattern in patterns:
        parts = pattern.split("/")
        if len(parts) <= len(names) and all(map(fnmatchcase, names[-len(parts) :], parts)):
            return True
    return False


def is_code(path: str) -> bool:
    """Shell scripts do not count: many only set variables."""
    return bool(_CODE.fullmatch(extension(path)))


def named_like_a_secret(path: str) -> bool:
    """A module about secrets, such as `credentials.py`, is code that an edit can break."""
    return bool(_SECRET_NAME.fullmatch(path.rpartition("/")[2])) and not is_code(path)
