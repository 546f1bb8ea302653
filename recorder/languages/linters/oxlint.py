"""oxlint, through its own server."""

from pathlib import Path

from msgspec.structs import replace

from ....replay.protocol.uris import to_uri
from ...lsp.spec import Launch, Linter, ServerSpec, Surroundings
from .common import (
    NODE_INSTALLS,
    SCRIPTS,
    StrictChecker,
    configs_of,
    json_bases,
    may_name,
    resting_on,
)

_JSON = (".oxlintrc.json", ".oxlintrc.jsonc")
_CODE = ("oxlint.config.ts", "oxlint.config.mts")


def _adapt(spec: ServerSpec, around: Surroundings) -> ServerSpec:
    configs = configs_of(spec, around, json_bases)
    # Rules that need types run `tsgolint`, which is looked for in the project.
    code = (c for c in configs if c.name in _CODE or may_name(c, "jsPlugins|typeAware|typeCheck"))
    # Left to ask for its options, it calls files clean until it has them.
    root = to_uri(str(Path(around.workspace, around.folder)), "")
    options = [{"workspaceUri": root, "options": {}}]
    spec = replace(spec, launches=tuple(replace(each, options=options) for each in spec.launches))
    return resting_on(spec, configs, around.waiting_for_trust(code))


OXLINT = ServerSpec(
    "oxlint",
    SCRIPTS,
    (
        Launch(
            ("oxlint", "--lsp"),
            checker=StrictChecker,
            pulls_need_refresh=True,
            false_alarms=("Hint: *",),  # The other places that a finding points to.
            formatting=("prettier(*", "@stylistic(*"),
        ),
    ),
    install="npm i -D oxlint",
    linter=Linter((*_JSON, *_CODE)),
    independent=True,
    restart_triggers=NODE_INSTALLS,
    adapt=_adapt,
    adapts_to=r".*\.jsonc?",  # Any may be a base, and come to name a plugin.
    sample={"planted.js": "debugger;\n", _JSON[0]: '{"rules": {"no-debugger": "error"}}\n'},
)
