"""ESLint, through eslint_server.py. It has no server of its own."""

import posixpath

from ...lsp.spec import Launch, Linter, ServerSpec, Surroundings
from ...workspace.manifests import read_jsonc
from .common import NODE_INSTALLS, SCRIPTS, LintChecker, configs_of, resting_on, served_by

FLAT = tuple(f"eslint.config.{each}" for each in ("js", "mjs", "cjs", "ts", "mts", "cts"))
_LEGACY = tuple(f".eslintrc{each}" for each in (".js", ".cjs", ".yaml", ".yml", ".json", ""))


def _is_config(file: str) -> bool:
    return not file.endswith("package.json") or "eslintConfig" in read_jsonc(file)


def _is_root(config: str) -> bool:
    return posixpath.basename(config) in FLAT


def _adapt(spec: ServerSpec, around: Surroundings) -> ServerSpec:
    """Any configuration is code, or can name a plugin or a parser that is."""
    configs = configs_of(spec, around, lambda config: ())
    return resting_on(spec, configs, around.waiting_for_trust(configs))


ESLINT = ServerSpec(
    "eslint",
    SCRIPTS,
    (
        Launch(
            ("eslint",),
            fit=served_by(f"{__name__}_server"),
            checker=LintChecker,
            halting=("eslint",),
            # jiti would keep a cache in the project. Where CI is set, typescript-eslint would take
            # a second look at a file for a round of `--fix`, and forget its types.
            env={"JITI_FS_CACHE": "false", "TSESTREE_SINGLE_RUN": "false"},
        ),
    ),
    install="npm i -D eslint",
    linter=Linter((*FLAT, *_LEGACY, "package.json"), _is_config, _is_root),
    independent=True,
    restart_triggers=NODE_INSTALLS,
    adapt=_adapt,
    sample={
        "planted.js": "debugger;\n",
        "package.json": '{"type": "module"}\n',
        "eslint.config.js": 'export default [{ rules: { "no-debugger": "error" } }];\n',
    },
)
