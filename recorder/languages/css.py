"""CSS, SCSS and Less, with what Tailwind, PostCSS and CSS modules add to them."""

from ..lsp.spec import Launch, ServerSpec
from . import templates

_AT_RULES = (
    "apply", "config", "custom-variant", "plugin", "reference", "responsive", "screen", "slot",
    "source", "tailwind", "theme", "utility", "variant", "variants",
    "custom-media", "custom-selector", "define-mixin", "mixin", "unocss", "value",
)  # fmt: skip
FALSE_ALARMS = (
    *(f"Warning: Unknown at rule @{name}" for name in _AT_RULES),
    "Warning: Unknown property: 'composes'",
)
# VS Code's servers log this, and answer with an empty list.
GAVE_NO_RESULT = "Error while (validating|computing diagnostics)"
# The server's parser loses its way after these.
_TAILWIND_SYNTAX = (
    r"@import\s(?:(?!@import)[^;\n])*?\s(?:source|prefix|theme)\(|@media\s[^@{\n]*\bscreen\("
    r"|\btheme\([\w.-]*\.[a-z]|@apply\s(?:(?!@apply)[^;\n])*?#\{"
)
_POSTCSS_VARIABLE = r"\$[a-zA-Z_(]"


def exclusion(workspace: str, path: str, text: str) -> str | None:
    if templates.has_front_matter(text) or templates.has_tags(text):
        return templates.CAUSE
    if templates.is_in_code(_TAILWIND_SYNTAX, text):
        return "it has Tailwind syntax that the CSS server cannot parse"
    if path.lower().endswith(".css") and templates.is_in_code(_POSTCSS_VARIABLE, text):
        return "it has PostCSS variables, which the CSS server cannot parse"
    return None


CSS = ServerSpec(
    "css",
    {".css": "css", ".scss": "scss", ".less": "less"},
    (
        Launch(
            ("vscode-css-language-server", "--stdio"),
            excludes=exclusion,
            false_alarms=FALSE_ALARMS,
            fatal_log=GAVE_NO_RESULT,
        ),
    ),
    install="npm i -g vscode-langservers-extracted",
    independent=True,
    sample={"planted.css": "p { color: }\n"},
)
