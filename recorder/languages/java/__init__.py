"""Java: Eclipse's jdtls, on projects that lsptape writes for it outside the workspace."""

from ...lsp.spec import Launch, ServerSpec
from ..jvm.checker import built_language
from .checker import JdtlsChecker

JAVA = built_language(
    ServerSpec(
        "java",
        {".java": "java"},
        (
            Launch(
                ("jdtls",),
                hover_formats=("markdown",),
                false_alarms=("Warning: *", "Info: *"),  # Eclipse's own, which javac does not give.
                checker=JdtlsChecker,
            ),
        ),
        install="brew install jdtls, or conda install -c conda-forge jdtls openjdk=21",
        sample={"Planted.java": 'class Planted {\n    int count = "one";\n}\n'},
    )
)
