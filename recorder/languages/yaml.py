"""YAML, with any custom tag allowed, and with no schema fetched."""

import os
import re

from ..lsp.spec import Launch, ServerSpec
from . import templates

# These are parsed before their braces are expanded, so a bare `{{ name }}` is an error there.
_PARSED_FIRST_PATH = re.compile(
    r"^\.github/|(^|/)(Taskfile[^/]*$|(group|host)_vars/|tasks/|handlers/|roles/.*/(vars|defaults)/)"
)
_PLAYBOOK = re.compile(r"^[- ] (hosts|import_playbook):|^ +ansible\.builtin\.", re.MULTILINE)
_VALUE = r"(?:(?m:^)[ \t]*|[:-][ \t]+|\[[ \t]*)"
_TAG_AS_VALUE = rf"{_VALUE}(?:\{{[{{%]|\{{#\s|<%|{templates.TORN_STRING})"
# Quoted scalars, comments and block scalars.
_PROSE = (
    rf"""{_VALUE}(?:"(?:[^"\\]|\\(?s:.))*+"|'[^']*')|(?<!\S)#.*"""
    r"|(?m:^)(?P<indent> *+)[^#\n]*[:-] +(?:[!&]\S+ +){0,2}[|>].*\n?(?:(?P=indent) .*\n?|\s*\n)*+"
)


def exclusion(workspace: str, path: str, text: str) -> str | None:
    if not templates.may_have_tags(text):
        return None
    charts = (path[: each.start()] for each in re.finditer(r"(?<![^/])templates/", path))
    if any(os.path.exists(os.path.join(workspace, chart, "Chart.yaml")) for chart in charts):
        return templates.CAUSE
    is_in_templates = re.search(r"\{\{|(?<![^/])templates?/", path)
    if not is_in_templates and (_PARSED_FIRST_PATH.search(path) or _PLAYBOOK.search(text)):
        return None
    return templates.CAUSE if templates.is_in_code(_TAG_AS_VALUE, text, _PROSE) else None


YAML = ServerSpec(
    "yaml",
    {".yaml": "yaml", ".yml": "yaml"},
    (
        Launch(
            ("yaml-language-server", "--stdio"),
            settings={
                "yaml": {"hoverSchemaSource": False, "schemaStore": {"enable": False}},
                "[yaml]": {"editor.tabSize": 2},
            },
            pushes_once=True,
            greetings=("yaml/registerContentRequest",),
            excludes=exclusion,
            false_alarms=("*: Unresolved tag: *",),  # Only the file's reader knows its tags.
        ),
    ),
    install="npm i -g yaml-language-server",
    independent=True,
    sample={"planted.yaml": "count: 1\ncount: 2\n"},
)
