"""What a launch can only know at its project. Each function is some `Launch.fit`."""

import os
import sys
from pathlib import Path

from msgspec.structs import replace

from lsptape.recorder.languages.spec import Launch, Site
from lsptape.recorder.servers.roots import upwards
from lsptape.recorder.workspace import git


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


def cargo_target(launch: Launch, site: Site) -> Launch:
    """A folder of its own also spares the agent's builds the wait for cargo's lock."""
    return replace(launch, env=launch.env | {"CARGO_TARGET_DIR": f"{site.scratch}/target"})


def clangd_index(launch: Launch, site: Site) -> Launch:
    """clangd writes its index beside the compilation database, so it gets a link to that."""
    for folder in (".", "build"):
        if (database := Path(site.project, folder, "compile_commands.json")).exists():
            link = Path(site.scratch, database.name)
            link.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(database)
            flag = f"--compile-commands-dir={site.scratch}"
            return replace(launch, command=(launch.command[0], flag, *launch.command[1:]))
    return launch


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
