"""HTML. Its server checks the scripts and styles in a page, and not the markup."""

import re

from ..lsp.spec import Launch, ServerSpec
from . import css, templates

_SCRIPT_OR_STYLE = re.compile(r"(?is)<(script|style)\b([^>]*+)>?(.*?)(?:</\1|\Z)")
_CODE_ATTRIBUTE = re.compile(r"""\s(?:style|on\w+)\s*=\s*(["'])(.*?)\1""", re.IGNORECASE)
_TYPE = re.compile(r"""\btype\s*=\s*["']?([^"'\s]+)""", re.IGNORECASE)


def exclusion(workspace: str, path: str, text: str) -> str | None:
    """Vue's and Angular's `{{ name }}` in the markup is plain HTML."""
    parts = _SCRIPT_OR_STYLE.findall(text)
    if (
        templates.has_front_matter(text)
        or re.search(templates.STATEMENT, _SCRIPT_OR_STYLE.sub("", text))
        or any(templates.has_tags(code) for _, _, code in parts)
        or any("{{" in code for _, code in _CODE_ATTRIBUTE.findall(text))
    ):
        return templates.CAUSE
    scripts = [
        _TYPE.findall(tag) for name, tag, code in parts if name.lower() == "script" and code.strip()
    ]
    if ["module"] in scripts and sum(kind in ([], ["module"]) for kind in scripts) > 1:
        return "it has a module among several scripts, which the HTML server reads as one"
    return None


HTML = ServerSpec(
    "html",
    {".html": "html", ".htm": "html"},
    (
        Launch(
            ("vscode-html-language-server", "--stdio"),
            # Without this section it throws on any script.
            settings={"js/ts": {"implicitProjectConfig": {}}},
            excludes=exclusion,
            false_alarms=css.FALSE_ALARMS,
            fatal_log=css.GAVE_NO_RESULT,
        ),
    ),
    install="npm i -g vscode-langservers-extracted",
    independent=True,
    sample={"planted.html": "<style>p { color: }</style>\n"},
)
