"""What a project's settings for ty, pyright or basedpyright say: who judges, what, and with which
environment. Folders and files are relative to the workspace."""

import os
import posixpath
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from ....replay.model.paths import upwards
from ...workspace.manifests import read_jsonc, read_toml
from ...workspace.sources import read_if_possible

CHECKERS = ("pyright", "basedpyright", "ty")

# What each leaves out unasked.
_PYRIGHT_EXCLUDES = ["**/node_modules", "**/__pycache__", "**/.*"]
_TY_EXCLUDES = [
    f"**/{name}/"
    for name in (
        ".bzr", ".direnv", ".eggs", ".git", ".git-rewrite", ".hg", ".mypy_cache", ".nox",
        ".pants.d", ".pytype", ".ruff_cache", ".svn", ".tox", ".venv", "__pypackages__", "_build",
        "buck-out", "dist", "node_modules", "venv",
    )
]  # fmt: skip
_ANY = re.compile(".*")
_WILDCARDS = {"/**": "(?:/[^/]+)*", "/*": "/[^/]+", "*": "[^/]*", "?": "[^/]"}
_TOKEN = re.compile(r"\\(?P<escaped>.)|/\*\*?(?=/|$)|\[(?P<members>!?[^]!][^]]*)\]|.")


class FileFilter(NamedTuple):
    """A `Launch.excludes`. In `excluded`, a pattern comes with False if it takes files back in."""

    checker: str
    included: tuple[re.Pattern[str], ...]
    excluded: tuple[tuple[re.Pattern[str], bool], ...]

    def __call__(self, workspace: str, path: str, text: str) -> str | None:
        places = [f"/{each}/" if each else "/" for each in upwards(path.lstrip("/"))]
        places[0] = places[0].removesuffix("/")
        is_included = any(each.fullmatch(place) for each in self.included for place in places)
        if is_included and not path.startswith("/") and not any(map(self._excludes, places)):
            return None
        return f"the project's {self.checker} settings leave it out"

    def omits(self, path: str) -> bool:
        """Whether a file is merely not included, as tests often are, and not excluded either."""
        return bool(self("", path, "")) and not self._replace(included=(_ANY,))("", path, "")

    def _excludes(self, place: str) -> bool:
        return next((so for each, so in reversed(self.excluded) if each.fullmatch(place)), False)


class Settings(NamedTuple):
    """`excludes` is None where every file is judged. `files` are the further ones that it read."""

    excludes: FileFilter | None = None
    environment: Path | None = None
    files: tuple[str, ...] = ()


def configured_checkers(workspace: str, folder: str) -> list[str]:
    """The checkers that the folder has settings for, best first."""
    base = f"{workspace}/{folder}"
    tools, found = _tools(base), []
    if tools.keys() & {"pyright", "basedpyright"} or os.path.exists(f"{base}/pyrightconfig.json"):
        # basedpyright reads pyright's settings too, so only its name tells its projects apart.
        is_based = "basedpyright" in (read_if_possible(base, "pyproject.toml") or "")
        found += ["basedpyright"] if is_based else ["pyright", "basedpyright"]
    return found + (["ty"] if _ty_table(base) is not None else [])


def pyright_settings(workspace: str, folder: str) -> Settings:
    """Those in the server's own folder: it looks no further up."""
    file = f"{workspace}/{folder}/pyrightconfig.json"
    tables = _with_bases(file if os.path.exists(file) else f"{workspace}/{folder}/pyproject.toml")
    files = list(tables)
    # Each key's value, and the folder that its paths start from.
    found = {
        key: (value, os.path.dirname(file))
        for file in reversed(files)
        for key, value in tables[file].items()
    }
    if not files:
        return Settings()

    def patterns(globs: object, base: str) -> list[re.Pattern[str]]:
        start = os.path.relpath(base, workspace)
        return [_pattern(start, glob.rstrip("/"), has_classes=False) for glob in _strings(globs)]

    root = os.path.dirname(files[0])
    included, excluded, ignored = (
        patterns(*found.get(key, ([], root))) for key in ("include", "exclude", "ignore")
    )
    excluded += ignored + patterns(_PYRIGHT_EXCLUDES, root)
    excludes = FileFilter(
        "pyright", tuple(included or patterns(["."], root)), tuple((e, True) for e in excluded)
    )
    match found:
        case {"venvPath": (str(holder), base), "venv": (str(name), _)}:
            return Settings(excludes, Path(os.path.normpath(Path(base, holder, name))), (*files,))
    return Settings(excludes, None, (*files,))


