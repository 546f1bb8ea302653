"""Python: pyright, basedpyright, the bundled ty or pylsp, each given the project's environment."""

import glob
import os
import posixpath
import re
import shutil
import sys
from collections.abc import Collection
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from ....replay.model.events import Json
from ....replay.model.paths import holds, upwards
from ....replay.protocol.uris import is_inside
from ...lsp.client import EventSink
from ...lsp.diagnostics import Checker, CheckResult
from ...lsp.server import Server
from ...lsp.spec import Launch, ServerSpec, Site, Surroundings, merged
from ...workspace.disk import Change, Disk
from ...workspace.imports import ImportStyle
from ...workspace.manifests import parse_toml, read_toml
from ...workspace.tree import Kind
from .environments import PACKAGES, USUAL_NAMES, Environment, candidates, environment
from .packages import SITE_PACKAGES
from .python_path import HELD_BACK, folders_in, put_first
from .settings import (
    CHECKERS,
    FileFilter,
    Settings,
    configured_checkers,
    pyright_bases,
    pyright_settings,
    table_in,
    ty_settings,
)

_PROGRAMS = {
    "pyright": "pyright-langserver",
    "basedpyright": "basedpyright-langserver",
    "ty": "ty",
    "pylsp": "pylsp",
}


class PythonChecker(Checker):
    def omits(self, path: str) -> bool:
        excludes = self.server.launch.excludes
        return isinstance(excludes, FileFilter) and excludes.omits(path)


class PyrightChecker(PythonChecker):
    """pyright takes in a file's event at once only if its settings include that file.

    Any other it takes for a library's, and puts off or drops. To hear that an included file was
    created makes it read all files anew.
    """

    def __init__(self, server: Server) -> None:
        super().__init__(server)
        self._included: set[str] = set()

    async def ask(self, path: str, tape: EventSink) -> CheckResult:
        self._included.add(path)
        return await super().ask(path, tape)

    def on_changes(self, changes: list[Change], version: int) -> None:
        documents, workspace = self.server.documents, self.server.client.workspace
        if any(map(self._is_put_off, changes)):
            present = (p for p in self._included if os.path.exists(os.path.join(workspace, p)))
            documents.report([Change(p, Kind.CREATED, None, None) for p in islice(present, 1)])

    def _is_put_off(self, change: Change) -> bool:
        server, path = self.server, change.path
        if change.aliases or change.ignored:
            return True
        if path in server.documents.open and change.text is not None:
            return False
        is_below = holds(server.client.root, os.path.join(server.client.workspace, path))
        return not is_below or bool(server.exclusion(path, ""))


class TyChecker(PythonChecker):
    @property
    def checks_unopened(self) -> bool:
        """Outside its workspace mode, ty calls any file clean that is not open."""
        return bool(self.server.capabilities.option("diagnosticProvider", "workspaceDiagnostics"))

    async def peek(self, path: str, text: str, whole: bool) -> CheckResult:
        """ty calls a file clean that matches an ignore rule, unless it is open."""
        if not self.server.disk.tree.is_tracked_anyway(path):
            return await super().peek(path, text, whole)
        with self.server.documents.borrowed(path, text):
            return await super().peek(path, text, whole)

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


def checked_from(workspace: str, project: str) -> str:
    """The folder whose checker judges a project: the nearest with settings for one, or an installed
    uv workspace. A project with an environment of its own stands alone."""
    for folder in upwards(project):
        if configured_checkers(workspace, folder):
            return folder
        if os.access(f"{workspace}/{folder}/.venv", os.F_OK):
            return folder if _is_uv_member(workspace, folder, project) else project
    return project


def _is_uv_member(workspace: str, folder: str, project: str) -> bool:
    match read_toml(f"{workspace}/{folder}/pyproject.toml"):
        case {"tool": {"uv": {"workspace": {"members": list(members)}}}}:
            member = project.removeprefix(folder).lstrip("/")
            return any(fnmatchcase(member, posixpath.normpath(str(each))) for each in members)
    return False


def is_imported_by(disk: Disk, folder: str, importers: Collection[str] | None) -> bool:
    """Python has no way to another project's code but an import statement that names it."""
    return importers is None or any(path.startswith(f"{folder}/".lstrip("/")) for path in importers)


def checker_settings(name: str, text: str) -> object:
    if name != "pyproject.toml":
        return text
    project, tools = (table_in(parse_toml(text), key) for key in ("project", "tool"))
    return project.get("requires-python"), *map(tools.get, CHECKERS)


def adapt(spec: ServerSpec, around: Surroundings) -> ServerSpec:
    """Picks the checker that the project has settings for, and gives it the environment."""
    workspace, folder = around.workspace, around.folder
    nearest = filter(None, (configured_checkers(workspace, each) for each in upwards(folder)))
    wanted = [] if spec.launches[0].is_users else next(nearest, [])
    pyright = pyright_settings(workspace, folder)
    settings = {"pyright": pyright, "basedpyright": pyright, "ty": ty_settings(workspace, folder)}
    in_use = [settings[name] for name in wanted or map(_name, spec.launches) if name in settings]
    places = candidates(around, next(filter(None, (each.environment for each in in_use)), None))
    found = environment(around, places)

    is_judge = wanted and spec.name != TY.name
    launches = _installed(wanted, spec, found, around) if is_judge else spec.launches
    if HELD_BACK in around.env:  # ty reads the variable itself, and runs no Python.
        whole = {"PYTHONPATH": os.pathsep.join(folders_in(around.env))}
        launches = tuple(
            replace(e, env=e.env | whole) if e.program == "ty" else e for e in launches
        )
    rests_on = [glob.escape(file) for each in in_use for file in each.files]
    rests_on += [f"{glob.escape(str(place))}/{PACKAGES}" for place in places]
    return replace(
        spec,
        launches=tuple(_fit(each, settings.get(_name(each)), found) for each in launches),
        packages=tuple(found.packages if found else ()),
        rests_on=tuple(rests_on),
    )


