"""Which paths a repository's ignore files name, without asking git. Paths are absolute."""

import os
import re
from collections.abc import Callable, Iterable
from fnmatch import translate
from functools import lru_cache
from itertools import groupby, pairwise
from typing import NamedTuple

from ..model.paths import upwards
from ..protocol.globs import compile_glob
from .matching import read_plain_text

IGNORE_FILE = ".gitignore"

# Given a repository, the text of this machine's rules for it, such as the user's global ones.
Excludes = Callable[[str], str]


def no_excludes(repository: str) -> str:
    return ""


class Rule(NamedTuple):
    """Lines of an ignore file. They match a path below `base` if `is_anchored`, and else a name."""

    base: str
    matches: Callable[[str], object]
    is_negated: bool
    is_for_folders: bool
    is_anchored: bool


def is_ignored(path: str, is_folder: bool, rules: list[Rule]) -> bool:
    name = path.rpartition("/")[2]
    for base, matches, is_negated, is_for_folders, is_anchored in reversed(rules):
        subject = path.removeprefix(base) if is_anchored else name
        if (is_folder or not is_for_folders) and matches(subject):
            return not is_negated
    return False


def rules_in(folder: str) -> list[Rule]:
    return parse_rules(folder, read_plain_text(f"{folder}/{IGNORE_FILE}") or "")


def rules_above(top: str, first_rules: Callable[[str], list[Rule]]) -> list[Rule]:
    """The rules of the repository around a folder; none if that ignores the whole folder."""
    way: list[str] = []
    for folder in upwards(top):
        way.insert(0, folder)
        if os.path.exists(f"{folder}/.git"):
            break
    else:
        return []
    rules = first_rules(way[0])
    for folder, inner in pairwise(way):
        if is_ignored(inner, True, rules := rules + rules_in(folder)):
            return []
    return rules


def sparing(paths: Iterable[str]) -> Rule:
    """A rule that takes these files, and their folders, out of the rules before it."""
    spared = {each for path in paths for each in upwards(path)}
    return Rule("", spared.__contains__, is_negated=True, is_for_folders=False, is_anchored=True)


@lru_cache(256)
def parse_rules(folder: str, text: str) -> list[Rule]:
    """The rules in the text of a folder's ignore file.

    Neighbouring lines of one kind are one rule, so that a long file takes few matches.
    """
    lines = [line.strip() for line in text.split("\n") if not line.startswith("#")]
    rules = []
    for is_negated, run in groupby(filter(None, lines), lambda line: line[0] == "!"):
        globs = sorted((line.removeprefix("!") for line in run), key=_kind)
        for kind, alike in groupby(globs, _kind):
            pattern = re.compile("|".join(map(_pattern, alike)))
            rules.append(Rule(os.path.join(folder, ""), pattern.fullmatch, is_negated, *kind))
    return rules


def _kind(glob: str) -> tuple[bool, bool]:
    """Whether it is only for folders, and whether it is anchored."""
    return glob.endswith("/"), "/" in glob.rstrip("/")


def _pattern(glob: str) -> str:
    if not _kind(glob)[1]:
        return translate(glob.rstrip("/"))
    # Unlike the protocol, git gives braces no meaning.
    return compile_glob(re.sub("[{,}]", r"[\g<0>]", glob.strip("/"))).pattern
