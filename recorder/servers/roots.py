"""Which project a file belongs to. Each project gets an instance of its server."""

import os
import posixpath
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from lsptape.recorder.languages.spec import ServerSpec
from lsptape.recorder.workspace.sources import read_if_possible
from lsptape.replay.protocol.uris import is_inside

_DEPENDENCY_FOLDERS = ("node_modules", ".venv", "site-packages")


def project_of(workspace: str, path: str, spec: ServerSpec) -> str:
    """The nearest folder with a marker, or the root of its group; relative to the workspace."""
    folder = posixpath.dirname(path) if spec.markers and is_inside(path) else ""
    for name in _DEPENDENCY_FOLDERS:  # A dependency is seen through the project that uses it.
        folder = f"/{folder}/".partition(f"/{name}/")[0].strip("/")
    project = next(
        each
        for each in upwards(folder)
        if not each or any(os.access(f"{workspace}/{each}/{m}", os.F_OK) for m in spec.markers)
    )
    for group in upwards(project) if spec.groups else ():
        member = project.removeprefix(group).lstrip("/")
        if spec.groups and spec.groups(f"{workspace}/{group}", member):
            return group
    return project


def upwards(folder: str) -> Iterator[str]:
    """A relative folder and those above it, ending with the empty name."""
    yield folder
    while folder:
        yield (folder := posixpath.dirname(folder))


def go_workspace(folder: str, member: str) -> bool:
    """gopls also serves the modules below a `go.work` that it does not list."""
    return os.access(f"{folder}/go.work", os.F_OK)


def cargo_workspace(folder: str, member: str) -> bool:
    """Cargo holds every crate below a `[workspace]` to be a member, unless it is excluded."""
    try:
        excluded = _excluded_crates(folder, os.stat(f"{folder}/Cargo.toml").st_ctime_ns)
    except OSError:
        return False
    return excluded is not None and excluded.isdisjoint(upwards(member))


@lru_cache(maxsize=512)
def _excluded_crates(folder: str, changed_at: int) -> frozenset[str] | None:
    """None if the manifest has no workspace."""
    with suppress(tomllib.TOMLDecodeError):
        match tomllib.loads(read_if_possible(folder, "Cargo.toml") or ""):
            case {"workspace": {"exclude": list(paths)}}:
                return frozenset(posixpath.normpath(str(path)) for path in paths)
            case {"workspace": dict()}:
                return frozenset()
    return None
