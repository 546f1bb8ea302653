"""C and C++: clangd."""

import re

from ...lsp.spec import Launch, ServerSpec
from ...workspace.imports import ImportStyle
from .checker import ClangdChecker
from .flags import CLANGD_FILES, DATABASES, exclusion, fit_to_database, flags_root
from .includes import CPP_SOURCES, FRAGMENTS, HEADERS

C = ServerSpec(
    "c",
    {each: "c" if each in (".c", ".h") else "cpp" for each in (".c", *CPP_SOURCES, *HEADERS)},
    (
        Launch(
            ("clangd",),
            finds_unsaved=True,
            excludes=exclusion,
            # Flags that only the build's own compiler knows, and advice that no compiler gives.
            false_alarms=(
                "Error: Unknown argument*",
                "Error: Unsupported option*",
                "*: Unknown warning option*",
                "Warning: Included header * is not used directly*",
            ),
            checker=ClangdChecker,
        ),
    ),
    install="apt install clangd, or dnf install clang-tools-extra, or xcode-select --install",
    markers=(*CLANGD_FILES, *DATABASES),
    root=flags_root,
    adapt=fit_to_database,
    imports=ImportStyle(re.compile(r"#\s*include.*")),
    imported=FRAGMENTS,
    restart_triggers=(*CLANGD_FILES, *DATABASES),
    sample={"planted.c": "int count(void) { return undefined_name; }\n"},
)
