"""TOML: Tombi or Taplo, with no catalogue of schemas. Only a file's reader knows its keys."""

import tomllib
from pathlib import Path

from ...replay.model.events import Json
from ..lsp.diagnostics import Checker
from ..lsp.spec import Launch, ServerSpec
from ..workspace.manifests import read_toml
from . import templates
from .python.settings import table_in

_NO_SCHEMAS = {"schema": {"enabled": False, "catalogs": []}}
_TOMBI_SETTINGS = {
    "toml-version": "v1.1.0",
    "schema": {"enabled": False},
    "files": {"include": ["**/*"]},  # By default it passes over `A.TOML`.
    # They refuse what a build tool allows, such as Hatch's `name @ {root:uri}/folder`.
    "extensions": {
        f"tombi-toml/{each}": {"lint": {"enabled": False}} for each in ("cargo", "pyproject")
    },
}
_TOMBI_CONFIGS = "tombi.toml", ".tombi.toml", ".config/tombi.toml"
_LEFT_OUT = "this document has been excluded"
_NEWER_SYNTAX = "newline is not allowed in an inline table"
_COMMENTS_AND_STRINGS = r"""(?s:\"\"\".*?\"\"\"|'''.*?''')|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|#.*"""


def exclusion(workspace: str, path: str, text: str) -> str | None:
    is_template = templates.may_have_tags(text) and templates.is_in_code(
        r"\{[{%]|<%", text, _COMMENTS_AND_STRINGS
    )
    return templates.CAUSE if is_template else None


class TombiChecker(Checker):
    def misjudgement(self, path: str, diagnostics: list[Json]) -> str | None:
        """It says nothing of a file that its own settings leave out, as they do `A.TOML`."""
        if diagnostics or not self._has_settings(path):
            return None
        try:
            tomllib.loads((self.server.disk.text(path) or "").removeprefix("\ufeff"))
        except tomllib.TOMLDecodeError as error:
            return f"Tombi's settings may leave it out, and it is not TOML 1.0: {error}"
        return None

    def _has_settings(self, path: str) -> bool:
        site = self.server.site
        users = Path(site.env.get("XDG_CONFIG_HOME") or f"{site.env.get('HOME')}/.config")
        return (users / "tombi/config.toml").exists() or any(
            any((folder / name).exists() for name in _TOMBI_CONFIGS)
            or "tombi" in table_in(read_toml(f"{folder}/pyproject.toml"), "tool")
            for folder in Path(site.workspace, path).parents
        )


class TaploChecker(Checker):
    def misjudgement(self, path: str, diagnostics: list[Json]) -> str | None:
        if any(each.get("message") == _NEWER_SYNTAX for each in diagnostics):
            return "it has an inline table of TOML 1.1, which Taplo cannot read, and Tombi can"
        if any(each.get("message") == _LEFT_OUT for each in diagnostics):
            return "Taplo leaves it out: by its settings, or as its name does not end in `.toml`"
        return None


TOML = ServerSpec(
    "toml",
    {".toml": "toml"},
    (
        Launch(
            ("tombi", "lsp", "--offline"),
            settings={"tombi": _TOMBI_SETTINGS},
            checker=TombiChecker,
            excludes=exclusion,
            false_alarms=("Warning: *",),  # They are about style, or a schema that is not fetched.
        ),
        Launch(
            ("taplo", "lsp", "stdio"),
            settings={"evenBetterToml": _NO_SCHEMAS, **_NO_SCHEMAS},  # Asked for, and as sent.
            # Given a folder, it fetches a catalogue of schemas before it asks for its settings.
            has_folder=False,
            # It pushes after syntax, after keys and after schemas, and stops at the first error.
            empty_waves=2,
            pushes_once=True,
            halting=("Even Better TOML",),
            checker=TaploChecker,
            excludes=exclusion,
        ),
    ),
    install="pip install tombi",
    independent=True,
    sample={"planted.toml": "count = 1\ncount = 2\n"},
)
