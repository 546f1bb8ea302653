"""HTML."""

from ..lsp.spec import Launch, ServerSpec

HTML = ServerSpec(
    "html",
    {".html": "html", ".htm": "html"},
    (
        Launch(
            ("vscode-html-language-server", "--stdio"),
            # Without this section it throws on any script, and reports nothing.
            settings={"js/ts": {"implicitProjectConfig": {}}},
        ),
    ),
    install="npm i -g vscode-langservers-extracted",
    independent=True,
    sample={"planted.html": "<style>p { color: }</style>\n"},
)
