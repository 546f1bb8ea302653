"""The programs that the user has installed for a project, rather than on PATH."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from ...replay.model.paths import upwards
from ..workspace import git
from ..workspace.clone import is_tracked
from ..workspace.sources import read_if_possible

_TOOL_FOLDERS = ("node_modules/.bin", ".venv/bin", "venv/bin", "vendor/bin")
# pnpm writes a script where npm makes a link.
_SHIM_TARGET = re.compile(r'"\$basedir/(\.\./[^"]+)"')


def tool_folders(workspace: str, folder: str, env: Mapping[str, str]) -> Iterator[str]:
    """The tool folders in a folder and above it, nearest first; then the active environment's."""
    named = [f"{name}/bin" for name in filter(None, [env.get("UV_PROJECT_ENVIRONMENT")])]
    for above in upwards("" if os.path.isabs(folder) else folder):
        places = (os.path.join(workspace, above, name) for name in (*_TOOL_FOLDERS, *named))
        yield from filter(os.path.isdir, places)
    if os.path.isabs(active := env.get("VIRTUAL_ENV", "")):
        yield f"{active}/bin"


def may_be_cloned(program: str, is_untrusted: Callable[[str], bool]) -> bool:
    """Whether a program in a tool folder waits for trust. What the user installed is not tracked,
    but an install also links the workspace's own packages."""
    folder = Path(program).parent
    shim = "" if os.path.islink(program) else read_if_possible(str(folder), Path(program).name)
    targets = (folder / each for each in _SHIM_TARGET.findall(shim or ""))
    code = [each for each in map(str, (folder.parent, program, *targets)) if is_untrusted(each)]
    # `git init` in an unpacked archive tracks nothing, whatever came along.
    if code and folder.name == "bin" and not git.head(str(folder)):
        return True
    return any(is_tracked(each) is not False for each in code)
