"""The files in which a language's servers find their settings, and what of each they heed."""

import posixpath
import re
from contextlib import suppress

import msgspec

_BY_LANGUAGE = {
    ".py": r"pyproject\.toml|setup\.cfg|pyrightconfig\.json|\.?(ty|pyrefly|ruff)\.toml"
    r"|mypy\.ini|\.flake8|\.?pylintrc",
    ".js": r"[jt]sconfig.*\.json|package\.json|(deno|\.?biome)\.jsonc?|import_map\.json"
    r"|\.(es|ox)lintrc.*|(es|ox)lint\.config\..*",
    ".go": r"go\.(mod|work)",
    ".rs": r"Cargo\.toml|rust-project\.json|\.?(rust-analyzer|rustfmt|clippy)\.toml",
    ".c": r"compile_commands\.json|compile_flags\.txt|\.clangd|\.clang-(format|tidy)",
    ".java": r"pom\.xml|(build|settings)\.gradle(\.kts)?"
    r"|maven\.config|gradle\.properties",
    ".php": r"composer\.json",
    ".lua": r"\.luarc\.jsonc?|\.luacheckrc",
    ".proto": r"buf\.(work\.)?yaml",
    ".f90": r"fpm\.toml|\.fortls(rc|\.json)?",
    ".cs": r".*\.(csproj|sln|props|targets)|omnisharp\.json",
    ".rb": r"Gemfile|gems\.rb|\.rubocop\.yml",
    ".swift": r"Package\.swift|buildServer\.json",
    ".zig": r"build\.zig|zls\.json",
    ".dart": r"pubspec\.yaml|analysis_options\.yaml",
}
_OF_ANY_OTHER = r"\.?(\w*config|settings|\w+rc)\.(toml|ini|cfg|jsonc?|ya?ml)|\.\w+\.toml"

_PYTHON_CHECKERS = re.compile(
    r"^requires-python.*|^\[+(?:tool\.)?"
    r"(?:ty|\w*pyright|pyrefly|ruff|mypy|pylsp\w*|pylint|flake8|pycodestyle)\b.*(?:\n(?!\[).*)*",
    re.MULTILINE,
)
_MODULE_RESOLUTION = "name", "type", "main", "types", "typings", "exports", "imports", "workspaces"
_OWN_VERSION = re.compile(r"^version *=.*", re.MULTILINE)


def is_settings_file(path: str, language: str) -> bool:
    """Whether a language's servers read this file. `language` is its main extension."""
    return bool(re.fullmatch(_BY_LANGUAGE.get(language, _OF_ANY_OTHER), posixpath.basename(path)))


def relevant_part(path: str, text: str) -> str | None:
    """A file's text. A manifest's is without what each release changes, or None if that is all."""
    match posixpath.basename(path):
        case "pyproject.toml" | "setup.cfg":
            return "\n".join(map(str.strip, _PYTHON_CHECKERS.findall(text))) or None
        case "Cargo.toml":
            return _OWN_VERSION.sub("", text, count=1)
        case "package.json":
            with suppress(ValueError, RecursionError):
                fields = msgspec.json.decode(text, type=dict)
                return repr([fields.get(name) for name in _MODULE_RESOLUTION])
    return text
