"""CMake. Its language server reports no errors, so server.py has `cmake` parse each file."""

from msgspec.structs import replace

from ....replay.model.file_names import extension, is_code
from ...lsp.spec import Launch, ServerSpec, wrapping
from .. import templates

_PLACEHOLDER = r"#\s*cmakedefine|@\w+@"
_COMMENTS_AND_STRINGS = r'(?s:"(?:[^"\\]|\\.)*+"?|\[(?P<n>=*)\[.*?(?:\](?P=n)\]|\Z))|#.*'


def exclusion(workspace: str, path: str, text: str) -> str | None:
    """What `configure_file` reads is often named like a script, as `config.h.cmake` is."""
    if extension(path) != ".cmake":
        return None
    makes_code = is_code(path.rpartition(".")[0])
    is_template = makes_code or templates.is_in_code(_PLACEHOLDER, text, _COMMENTS_AND_STRINGS)
    return templates.CAUSE if is_template else None


CMAKE = ServerSpec(
    "cmake",
    {".cmake": "cmake"},
    (
        Launch(
            ("cmake",), fit=wrapping(f"{__name__}.server"), excludes=exclusion, halting=("cmake",)
        ),
    ),
    install="pip install cmake",
    names={"CMakeLists.txt": "cmake"},
    independent=True,
    sample={"planted.cmake": "if(PLANTED)\n"},
)
# It knows CMake's commands and variables, for `hover`.
MANUAL = replace(CMAKE, name="cmake-manual", launches=(Launch(("cmake-language-server",)),))
