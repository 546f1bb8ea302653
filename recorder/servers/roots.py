"""Which project a file belongs to."""

import os
import posixpath

from ...replay.model.paths import upwards
from ...replay.protocol.uris import is_inside
from ..lsp.spec import ServerSpec
from ..workspace.checkouts import repository_of, worktree_of

_DEPENDENCY_FOLDERS = ("node_modules", ".venv", "site-packages")


def project_of(workspace: str, path: str, spec: ServerSpec) -> str:
    """The nearest folder with a marker, up to the top of the file's worktree; else its repository.

    It is relative to the workspace.
    """
    if spec.independent and not spec.markers:
        return ""
    for name in _DEPENDENCY_FOLDERS:  # A dependency is seen through the project that uses it.
        if (cut := f"/{path}".find(f"/{name}/")) >= 0:
            path = path[:cut]
    top = worktree_of(workspace, path)
    for folder in upwards(posixpath.dirname(path) if is_inside(path) else ""):
        if any(os.access(f"{workspace}/{folder}/{name}", os.F_OK) for name in spec.markers):
            return folder
        if folder == top:
            break
    return top or repository_of(workspace, path)


def root_of(workspace: str, path: str, spec: ServerSpec) -> str:
    """The folder of the instance that serves a file. What is above its worktree has no say."""
    project = project_of(workspace, path, spec)
    if not (top := worktree_of(workspace, f"{project}/" if project else "")):
        return spec.root(workspace, project)
    root = spec.root(f"{workspace}/{top}", project.removeprefix(top).lstrip("/"))
    return f"{top}/{root}".rstrip("/")
