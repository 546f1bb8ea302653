"""Fortran: fortls, which checks declarations and scopes, but not types."""

from pathlib import Path

from msgspec.structs import replace

from ..lsp.spec import Launch, ServerSpec, Site
from ..workspace.sources import read_if_possible

_CONFIGS = (".fortlsrc", ".fortls.json", ".fortls")  # It reads the first that there is.


def without_log(launch: Launch, site: Site) -> Launch:
    """Gives it a copy of the project's settings, less the one that writes a log there."""
    texts = (read_if_possible(site.project, name) for name in _CONFIGS)
    text = next((each for each in texts if each is not None), None)
    if text is None or any(word.startswith(("-c", "--config")) for word in launch.command):
        return launch
    copy = Path(site.scratch, "settings.json")
    copy.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    copy.write_bytes(text.replace("debug_log", "unread").encode())
    return replace(launch, command=(*launch.command, "--config", str(copy)))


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
            fit=without_log,
            pushes_once=True,
            reads_on_open=True,
            # It knows no library's modules, and a compiler lets a name hide another.
            false_alarms=("Info: Module * not found in project", "Warning: Variable * masks *"),
        ),
    ),
    install="pip install fortls",
    markers=("fpm.toml", *_CONFIGS),
    restart_triggers=_CONFIGS,
    independent=True,
    sample={"planted.f90": "program planted\n  integer :: n\n  integer :: n\nend program\n"},
)
