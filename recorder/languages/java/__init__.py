"""Java: Eclipse's jdtls, on projects that lsptape writes for it outside the workspace."""

from ...lsp.spec import Launch, ServerSpec
from ..jvm.checker import built_language
from .checker import JdtlsChecker


def exclusion(workspace: str, path: str, text: str) -> str | None:
    is_module = path.rpartition("/")[2] == "module-info.java"
    return "sources are checked on a classpath, not as modules" if is_module else None


JAVA = built_language(
    ServerSpec(
        "java",
        {".java": "java"},
        (
            Launch(
                ("jdtls",),
                hover_formats=("markdown",),
                excludes=exclusion,
                false_alarms=("Warning: *", "Info: *"),  # Eclipse's own, which javac does not give.
                checker=JdtlsChecker,
            ),
        ),
        install="install jdtls (Homebrew, conda-forge or download.eclipse.org/jdtls), and Java 21",
        sample={"Planted.java": 'class Planted {\n    int count = "one";\n}\n'},
    )
)
