"""Which servers must follow up a change."""

import os
from collections.abc import Mapping

from ...replay.model.file_names import is_code
from ..lsp.spec import ServerSpec
from ..workspace.dependents import is_named_by_settings
from ..workspace.disk import Change
from ..workspace.tree import Kind
from .session import LiveSession


async def concerns(
    session: LiveSession, paths: list[str], recent: Mapping[str, Change]
) -> dict[str, list[str]]:
    """By the name of each server, those of the changed files that can alter its results."""
    disk, found = session.disk, dict[str, list[str]]()
    for path in paths:
        for spec in session.config.concerned(path):
            if await _matters(session, spec, path, recent.get(path)):
                found.setdefault(spec.name, []).append(path)
    gone = [path for path in paths if not os.path.lexists(f"{disk.root}/{path}")]
    for spec in session.config.servers:
        packages = list(filter(spec.packaging.holds, paths)) if spec.packaging else []
        if packages and not (await disk.index.load(spec.sources)).is_empty:
            found.setdefault(spec.name, []).extend(packages)
        if gone and (needed := spec.needs_files(disk, gone)):
            found.setdefault(spec.name, []).extend(needed)
    return found


async def _matters(
    session: LiveSession, spec: ServerSpec, path: str, change: Change | None
) -> bool:
    if spec.covers(path):
        return not spec.linter or spec in session.linting(path)
    if spec.embedders(path):
        return not change or change.kind is not Kind.CHANGED
    if (index := await session.disk.index.load(spec.sources)).is_empty:
        return False
    if is_code(path) and path.endswith(spec.imported):
        return True  # The imports of another language's code are not followed.
    if not spec.sources.configures(path):
        return bool(index.importers([path])) or is_named_by_settings(
            session.disk, spec.sources, path
        )
    if change and change.before and change.text:
        name = os.path.basename(path)
        return spec.setting(name, change.before) != spec.setting(name, change.text)
    return True