def mirrored_installs(server: Server, site: Site, mirror: Site) -> dict[str, str]:
    """PYTHONPATH and editable installs name folders of the workspace: their copies come first."""
    files = (file for each in server.spec.packages for file in Path(each).glob("*.pth"))
    lines = (line for file in files for line in file.read_text(errors="replace").splitlines())
    given = folders_in(server.env)
    own = (each for each in (*given, *lines) if f"{each}/".startswith(f"{site.workspace}/"))
    copies = [mirror.workspace + folder.removeprefix(site.workspace) for folder in own]
    return put_first(server.env, copies)


def _name(launch: Launch) -> str:
    words = set(map(posixpath.basename, launch.command))
    return next((name for name, program in _PROGRAMS.items() if program in words), "")


def _installed(
    names: list[str], spec: ServerSpec, found: Environment | None, around: Surroundings
) -> tuple[Launch, ...]:
    """These checkers' launches, with the version that the project's environment pins first."""
    known = [each for name in names for each in PYTHON.launches if _name(each) == name]
    own = found.prefix / "bin" if found and found.interpreter else None
    launches = [
        replace(each, command=(program, *each.command[1:]))
        for each in known
        if own and (program := shutil.which(each.program, path=own))
    ]
    launches += [
        given for each in known for given in spec.launches if given.program == each.program
    ]
    refusal = (
        f"the project has settings for {names[0]}, which is not installed. Install it in the "
        "project's environment, or put it on PATH and run `lsptape reload`"
    )
    if found and os.path.exists(held := found.prefix / "bin" / known[0].program):
        refusal = around.waiting_for_trust([held]) or refusal
    return tuple(launches) or (replace(known[0], refusal=refusal),)


def _fit(launch: Launch, settings: Settings | None, found: Environment | None) -> Launch:
    if settings and settings.excludes:
        launch = replace(launch, excludes=settings.excludes)
    if found is None:
        return launch
    given: Json = {}
    match _name(launch):
        case "ty" if found.is_virtual:
            return replace(launch, env=launch.env | {"VIRTUAL_ENV": str(found.prefix)})
        case "ty" if any(map(os.path.isdir, found.packages)):  # Else it would add lsptape's own.
            given = {"ty": {"configuration": {"environment": {"python": str(found.prefix)}}}}
        case "pylsp":
            given = {"pylsp": {"plugins": {"jedi": {"extra_paths": found.packages}}}}
        case "pyright" | "basedpyright" if found.interpreter:
            given = {"python": {"pythonPath": found.interpreter}}
        case "pyright" | "basedpyright":  # Given no interpreter, it may pick up that of `.venv`.
            analysis = {"analysis": {"extraPaths": found.packages}}
            python = {"pythonPath": os.path.realpath(sys.executable), **analysis}
            given = {"python": python, "basedpyright": analysis}
    return replace(launch, settings=merged(given, launch.settings))


PYTHON = ServerSpec(
    "python",
    {".py": "python", ".pyi": "python"},
    (
        # The variable keeps PyPI's wrapper from looking for a newer release.
        Launch(
            ("pyright-langserver", "--stdio"),
            env={"PYRIGHT_PYTHON_IGNORE_WARNINGS": "1"},
            checker=PyrightChecker,
            counts_bom=True,
            adds_imports=False,
        ),
        Launch(("basedpyright-langserver", "--stdio"), checker=PyrightChecker, counts_bom=True),
        Launch(
            ("ty", "server"),
            # Otherwise each file that is opened or closed makes it check all files anew.
            settings={"ty": {"diagnosticMode": "workspace"}},
            checker=TyChecker,
            bundled=True,
            counts_bom=True,
        ),
        Launch(
            ("pylsp",),
            encoding="utf-32",
            diagnostic_encoding="utf-8",
            pushes_once=True,
            adds_imports=False,
        ),
    ),
    install="npm i -g pyright",
    markers=("pyproject.toml", "pyrightconfig.json", "ty.toml", "setup.py", "setup.cfg", ".venv"),
    restart_triggers=(
        "pyrightconfig.json",
        "pyproject.toml",
        "ty.toml",
        *(f"{name}/{PACKAGES}" for name in USUAL_NAMES),
    ),
    adapt=adapt,
    variables=r"VIRTUAL_ENV|CONDA_PREFIX|UV_PROJECT_ENVIRONMENT|PYENV_VERSION|TY_CONFIG_FILE"
    rf"|PYTHON(PATH|HOME|USERBASE|NOUSERSITE)|{HELD_BACK}",
    toolchain=("python3", "python"),
    root=checked_from,
    reaches=is_imported_by,
    unread=(".ipynb",),
    mirror_env=mirrored_installs,
    config_files=r"pyproject\.toml|pyrightconfig\.json|ty\.toml",
    setting=checker_settings,
    extends=pyright_bases,
    packaging=SITE_PACKAGES,
    imports=ImportStyle(
        re.compile(
            r"\b(?:from[\w.\s\\]{1,200}?)?import\b[\s\\]*(?:\((?:[^)#]|#.*)*|(?:.*\\\r?\n)*.*)"
        ),
        package_stems=("__init__",),
    ),
    sample={"planted.py": "print(undefined_name)\n"},
)
# It judges nothing, and answers the questions that the project's own server cannot.
TY = replace(PYTHON, name="ty", launches=tuple(e for e in PYTHON.launches if _name(e) == "ty"))
