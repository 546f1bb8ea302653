"""Shell scripts: bash-language-server, whose diagnostics are shellcheck's."""

from ..lsp.spec import Launch, ServerSpec

BASH = ServerSpec(
    "bash",
    {".sh": "shellscript", ".bash": "shellscript"},
    (
        Launch(
            ("bash-language-server", "start"),
            diagnostic_encoding="utf-32",
            needs="shellcheck",
            pushes_once=True,
        ),
    ),
    install="npm i -g bash-language-server, and shellcheck from your system's packages",
    independent=True,
    sample={"planted.sh": "#!/bin/sh\nif true; then\n"},
)
