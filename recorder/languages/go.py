"""Go: gopls, kept off the network."""

import os
import re

from ..lsp.spec import Launch, ServerSpec
from ..workspace.imports import ImportStyle


def go_workspace(folder: str, member: str) -> bool:
    """gopls also serves the modules below a `go.work` that it does not list."""
    return os.access(f"{folder}/go.work", os.F_OK)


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
        ),
    ),
    install="go install golang.org/x/tools/gopls@latest",
    markers=("go.mod", "go.work"),
    groups=go_workspace,
    imports=ImportStyle(
        re.compile(r"^import (?:\([^)]*|.*)", re.MULTILINE), folder_is_package=True
    ),
    sample={
        "planted.go": 'package planted\n\nvar Count int = "one"\n',
        "go.mod": "module planted\n\ngo 1.18\n",
    },
)
