"""Python: pyright, basedpyright, the bundled ty or pylsp, each given the project's environment."""

import json
import os
import posixpath
import re
import sys
from collections.abc import Collection, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec.structs import replace

from ...replay.protocol.uris import is_inside
from ..lsp.client import ServerError
from ..lsp.diagnostics import Checker
from ..lsp.spec import Launch, ServerSpec, Site
from ..workspace import git
from ..workspace.disk import Change, Disk
from ..workspace.imports import ImportStyle
from ..workspace.manifests import parse_toml, read_toml
from ..workspace.tree import Kind, upwards

_CHECKERS = ("pyright", "basedpyright", "ty")
_OWN_SETTINGS = ("pyrightconfig.json", "ty.toml", ".venv")


class PyrightChecker(Checker):
    """pyright checks any file that is opened, but its command line only those that it includes."""

    async def can_affect(self, path: str, text: str, changed: Mapping[str, bool]) -> bool:
        root = Path(self.server.client.root)
        tools = read_toml(f"{root}/pyproject.toml").get("tool", {})
        settings = tools.get("basedpyright") or tools.get("pyright") or {}
        with suppress(OSError, ValueError):
            settings = json.loads((root / "pyrightconfig.json").read_bytes())
        own = os.path.relpath(f"{self.server.client.workspace}/{path}", root)
        included = _is_listed(own, settings.get("include") or ["."])
        if not included or _is_listed(own, settings.get("exclude", ["**/.*"])):
            raise ServerError("the project's pyright settings leave it out")
        return True


class TyChecker(Checker):
    @property
    def checks_unopened(self) -> bool:
        """Outside its workspace mode, ty calls any file clean that is not open."""
        return bool(self.server.capabilities.option("diagnosticProvider", "workspaceDiagnostics"))

    def on_changes(self, changes: list[Change], version: int) -> None:
        """ty finds no module in a folder that it has not heard of."""
        workspace = self.server.client.workspace
        folders = {
            Change(folder, change.kind, None, None)
            for change in changes
            if change.kind is not Kind.CHANGED and is_inside(change.path)
            for folder in filter(None, upwards(posixpath.dirname(change.path)))
            if os.path.isdir(f"{workspace}/{folder}") == (change.kind is Kind.CREATED)
        }
        self.server.documents.report(sorted(folders))


def _is_listed(path: str, patterns: list[str]) -> bool:
    """Whether a pattern of pyright's names the file, or a folder above it."""
    globs = [posixpath.normpath(each).replace("**/", "\0") for each in patterns]
    spelled = {g.replace("\0", deep) for g in globs for deep in ("", "*/")}
    return any(
        fnmatchcase(each or ".", glob)
        for each in upwards(path)
        for glob in spelled
        if each or glob == "."
    )


def uv_workspace(workspace: str, project: str) -> str:
    """An installed uv workspace is one project, but for a member with settings of its own."""
    if read_toml(f"{workspace}/{project}/pyproject.toml").get("tool", {}).keys() & _CHECKERS:
        return project
    if any(os.access(f"{workspace}/{project}/{name}", os.F_OK) for name in _OWN_SETTINGS):
        return project
    for folder in upwards(project):
        match read_toml(f"{workspace}/{folder}/pyproject.toml"):
            case {"tool": {"uv": {"workspace": {"members": list(members)}}}}:
                member = project.removeprefix(folder).lstrip("/")
                is_member = any(fnmatchcase(member, posixpath.normpath(str(m))) for m in members)
                return (
                    folder
                    if is_member and os.path.isdir(f"{workspace}/{folder}/.venv")
                    else project
                )
    return project


def is_imported_by(disk: Disk, folder: str, importers: Collection[str] | None) -> bool:
    """Python has no way to another project's code but an import statement that names it."""
    return importers is None or any(path.startswith(f"{folder}/".lstrip("/")) for path in importers)


def checker_settings(name: str, text: str) -> object:
    if name != "pyproject.toml":
        return text
    manifest = parse_toml(text)
    return manifest.get("project", {}).get("requires-python"), *map(
        manifest.get("tool", {}).get, _CHECKERS
    )


def pyright_environment(launch: Launch, site: Site) -> Launch:
    """Pyright runs the interpreter that it is given, and given none may pick up `.venv`'s."""
    if not (venv := _virtualenv(site)):
        return launch
    # Only git can tell an environment that the user made from one that came with the project.
    holder = str(venv.parent)
    if git.head(holder) and not git.is_tracked(holder, venv.name):
        return replace(launch, settings={"python": {"pythonPath": str(venv / "bin/python")}})
    analysis = {"analysis": {"extraPaths": _packages(venv)}}
    python = {"pythonPath": os.path.realpath(sys.executable), **analysis}
    return replace(launch, settings={"python": python, "basedpyright": analysis})


def ty_environment(launch: Launch, site: Site) -> Launch:
    venv = _virtualenv(site)
    return replace(launch, env={"VIRTUAL_ENV": str(venv)}) if venv else launch


def pylsp_environment(launch: Launch, site: Site) -> Launch:
    if not (venv := _virtualenv(site)):
        return launch
    return replace(
        launch, settings={"pylsp": {"plugins": {"jedi": {"extra_paths": _packages(venv)}}}}
    )


def _virtualenv(site: Site) -> Path | None:
    """The project's own, or the nearest above it in the workspace."""
    candidates = (
        Path(site.workspace, folder, name)
        for folder in upwards(site.project.removeprefix(site.workspace).lstrip("/"))
        for name in (".venv", "venv")
    )
    return next(
        (
            each
            for each in candidates
            if os.path.exists(each / "pyvenv.cfg") or os.path.exists(each / "bin/python")
        ),
        None,
    )


def _packages(venv: Path) -> list[str]:
    return sorted(map(str, venv.glob("lib/*/site-packages")))


PYTHON = ServerSpec(
    "python",
    {".py": "python", ".pyi": "python"},
    (
        Launch(
            ("pyright-langserver", "--stdio"),
            fit=pyright_environment,
            checker=PyrightChecker,
            counts_bom=True,
        ),
        Launch(
            ("basedpyright-langserver", "--stdio"),
            fit=pyright_environment,
            checker=PyrightChecker,
            counts_bom=True,
        ),
        Launch(
            ("ty", "server"),
            # Otherwise each file that is opened or closed makes it check all files anew.
            settings={"ty": {"diagnosticMode": "workspace"}},
            fit=ty_environment,
            checker=TyChecker,
            bundled=True,
            counts_bom=True,
        ),
        Launch(
            ("pylsp",),
            fit=pylsp_environment,
            encoding="utf-32",
            diagnostic_encoding="utf-8",
            pushes_once=True,
        ),
    ),
    install="npm i -g pyright",
    markers=("pyproject.toml", "pyrightconfig.json", "ty.toml", "setup.py", "setup.cfg", ".venv"),
    restart_triggers=(
        "pyrightconfig.json",
        "pyproject.toml",
        "ty.toml",
        *(f"{venv}/lib/python*/site-packages" for venv in (".venv", "venv", "$VIRTUAL_ENV")),
    ),
    root=uv_workspace,
    reaches=is_imported_by,
    config_files=r"pyproject\.toml|pyrightconfig\.json|ty\.toml",
    setting=checker_settings,
    imports=ImportStyle(
        re.compile(
            r"\b(?:from[\w.\s\\]{1,200}?)?import\b[\s\\]*(?:\((?:[^)#]|#.*)*|(?:.*\\\r?\n)*.*)"
        ),
        package_stems=("__init__",),
    ),
    sample={"planted.py": "print(undefined_name)\n"},
)
