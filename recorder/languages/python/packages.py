"""What is installed in a Python environment."""

import os
from contextlib import suppress
from pathlib import Path

from ...workspace.packages import Packaging
from .environments import PACKAGES, USUAL_NAMES

_ENVIRONMENTS = (*USUAL_NAMES, "$VIRTUAL_ENV", "$CONDA_PREFIX", "$UV_PROJECT_ENVIRONMENT")


def versions(folder: str) -> dict[str, object]:
    """A module's own files tell it from another version: it need have no metadata."""
    files: dict[str, list[object]] = {}
    for path in sorted(Path(folder).glob("[!.]*")):
        name = path.name.partition(".")[0].removesuffix("-stubs")
        if name.isidentifier() and name != "__pycache__":
            files.setdefault(name, []).append(_stamp(path))
    return dict(files)


def _stamp(path: Path) -> object:
    with suppress(OSError):
        if path.suffix == ".pth":  # An editable project's is written anew at each sync.
            return path.read_bytes()
        own = [path] if path.is_file() else [*path.glob("__init__.py*")]
        if statuses := [each.stat() for each in own]:
            return sorted((each.st_mtime_ns, each.st_size) for each in statuses)
        return set(os.listdir(path)) - {"__pycache__"}
    return None


SITE_PACKAGES = Packaging(tuple(f"{e}/{PACKAGES}" for e in _ENVIRONMENTS), "-packages/", versions)
