"""Go: gopls, kept off the network."""

import os
import re

from ..lsp.spec import Launch, ServerSpec
from ..workspace.disk import Disk
from ..workspace.imports import ImportStyle
from ..workspace.manifests import link_outside
from ..workspace.tree import upwards


def go_workspace(workspace: str, module: str) -> str:
    """The nearest `go.work`. gopls also serves the modules below one that it does not list."""
    groups = (each for each in upwards(module) if os.access(f"{workspace}/{each}/go.work", os.F_OK))
    return next(groups, module)


def links_outside(disk: Disk, folder: str, importers: object) -> bool:
    return link_outside(disk, folder, ("go.mod", "go.work"), r"""\s"?((?:\.\.?|/\w)[^\s"]*)""")


GO = ServerSpec(
    "go",
    {".go": "go"},
    (
        Launch(
            ("gopls",),
            options={"pullDiagnostics": True},
            env={"GOPROXY": "off", "GONOPROXY": "none"},
            needs="go",
            checks_unopened=True,
            finds_unsaved=True,
        ),
    ),
    install="go install golang.org/x/tools/gopls@latest",
    markers=("go.mod", "go.work"),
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
