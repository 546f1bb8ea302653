"""CSS, SCSS and Less."""

from ..lsp.spec import Launch, ServerSpec

CSS = ServerSpec(
    "css",
    {".css": "css", ".scss": "scss", ".less": "less"},
    (Launch(("vscode-css-language-server", "--stdio")),),
    install="npm i -g vscode-langservers-extracted",
    independent=True,
    sample={"planted.css": "p { color: }\n"},
)
