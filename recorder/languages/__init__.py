"""One module or package for each built-in language, with all that is particular to it."""

import posixpath

from msgspec.structs import replace

from ..lsp.spec import Launch
from . import c, css, go, html, json, python, rust, shell, typescript, vue, yaml
from .typescript import tsconfig
from .typescript.checkers import UnknownChecker

BUILT_IN = (
    typescript.TYPESCRIPT, vue.VUE, python.PYTHON, go.GO, rust.RUST, json.JSON, html.HTML, css.CSS,
    yaml.YAML, shell.BASH, c.C, tsconfig.TSCONFIG,
)  # fmt: skip


def launch_for(command: tuple[str, ...]) -> Launch:
    """The launch of a command: a known program keeps its quirks, whatever starts it."""
    words = {posixpath.basename(word) for word in command}
    known = (each for spec in BUILT_IN for each in spec.launches if each.program in words)
    unknown = Launch(
        command,
        pull_only=False,
        checker=UnknownChecker,
        fatal_log=typescript.TSSERVER_EXITED,
    )
    return replace(next(known, unknown), command=command, is_users=True)
