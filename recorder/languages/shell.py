"""Shell scripts: bash-language-server, whose diagnostics are shellcheck's."""

import re

from ..lsp.spec import Launch, ServerSpec
from ..workspace.file_types import interpreter, script_type
from . import templates

_DIRECTIVE = re.compile(r"^#\s*shellcheck\s.*\bshell=", re.MULTILINE)
_ZSH = re.compile(
    r"^[ \t]*(#compdef|autoload|emulate|(un)?setopt|zmodload|zstyle)\s|\$\{\(", re.MULTILINE
)
_TAG_LINE = re.compile(rf"^[ \t]*(?:{templates.STATEMENT})", re.MULTILINE)


def exclusion(workspace: str, path: str, text: str) -> str | None:
    if "templates/" in path and _TAG_LINE.search(text):
        return templates.CAUSE
    if _DIRECTIVE.search(text) or script_type(text) == ".sh":
        return None
    program = interpreter(text) or ("zsh" if _ZSH.search(text) else "")
    return f"it is a script for {program}, which shellcheck cannot read" if program else None


BASH = ServerSpec(
    "bash",
    {".sh": "shellscript", ".bash": "shellscript"},
    (
        Launch(
            ("bash-language-server", "start"),
            diagnostic_encoding="utf-32",
            needs="shellcheck",
            pushes_once=True,
            excludes=exclusion,
        ),
    ),
    install="npm i -g bash-language-server, and shellcheck from your system's packages",
    independent=True,
    sample={"planted.sh": "#!/bin/sh\nif true; then\n"},
)
