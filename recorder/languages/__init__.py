"""One module or package for each built-in language, with all that is particular to it."""

import posixpath

from msgspec.structs import replace

from ..lsp.refactoring import Refactoring
from ..lsp.spec import Launch
from . import (
    astro,
    c,
    cmake,
    csharp,
    css,
    dart,
    deno,
    dockerfile,
    fortran,
    go,
    html,
    java,
    json,
    just,
    kotlin,
    lua,
    markdown,
    php,
    protobuf,
    python,
    ruby,
    rust,
    shell,
    svelte,
    swift,
    terraform,
    toml,
    typescript,
    vue,
    yaml,
    zig,
)
from .go.module_files import GO_MOD
from .go.refactoring import GoRefactoring
from .python.refactoring import PythonRefactoring
from .rust.refactoring import RustRefactoring
from .typescript import tsconfig
from .typescript.refactoring import TypeScriptRefactoring
from .typescript.tsserver import UnknownChecker

# These go on serving an extension that an `lsp.json` entry names too. The others give way.
SHARING = (
    typescript.TYPESCRIPT, vue.VUE, python.PYTHON, go.GO, rust.RUST, json.JSON, html.HTML, css.CSS,
    yaml.YAML, shell.BASH, c.C, tsconfig.TSCONFIG, GO_MOD,
)  # fmt: skip
# `Dockerfile-build.sh` is a script.
_DOCKERFILE = replace(
    dockerfile.DOCKERFILE,
    ceded=(*dockerfile.DOCKERFILE.ceded, *(f"*{end}" for s in SHARING for end in s.languages)),
)
BUILT_IN = (
    *SHARING,
    java.JAVA, kotlin.KOTLIN, php.PHP,
    deno.DENO, svelte.SVELTE, astro.ASTRO, lua.LUA, protobuf.PROTOBUF, cmake.CMAKE, fortran.FORTRAN,
    toml.TOML, markdown.MARKDOWN, _DOCKERFILE, just.JUST,
    csharp.CSHARP, ruby.RUBY, swift.SWIFT, zig.ZIG, dart.DART, terraform.TERRAFORM,
)  # fmt: skip
# Each is asked what a file's own servers do not offer.
FALLBACKS = (python.TY, protobuf.BUF, cmake.MANUAL)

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
    launches = (each for spec in (*BUILT_IN, *FALLBACKS) for each in spec.launches)
    known = (each for each in launches if each.program in words and not _is_runner(each, command))
    unknown = Launch(
        command,
        pull_only=False,
        checker=UnknownChecker,
        fatal_log=typescript.TSSERVER_EXITED,
    )
    closest = max(known, key=lambda each: len(words.intersection(each.command)), default=unknown)
    return replace(closest, command=command, is_users=True)


def _is_runner(launch: Launch, command: tuple[str, ...]) -> bool:
    """Whether the program only starts another, as in `deno run SERVER`."""
    return posixpath.basename(command[0]) == launch.program and command[1:2] == ("run",)
