"""Fortran: fortls, which checks declarations and scopes, but not types."""

from ..lsp.spec import Launch, ServerSpec

FORTRAN = ServerSpec(
    "fortran",
    dict.fromkeys((".f90", ".f95", ".f03", ".f08", ".f", ".for"), "fortran"),
    (
        Launch(
            ("fortls", "--disable_autoupdate"),
            env={"PIP_NO_INDEX": "1"},  # A project's `.fortls` can turn the update on again.
            capabilities={
                "textDocumentSync": {"save": True}
            },  # It checks a file when that is saved.
            pushes_once=True,
            reads_on_open=True,
            # It knows no library's modules, and a compiler lets a name hide another.
            false_alarms=("Info: Module * not found in project", "Warning: Variable * masks *"),
        ),
    ),
    install="pip install fortls",
    markers=("fpm.toml", ".fortls", ".fortlsrc", ".fortls.json"),
    restart_triggers=(".fortls", ".fortlsrc", ".fortls.json"),
    independent=True,
    sample={"planted.f90": "program planted\n  integer :: n\n  integer :: n\nend program\n"},
)
