"""CMake. Its language server reports no errors, so server.py has `cmake` parse each file."""

from msgspec.structs import replace

from ...lsp.spec import Launch, ServerSpec, wrapping

CMAKE = ServerSpec(
    "cmake",
    {".cmake": "cmake"},
    (Launch(("cmake",), fit=wrapping(f"{__name__}.server"), halting=("cmake",)),),
    install="pip install cmake",
    names={"CMakeLists.txt": "cmake"},
    independent=True,
    sample={"planted.cmake": "if(PLANTED)\n"},
)
# It knows CMake's commands and variables, for `hover`.
MANUAL = replace(CMAKE, name="cmake-manual", launches=(Launch(("cmake-language-server",)),))