def ty_settings(workspace: str, folder: str) -> Settings:
    """The nearest ones, at or above the server's folder."""
    tables = ((each, _ty_table(f"{workspace}/{each}")) for each in upwards(folder))
    root, table = next((each for each in tables if each[1] is not None), (folder, {}))
    sources, environment = (table_in(table, key) for key in ("src", "environment"))
    included = [_pattern(root, each) for each in _strings(sources.get("include", ["."]))]
    excluded = [
        (_pattern(root, each.removeprefix("!")), not each.startswith("!"))
        for each in (*_TY_EXCLUDES, *_strings(sources.get("exclude")))
    ]
    named = environment.get("python")
    return Settings(
        FileFilter("ty", tuple(included), tuple(excluded)),
        Path(workspace, root, os.path.expanduser(named)) if isinstance(named, str) else None,
    )


def pyright_bases(file: str) -> list[str]:
    return list(_with_bases(file))[1:]


def _with_bases(file: str) -> dict[str, dict[str, Any]]:
    """pyright's settings in a file, if it has any, then in each that they extend."""
    tables: dict[str, dict[str, Any]] = {}
    while (file := os.path.normpath(file)) not in tables:
        if (table := _pyright_table(file)) is None and not tables:
            break
        tables[file] = table or {}
        file = os.path.join(os.path.dirname(file), str(tables[file].get("extends", file)))
    return tables


def _pyright_table(file: str) -> dict[str, Any] | None:
    if not file.endswith(".toml"):
        return read_jsonc(file) if os.path.exists(file) else None
    tools = table_in(read_toml(file), "tool")
    return next((table_in(tools, key) for key in ("basedpyright", "pyright") if key in tools), None)


def _ty_table(folder: str) -> dict[str, Any] | None:
    if os.path.exists(f"{folder}/ty.toml"):
        return read_toml(f"{folder}/ty.toml")
    return table_in(tools, "ty") if "ty" in (tools := _tools(folder)) else None


def _tools(folder: str) -> dict[str, Any]:
    return table_in(read_toml(f"{folder}/pyproject.toml"), "tool")


def table_in(parent: object, key: str) -> dict[str, Any]:
    value = parent.get(key) if isinstance(parent, dict) else None
    return value if isinstance(value, dict) else {}


def _strings(value: object) -> Iterable[str]:
    return (each for each in value if isinstance(each, str)) if isinstance(value, list) else ()


def _pattern(folder: str, glob: str, has_classes: bool = True) -> re.Pattern[str]:
    """Matches `/file` and `/folder/`, from the workspace's root, for a glob given in a folder."""

    def translated(token: re.Match[str]) -> str:
        if has_classes and token["members"]:
            members = re.escape(token["members"]).replace(r"\-", "-")
            return f"[^{members[1:]}]" if members[0] == "!" else f"[{members}]"
        return _WILDCARDS.get(token[0]) or re.escape(token["escaped"] or token[0])

    path = posixpath.normpath(posixpath.join("/", re.sub(r"[*?[]", r"\\\g<0>", folder), glob))
    path += "/*" if path.endswith("/**") else ""  # What is in a folder, but not the folder.
    body = _TOKEN.sub(translated, path.rstrip("/"))
    try:
        return re.compile(body + ("/" if glob.endswith("/") else "/?"))
    except re.error:
        return re.compile("(?!)")
