"""Finds imports and names in Python source, which need not parse."""

import ast
import re
from collections.abc import Collection

from ...lsp.refactoring import blanked

_NOT_CODE = re.compile(
    r"""\#[^\r\n]*|(?:(?<!\w)(?P<format>[fFtT][rR]?|[rR][fFtT]))?"""
    r"""(?:(?P<long>'''|\"\"\")(?:\\.|[^\\])*?(?P=long)|(?P<short>['"])(?:\\.|[^\\\n])*?(?P=short))""",
    re.DOTALL,
)
IMPORT = re.compile(
    r"(?:^|(?<=[:;]))[ \t]*(?P<all>(?:from\b[ \t]*(?P<source>[\w.]+)[\s\\]*)?\bimport\b"
    r"(?P<names>[ \t]*\([^)]*\)|(?:\\\r?\n|[^\r\n;])*))",
    re.MULTILINE,
)
NAME = re.compile(r"(?P<name>[\w.]+)(?:\s+as\s+(?P<alias>\w+))?")
CHAIN = re.compile(r"(?<![\w.])\w+(?:\.\w+)*")
_EXPORTS = re.compile(r"^__all__\b[^\[(\n]*(?:\[str\][^\[(\n]*)?[\[(][^\])]*", re.MULTILINE)


def only_code(text: str, kept: Collection[str] = ()) -> str:
    """The text with comments and strings blanked, but for the `kept` and what f-strings compute."""

    def blank(found: re.Match[str]) -> str:
        if found[0].strip("'\"") in kept:
            return found[0]
        pieces = re.split(r"(\{[^{}]*\})", found[0]) if found["format"] else [found[0]]
        pieces[::2] = map(blanked, pieces[::2])
        return "".join(pieces)

    return _NOT_CODE.sub(blank, text)


def binds(code: str, name: str) -> bool:
    """Whether the code imports the name, or defines it at its top level."""
    word = re.escape(name)
    imported = (n for i in IMPORT.finditer(code) for n in NAME.finditer(i["names"]))
    defined = rf"^(?:(?:async +)?def|class|type) +{word}\b|^{word} *[:=]"
    return any(name == (each["alias"] or each["name"]) for each in imported) or bool(
        re.search(defined, code, re.MULTILINE)
    )


def exported(text: str, name: str) -> list[re.Match[str]]:
    quoted = re.compile(rf"""(?<=["']){re.escape(name)}(?=["'])""")
    return [m for each in _EXPORTS.finditer(text) for m in quoted.finditer(text, *each.span())]


def quoted_types(text: str) -> set[str]:
    """The strings that stand for types, in annotations and in casts."""
    try:
        nodes = list(ast.walk(ast.parse(text)))
    except (SyntaxError, RecursionError):
        return set()
    types = [getattr(node, field, None) for node in nodes for field in ("annotation", "returns")]
    calls = (node for node in nodes if isinstance(node, ast.Call) and node.args)
    types += [call.args[0] for call in calls if ast.unparse(call.func).split(".")[-1] == "cast"]
    parts = (part for each in types if each for part in ast.walk(each))
    return {p.value for p in parts if isinstance(p, ast.Constant) and isinstance(p.value, str)}
