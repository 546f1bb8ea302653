"""Biome, through biome_server.py.

Its own server only pushes, says nothing of a file that it ignores, and lives in a daemon that it
shares with the user's editor.
"""

from ...lsp.spec import Launch, Linter, ServerSpec, Surroundings
from ...workspace.manifests import read_jsonc
from .common import (
    NODE_INSTALLS,
    SCRIPTS,
    LintChecker,
    configs_of,
    json_bases,
    may_name,
    resting_on,
    served_by,
)

CONFIGS = "biome.json", "biome.jsonc", ".biome.json", ".biome.jsonc"
# A version that lacks one of these passes over its files.
_OTHER_LANGUAGES = "json", "jsonc", "css", "scss", "graphql", "gql", "html", "htm", "svg"
_SCRIPT_PLUGIN = r'"plugins"\s*:\s*\[[^]]*\.[cm]?[jt]s"'


def _is_root(config: str) -> bool:
    settings = read_jsonc(config)
    return settings.get("root") is not False and settings.get("extends") not in ("//", ["//"])


def _adapt(spec: ServerSpec, around: Surroundings) -> ServerSpec:
    configs = configs_of(spec, around, json_bases)
    code = (each for each in configs if may_name(each, _SCRIPT_PLUGIN))
    return resting_on(spec, configs, around.waiting_for_trust(code))


BIOME = ServerSpec(
    "biome",
    SCRIPTS | {f".{name}": name for name in _OTHER_LANGUAGES},
    (
        Launch(
            ("biome",),
            fit=served_by(f"{__name__}_server"),
            checker=LintChecker,
            encoding="utf-32",
            halting=("biome parse",),
        ),
    ),
    install="npm i -D @biomejs/biome",
    linter=Linter(CONFIGS, is_root=_is_root),
    independent=True,
    restart_triggers=NODE_INSTALLS,
    adapt=_adapt,
    sample={"planted.js": "debugger;\n", "biome.json": "{}\n"},
)
