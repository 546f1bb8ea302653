"""Which versions of PHP a project is written for. Syntax differs only between minor ones."""

import posixpath
import re

from ....replay.model.paths import upwards
from ...workspace.manifests import read_jsonc

Version = tuple[int, int]
# The one that Intelephense reads.
NEWEST: Version = 8, 5
_TERM = re.compile(r"([<>!=^~]*)\s*v?(\d+)(?:\.(\d+))?(?:\.(\d+|[*x]))?")


def constraints(workspace: str, path: str) -> list[str]:
    """Those on PHP in the nearest `composer.json` above a file that has any."""
    for folder in upwards(posixpath.dirname(path)):
        manifest, found = read_jsonc(f"{workspace}/{folder}/composer.json"), []
        match manifest:
            case {"require": {"php": str(required)}}:
                found.append(required)
        match manifest:
            case {"config": {"platform": {"php": str(platform)}}}:
                found.append(f"^{platform}")
        if found:
            return found
    return []


def allows(constraint: str, version: Version) -> bool:
    """Whether a constraint of Composer's allows some release of a minor version."""
    ranges = re.sub(r"([\d.]+) +- +", r">=\1 <=", constraint).replace("||", "|").split("|")
    return any(all(_meets(version, *term) for term in _TERM.findall(each)) for each in ranges)


def _meets(version: Version, operator: str, major: str, minor: str, patch: str) -> bool:
    named = int(major), int(minor or 0)
    given = 2 if minor else 1
    match operator:
        case ">" | ">=":
            return version >= named
        case "<" if patch in ("", "0"):
            return version < named
        case "<" | "<=":
            return version[:given] <= named[:given]
        case "!=":
            return True
    fixed = 1 if operator == "^" or (operator == "~" and not patch) else given
    return version >= named and version[:fixed] == named[:fixed]
