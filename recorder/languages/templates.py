"""Telling a template (Jinja, Liquid, Go, ERB and their like) from the language that it renders."""

import re

CAUSE = "it is a template, and can be judged only once it is rendered"

# No pattern here reads a stretch of text more than a few times, whatever is left unclosed in it.

# The opening of a statement or a comment, or of an action that only Go would write.
STATEMENT = r"\{%|<%|\{#\s|\{\{[-#/>]|\{\{\s*(?:[.$]|(?:if|range|define|block|template|include)\s)"
_IN_A_TAG = r"(?:(?!\{[{%]).)*?"
# A string that ends inside a tag, because the tag has quotes of its own.
TORN_STRING = "|".join(
    rf"{q}(?:[^{q}\n]*\}})?+(?>[^{q}\n]*?\{{[{{%])(?:[^{q}\n]*+{q}){{2}}{_IN_A_TAG}[%}}]\}}"
    for q in "\"'"
)
TAG = rf"{STATEMENT}|\{{\{{\s*\w{_IN_A_TAG}\}}\}}"

_FRONT_MATTER = re.compile(r"---[ \t]*\r?\n(?:.*\n)*?---")
_STRINGS_AND_COMMENTS = (
    r"""(?<!\\)(?:"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')"""
    r"|`[^`]*`|/\*(?s:.*?)(?:\*/|\Z)|(?<!:)//.*"
)


def is_in_code(pattern: str, text: str, prose: str = _STRINGS_AND_COMMENTS) -> bool:
    """Whether the text has the pattern outside its `prose`."""
    return any(each["hit"] for each in re.finditer(f"(?P<hit>{pattern})|{prose}", text))


def has_front_matter(text: str) -> bool:
    return bool(_FRONT_MATTER.match(text))


def has_tags(text: str) -> bool:
    """Whether a text with strings and comments like JavaScript's is a template."""
    return may_have_tags(text) and is_in_code(f"{TAG}|{TORN_STRING}", text)


def may_have_tags(text: str) -> bool:
    return any(opening in text for opening in ("{{", "{%", "{#", "<%"))
