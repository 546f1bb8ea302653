"""Reading the manifests that say where projects are, and how they are linked."""

import json
import os
import posixpath
import re
import tomllib
from contextlib import suppress
from functools import lru_cache
from typing import Any

from .disk import Disk
from .sources import read_if_possible


def link_outside(disk: Disk, folder: str, names: tuple[str, ...], link: str) -> bool:
    """Whether a manifest of one of these names has a `link`, whose group is a path, to outside."""
    prefix = f"{folder}/" if folder else ""
    manifests = [p for p in disk.tree.files if p.endswith(names) and p.startswith(prefix)]
    targets = (
        posixpath.normpath(posixpath.join(posixpath.dirname(path), target)) + "/"
        for path in manifests
        for target in re.findall(link, disk.text(path) or "")
    )
    # The workspace's own folder holds every other project, so any link may lead into one.
    return any(not folder or not target.startswith(prefix) for target in targets)


def read_toml(path: str) -> dict[str, Any]:
    """A TOML file's content; empty if it is missing or broken."""
    with suppress(OSError):
        return _read_toml(path, os.stat(path).st_ctime_ns)
    return {}


def read_jsonc(path: str) -> dict[str, Any]:
    """A JSON object that may have comments and trailing commas; empty if missing or broken."""
    text = read_if_possible("/", path) or ""
    for extra in (r"//[^\n]*|/\*.*?(?:\*/|\Z)", r",(?=\s*[]}])"):
        text = re.sub(rf'("(?:\\.|[^"\\])*+"?)|{extra}', r"\1", text, flags=re.DOTALL)
    with suppress(ValueError, RecursionError):
        if isinstance(parsed := json.loads(text), dict):
            return parsed
    return {}


def parse_toml(text: str) -> dict[str, Any]:
    with suppress(tomllib.TOMLDecodeError):
        return tomllib.loads(text)
    return {}


@lru_cache(maxsize=512)
def _read_toml(path: str, changed_at: int) -> dict[str, Any]:
    return parse_toml(read_if_possible("/", path) or "")
