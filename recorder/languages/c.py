"""C and C++: clangd."""

import re
from pathlib import Path

from msgspec.structs import replace

from ..lsp.spec import Launch, ServerSpec, Site
from ..workspace.imports import ImportStyle

_CLANGD_FILES = ("compile_commands.json", "compile_flags.txt", ".clangd")


def clangd_index(launch: Launch, site: Site) -> Launch:
    """clangd writes its index beside the compilation database, so it gets a link to that."""
    for folder in (".", "build"):
        if (database := Path(site.project, folder, "compile_commands.json")).exists():
            link = Path(site.scratch, database.name)
            link.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            link.unlink(missing_ok=True)
            link.symlink_to(database)
            flag = f"--compile-commands-dir={site.scratch}"
            return replace(launch, command=(launch.command[0], flag, *launch.command[1:]))
    return launch


C = ServerSpec(
    "c",
    {".c": "c", ".h": "c", ".cc": "cpp", ".cpp": "cpp", ".hpp": "cpp"},
    (Launch(("clangd",), fit=clangd_index, nudge={"forceRebuild": True}, pushes_once=True),),
    install="install clangd from your system's packages",
    markers=_CLANGD_FILES,
    imports=ImportStyle(re.compile(r"#\s*include.*")),
    restart_triggers=(*_CLANGD_FILES, "build/compile_commands.json"),
    sample={"planted.c": "int count(void) { return undefined_name; }\n"},
)
