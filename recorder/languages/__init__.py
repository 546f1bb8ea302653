"""One module or package for each built-in language, with all that is particular to it."""

import posixpath

from msgspec.structs import replace

from ..lsp.refactoring import Refactoring
from ..lsp.spec import Launch
from . import c, css, go, html, java, json, kotlin, php, python, rust, shell, typescript, vue, yaml
from .go.module_files import GO_MOD
from .go.refactoring import GoRefactoring
from .python.refactoring import PythonRefactoring
from .rust.refactoring import RustRefactoring
from .typescript import tsconfig
from .typescript.checkers import UnknownChecker
from .typescript.refactoring import TypeScriptRefactoring

# These go on serving an extension that an `lsp.json` entry names too. The others give way.
SHARING = (
    typescript.TYPESCRIPT, vue.VUE, python.PYTHON, go.GO, rust.RUST, json.JSON, html.HTML, css.CSS,
    yaml.YAML, shell.BASH, c.C, tsconfig.TSCONFIG, GO_MOD,
)  # fmt: skip
BUILT_IN = (
    *SHARING,
    java.JAVA, kotlin.KOTLIN, php.PHP,
)  # fmt: skip
# Each is asked what a file's own servers do not offer.
FALLBACKS = (python.TY,)

_REFACTORINGS = (
    (typescript.TYPESCRIPT, TypeScriptRefactoring()),
    (python.PYTHON, PythonRefactoring()),
    (go.GO, GoRefactoring()),
    (rust.RUST, RustRefactoring()),
)


def refactoring_for(path: str) -> Refactoring:
    """It goes by the file's language, whichever server that has."""
    return next((own for spec, own in _REFACTORINGS if spec.covers(path)), Refactoring())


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
