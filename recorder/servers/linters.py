"""Where a linter runs for a file: nowhere, unless the file's project has its configuration."""

import os
from collections.abc import Iterator

from ...replay.model.paths import upwards
from ..lsp.spec import ServerSpec
from .project_tools import tool_folders


def linted_from(workspace: str, start: str, spec: ServerSpec) -> str | None:
    """The folder in which the project would run the linter on the files in `start`.

    That is the outermost with a configuration, whose exclusions hold for all below, unless a nearer
    one stands alone or has its own install. Or it is further down, if the only install is.
    """
    assert spec.linter
    linter, chain = spec.linter, list(_up_to_repository(workspace, start))
    configs = {folder: found for folder in chain if (found := linter.configs(workspace, folder))}
    if not configs:
        return None
    installs = [
        os.path.relpath(tools, workspace).rpartition("/")[0].rpartition("/")[0]
        for tools in tool_folders(workspace, chain[0], {})
        if os.path.exists(f"{tools}/{spec.launches[0].program}")
    ]
    alone = (f for f, found in configs.items() if f in installs or linter.is_root(found[0]))
    home = next(alone, [*configs][-1])
    return installs[0] if installs and not set(installs) & set(upwards(home)) else home


def _up_to_repository(workspace: str, start: str) -> Iterator[str]:
    for folder in upwards(start):
        yield folder
        if os.access(f"{workspace}/{folder}/.git", os.F_OK):
            return
