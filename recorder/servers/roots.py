"""Which project a file belongs to."""

import os
import posixpath

from ...replay.protocol.uris import is_inside
from ..lsp.spec import ServerSpec
from ..workspace.tree import upwards

_DEPENDENCY_FOLDERS = ("node_modules", ".venv", "site-packages")


def project_of(workspace: str, path: str, spec: ServerSpec) -> str:
    """The nearest folder with a marker, relative to the workspace."""
    folder = posixpath.dirname(path) if spec.markers and is_inside(path) else ""
    for name in _DEPENDENCY_FOLDERS:  # A dependency is seen through the project that uses it.
        folder = f"/{folder}/".partition(f"/{name}/")[0].strip("/")
    return next(
        each
        for each in upwards(folder)
        if not each or any(os.access(f"{workspace}/{each}/{m}", os.F_OK) for m in spec.markers)
    )
