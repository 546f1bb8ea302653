"""justfiles: just-lsp. A `.just` file is left out, since it may rely on the one that imports it."""

from ..lsp.spec import Launch, ServerSpec

JUST = ServerSpec(
    "just",
    {},
    (Launch(("just-lsp",), pushes_once=True, false_alarms=("Warning: *",)),),  # `just` has none.
    install="pip install just-lsp",
    names={"[Jj]ustfile": "just", ".justfile": "just"},
    independent=True,
    sample={"justfile": "planted: missing\n"},
)
