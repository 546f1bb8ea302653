"""Python: pyright, basedpyright, the bundled ty or pylsp, each given the project's environment."""

import os
import re
import sys
from pathlib import Path

from msgspec.structs import replace

from ..lsp.spec import Launch, ServerSpec, Site
from ..workspace import git
from ..workspace.imports import ImportStyle
from ..workspace.tree import upwards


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
        Launch(("pyright-langserver", "--stdio"), fit=pyright_environment, counts_bom=True),
        Launch(("basedpyright-langserver", "--stdio"), fit=pyright_environment, counts_bom=True),
        Launch(("ty", "server"), fit=ty_environment, bundled=True, counts_bom=True),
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
    imports=ImportStyle(
        re.compile(r"^[ \t]*(?:from [\w.]+ )?import (?:\([^)]*|.*)", re.MULTILINE),
        package_stems=("__init__",),
    ),
    sample={"planted.py": "print(undefined_name)\n"},
)
