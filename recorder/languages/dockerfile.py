"""Dockerfiles: dockerfile-language-server."""

import re

from ...replay.model.file_names import is_code
from ..lsp.spec import Launch, ServerSpec
from . import templates

_NAMES = ("Dockerfile", "Containerfile")
# What these name is about a Dockerfile, or makes one.
_OTHER_KINDS = (
    "dockerignore", "md", "markdown", "rst", "txt", "patch", "diff", "toml", "ps1", "bat",
    "j2", "jinja", "jinja2", "erb", "in", "m4", "tmpl", "tpl", "template",
)  # fmt: skip
_FRONTEND = r"#\s*syntax\s*=\s*(?!(?:docker\.io/)?docker/dockerfile)(\S+)"
_TAG_LINE = r"(?m)^[ \t]*(?:FROM\s.*)?(?:\{[{%]|<%)"


def exclusion(workspace: str, path: str, text: str) -> str | None:
    if is_code(path) and not re.search(r"(?mi)^from\s", text):  # `Dockerfile.java` may be either.
        return "it is named like a Dockerfile, but is none"
    if frontend := re.match(_FRONTEND, text):
        return f"it is written for {frontend[1]}, whose syntax the server does not know"
    return templates.CAUSE if re.search(_TAG_LINE, text) else None


DOCKERFILE = ServerSpec(
    "dockerfile",
    {".dockerfile": "dockerfile"},
    (
        Launch(
            ("docker-langserver", "--stdio"),
            pushes_once=True,
            excludes=exclusion,
            false_alarms=(
                "Error: Unknown flag: unpack",
            ),  # Docker has it, but the server is older.
        ),
    ),
    install="npm i -g dockerfile-language-server-nodejs",
    names={f"{name}{end}": "dockerfile" for name in _NAMES for end in ("", "[.-]*")}
    | {"dockerfile": "dockerfile"},
    ceded=tuple(f"*.{each}" for each in _OTHER_KINDS),
    independent=True,
    sample={"Dockerfile": "FROM scratch\nCOPY planted\n"},
)
