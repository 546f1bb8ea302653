"""Go: gopls, kept off the network."""

import os
import re
import subprocess

from msgspec.structs import replace

from ..lsp.spec import Launch, ServerSpec, Surroundings
from ..workspace.disk import Disk
from ..workspace.imports import ImportStyle
from ..workspace.manifests import link_outside
from ..workspace.tree import upwards

_OFFLINE = {"GOPROXY": "off", "GONOPROXY": "none"}


def go_workspace(workspace: str, module: str) -> str:
    """The nearest `go.work`. gopls also serves the modules below one that it does not list."""
    groups = (each for each in upwards(module) if os.access(f"{workspace}/{each}/go.work", os.F_OK))
    return next(groups, module)


def links_outside(disk: Disk, folder: str, importers: object) -> bool:
    return link_outside(disk, folder, ("go.mod", "go.work"), r"""\s"?((?:\.\.?|/\w)[^\s"]*)""")


def installed_toolchain(spec: ServerSpec, around: Surroundings) -> ServerSpec:
    """Lets `go` switch to a toolchain that a module asks for only if the user has that one."""
    try:
        subprocess.run(
            ["go", "version"],
            cwd=os.path.join(around.workspace, around.folder),
            env={**around.env, **_OFFLINE, **spec.env},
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
            # It is always asked, so its own pass after each change would only compete with that.
            options={"pullDiagnostics": True, "diagnosticsTrigger": "Save"},
            env=_OFFLINE,
            needs="go",
            checks_unopened=True,
            finds_unsaved=True,
        ),
    ),
    install="go install golang.org/x/tools/gopls@latest",
    markers=("go.mod", "go.work"),
    adapt=installed_toolchain,
    variables=r"GO[A-Z0-9]+|CGO_.*",
    toolchain=("go",),
    root=go_workspace,
    reaches=links_outside,
    config_files=r"go\.(mod|work)",
    imports=ImportStyle(
        re.compile(r"^import (?:\([^)]*|.*)", re.MULTILINE), folder_is_package=True
    ),
    sample={
        "planted.go": 'package planted\n\nvar Count int = "one"\n',
        "go.mod": "module planted\n\ngo 1.18\n",
    },
)
