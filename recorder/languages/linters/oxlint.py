"""oxlint, through its own server."""

from pathlib import Path

from msgspec.structs import replace

from ....replay.protocol.uris import to_uri
from ...lsp.spec import Launch, Linter, ServerSpec, Surroundings
from ...workspace import git
from .common import (
    NODE_INSTALLS,
    SCRIPTS,
    LintChecker,
    configs_of,
    folders_with,
    json_bases,
    may_name,
    resting_on,
)

_JSON = (".oxlintrc.json", ".oxlintrc.jsonc")
_CODE = ("oxlint.config.ts", "oxlint.config.mts")
_IGNORE_FILE = ".eslintignore"


def _with_all_cloned(around: Surroundings) -> Surroundings:
    """oxlint also loads configurations that are links, or lie in folders that are not watched."""
    folder = Path(around.workspace, around.folder)
    if not around.is_untrusted(str(folder)):
        return around
    if git.head(str(folder)):
        found = git.items(str(folder), "ls-files", "--recurse-submodules", "--", "*oxlint*")
    else:
        found = [str(each.relative_to(folder)) for each in folder.rglob("*oxlint*")]
    return around._replace(files=[*around.files, *(str(Path(around.folder, f)) for f in found)])


def _adapt(spec: ServerSpec, around: Surroundings) -> ServerSpec:
    configs = configs_of(spec, _with_all_cloned(around), json_bases)
    # Rules that need types run `tsgolint`, which is looked for in the project.
    code = (c for c in configs if c.name in _CODE or may_name(c, "jsPlugins|typeAware|typeCheck"))
    # Left to ask for its options, it calls files clean until it has them.
    root = to_uri(str(Path(around.workspace, around.folder)), "")
    options = [{"workspaceUri": root, "options": {}}]
    spec = replace(spec, launches=tuple(replace(each, options=options) for each in spec.launches))
    # Its server reads these only at its start.
    folders = folders_with((_IGNORE_FILE,), around)
    ignores = [Path(around.workspace, each, _IGNORE_FILE) for each in folders]
    return resting_on(spec, [*configs, *ignores], around.waiting_for_trust(code))


OXLINT = ServerSpec(
    "oxlint",
    SCRIPTS,
    (
        Launch(
            ("oxlint", "--lsp"),
            checker=LintChecker,
            pulls_need_refresh=True,
            halting=("oxc",),
            false_alarms=("Hint: *",),  # The other places that a finding points to.
            formatting=("prettier(*", "@stylistic(*"),
        ),
    ),
    install="npm i -D oxlint",
    ceded=("*[._-]min.*",),  # Only its command line passes over minified files.
    linter=Linter((*_JSON, *_CODE), ignore_files=(_IGNORE_FILE,)),
    independent=True,
    restart_triggers=NODE_INSTALLS,
    adapt=_adapt,
    # Any JSON may be a base, and come to name a plugin.
    adapts_to=r".*\.jsonc?|\.eslintignore",
    sample={"planted.js": "debugger;\n", _JSON[0]: '{"rules": {"no-debugger": "error"}}\n'},
)
