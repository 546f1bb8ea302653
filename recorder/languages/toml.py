"""TOML: Tombi or Taplo, for syntax alone. Only the program that reads a file knows its keys."""

from ...replay.model.events import Json
from ..lsp.diagnostics import Checker
from ..lsp.spec import Launch, ServerSpec
from . import templates

_NO_SCHEMAS = {"schema": {"enabled": False, "catalogs": []}}
_TOMBI_SETTINGS = {
    "toml-version": "v1.1.0",
    "schema": {"enabled": False},
    # They refuse what a build tool allows, such as Hatch's `name @ {root:uri}/folder`.
    "extensions": {
        f"tombi-toml/{each}": {"lint": {"enabled": False}} for each in ("cargo", "pyproject")
    },
}
_NEWER_SYNTAX = "newline is not allowed in an inline table"
_COMMENTS_AND_STRINGS = r"""(?s:\"\"\".*?\"\"\"|'''.*?''')|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|#.*"""


def exclusion(workspace: str, path: str, text: str) -> str | None:
    is_template = templates.may_have_tags(text) and templates.is_in_code(
        r"\{[{%]|<%", text, _COMMENTS_AND_STRINGS
    )
    return templates.CAUSE if is_template else None


class TaploChecker(Checker):
    def misjudgement(self, path: str, diagnostics: list[Json]) -> str | None:
        if any(each.get("message") == _NEWER_SYNTAX for each in diagnostics):
            return "it has an inline table of TOML 1.1, which Taplo cannot read, and Tombi can"
        return None


TOML = ServerSpec(
    "toml",
    {".toml": "toml"},
    (
        Launch(
            ("tombi", "lsp", "--offline"),
            settings={"tombi": _TOMBI_SETTINGS},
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
