"""Go: gopls, kept off the network."""

import os
import posixpath
import re
import subprocess

from msgspec.structs import replace

from ....replay.model.paths import upwards
from ...lsp.spec import Launch, ServerSpec, Surroundings
from ...workspace.disk import Disk
from ...workspace.imports import ImportStyle
from ...workspace.manifests import link_outside
from ...workspace.sources import read_if_possible
from .builds import GoChecker, embedded, exclusion

OFFLINE = {"GOPROXY": "off", "GONOPROXY": "none"}
# `go vet` runs none of these, and they take longer than all the rest. `gofix` became `inline`.
_SLOW_ANALYZERS = "nilness", "unusedwrite", "yield", "deprecated", "gofix", "inline"
_LIKE_VET = {"staticcheck": False, "analyses": dict.fromkeys(_SLOW_ANALYZERS, False)}
# Its own pass over the workspace would compete with a sweep. Opening a file still starts one, late.
_WHEN_ASKED = {"pullDiagnostics": True, "diagnosticsTrigger": "Save", "diagnosticsDelay": "30s"}


def go_workspace(workspace: str, module: str) -> str:
    """The folder of the nearest `go.work`, if that lists the module."""
    if (group := _nearest_group(workspace, module)) is None:
        return module
    text = re.sub(r"//.*|.*=>.*", "", read_if_possible(workspace, f"./{group}/go.work") or "")
    words = (each.strip('"`') for each in re.findall(r'"[^"]*"|[^\s()]+', text))
    used = (posixpath.normpath(posixpath.join(workspace, group, each)) for each in words)
    return group if posixpath.normpath(f"{workspace}/{module}") in used else module


def links_outside(disk: Disk, folder: str, importers: object) -> bool:
    return link_outside(disk, folder, ("go.mod", "go.work"), r"""\s"?((?:\.\.?|/\w)[^\s"]*)""")


def fit_to_module(spec: ServerSpec, around: Surroundings) -> ServerSpec:
    return _installed_toolchain(outside_its_group(spec, around), around)


def outside_its_group(spec: ServerSpec, around: Surroundings) -> ServerSpec:
    """A module below a `go.work` that does not list it builds only without that."""
    is_left_out = _nearest_group(around.workspace, around.folder) not in (None, around.folder)
    if is_left_out and not around.env.get("GOWORK"):
        return replace(spec, env={"GOWORK": "off"} | spec.env)
    return spec


def _nearest_group(workspace: str, module: str) -> str | None:
    groups = (each for each in upwards(module) if os.access(f"{workspace}/{each}/go.work", os.F_OK))
    return next(groups, None)


def _installed_toolchain(spec: ServerSpec, around: Surroundings) -> ServerSpec:
    """Lets `go` switch to a toolchain that a module asks for only if the user has that one."""
    try:
        subprocess.run(
            ["go", "version"],
            cwd=os.path.join(around.workspace, around.folder),
            env={**around.env, **OFFLINE, **spec.env},
            capture_output=True,
            check=True,
            timeout=spec.startup_seconds,
        )
    except (OSError, subprocess.SubprocessError):
        return replace(spec, env=spec.env | {"GOTOOLCHAIN": "local"})
    return spec


GO = ServerSpec(
    "go",
    {".go": "go"},
    (
        Launch(
            ("gopls",),
            options=_WHEN_ASKED | _LIKE_VET,
            env=OFFLINE,
            needs="go",
            checks_unopened=True,
            finds_unsaved=True,
            counts_bom=True,
            halting=("syntax",),
            excludes=exclusion,
            checker=GoChecker,
        ),
    ),
    install="go install golang.org/x/tools/gopls@latest",
    markers=("go.mod", "go.work"),
    adapt=fit_to_module,
    variables=r"GO[A-Z0-9]+|CGO_.*",
    toolchain=("go",),
    root=go_workspace,
    reaches=links_outside,
    config_files=r"go\.(mod|work)",
    imports=ImportStyle(
        re.compile(r"^import (?:\([^)]*|.*)", re.MULTILINE),
        folder_is_package=True,
        embedded=embedded,
    ),
    sample={
        "planted.go": 'package planted\n\nvar Count int = "one"\n',
        "go.mod": "module planted\n\ngo 1.18\n",
    },
)
