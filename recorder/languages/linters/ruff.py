"""Ruff, through its own server."""

import os
from pathlib import Path

from ....replay.model.events import Json
from ...lsp.spec import Launch, Linter, ServerSpec, Surroundings
from ...workspace.manifests import read_toml
from ..python import PYTHON
from ..python.environments import USUAL_NAMES
from ..python.settings import table_in
from .common import LintChecker, configs_of, is_broken_with, resting_on

_CONFIGS = ".ruff.toml", "ruff.toml", "pyproject.toml"
# `[tool.ruff]`, `tool.ruff.KEY`, or `ruff` as a key of `[tool]`.
_TABLE = r"""(?m)^[ \t["']*tool[ "']*(\.|\].*\n([^[\n].*\n|\n)*)[ \t"']*ruff(?![\w-])"""
_IGNORE_FILES = ".gitignore", ".ignore"
_SHOW_FILES = "check", "--show-files", "--no-cache"
# The rules for spacing, quotes and commas, which a formatter mends.
_FORMATTING = (
    "E1[01]?", "E[23]??", "W191", "W29[123]", "W391", "D20[67]", "D300", "Q00[0-3]", "COM81[29]",
)  # fmt: skip


def _is_config(file: str) -> bool:
    if not file.endswith("pyproject.toml"):
        return True
    manifest = read_toml(file)
    return "ruff" in table_in(manifest, "tool") or is_broken_with(file, manifest, _TABLE)


def _settings(config: Path) -> Json:
    settings = read_toml(str(config))
    is_own = config.name != "pyproject.toml"
    return settings if is_own else table_in(table_in(settings, "tool"), "ruff")


def _bases(config: Path) -> list[Path]:
    base = _settings(config).get("extend")
    return [config.parent / os.path.expanduser(base)] if isinstance(base, str) else []


def _adapt(spec: ServerSpec, around: Surroundings) -> ServerSpec:
    return resting_on(spec, configs_of(spec, around, _bases))


RUFF = ServerSpec(
    "ruff",
    # Told that a file is Python, it lints even one that `include` leaves out, such as a script.
    dict.fromkeys(PYTHON.languages, "plaintext"),
    (
        Launch(
            ("ruff", "server"),
            checker=LintChecker,
            formatting=_FORMATTING,
            only_errors=True,
            halting=("Ruff invalid-syntax", "Ruff E999", "Ruff"),
        ),
    ),
    install="pip install ruff",
    linter=Linter(
        _CONFIGS, _is_config, ignore_files=_IGNORE_FILES, listing=("server", _SHOW_FILES)
    ),
    independent=True,
    restart_triggers=tuple(f"{name}/bin" for name in USUAL_NAMES),
    adapt=_adapt,
    sample={"planted.py": "import os\n", "ruff.toml": 'lint.select = ["F401"]\n'},
)
