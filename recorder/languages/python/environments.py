"""Which Python environment a project's imports resolve in, for one session."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from ....replay.model.paths import upwards
from ...lsp.spec import Surroundings
from ...workspace.clone import is_installed_by_user
from ...workspace.sources import read_if_possible

PROBE_SECONDS = 10
USUAL_NAMES = (".venv", "venv")
PACKAGES = "lib/*/*-packages"
_PROBE = (
    "import site, sys; print('\\n'.join("
    "[sys.executable, sys.prefix, site.getusersitepackages()] + site.getsitepackages()))"
)


class Environment(NamedTuple):
    """`interpreter` is None if its programs may not be run. `packages` need not all exist."""

    prefix: Path
    interpreter: str | None
    packages: list[str]

    @property
    def is_virtual(self) -> bool:
        return os.path.exists(self.prefix / "pyvenv.cfg")


def candidates(around: Surroundings, named: Path | None) -> list[Path]:
    """The places where the environment may be, best first. The checker's settings `named` one."""
    env, project = around.env, Path(around.workspace, around.folder)
    folders = [Path(around.workspace, each) for each in upwards(around.folder)]
    usual = [folder / name for folder in folders for name in USUAL_NAMES]
    own = next(filter(_is_environment, usual), None)
    active, conda = (
        [project / env[name]] if env.get(name) else [] for name in ("VIRTUAL_ENV", "CONDA_PREFIX")
    )
    if active and own and _is_another_projects(active[0], own):
        active = []
    uv = [each / name for each in folders if (name := env.get("UV_PROJECT_ENVIRONMENT"))]
    # Conda activates its base environment in every shell.
    rest = usual + conda if env.get("CONDA_DEFAULT_ENV") == "base" else conda + usual
    return ([_prefix_of(named)] if named else []) + active + uv + rest


def environment(around: Surroundings, places: list[Path]) -> Environment | None:
    """The first of the places that holds one, or else that of the interpreter on PATH."""
    if (prefix := next(filter(_is_environment, places), None)) is None:
        return _on_path(around)
    real = os.path.realpath(prefix)
    may_run = not around.is_untrusted(real) or is_installed_by_user(real)
    return Environment(prefix, f"{real}/bin/python" if may_run else None, _packages(prefix))


def _prefix_of(path: Path) -> Path:
    """The folder of an environment, given that or its interpreter."""
    return path.parents[1] if path.parent.name == "bin" else path


def _is_environment(prefix: Path) -> bool:
    return any(os.path.exists(prefix / each) for each in ("pyvenv.cfg", "bin/python"))


def _is_another_projects(active: Path, own: Path) -> bool:
    """One shell works on many projects, and its `activate` for one does not speak for the rest."""
    holder = active.parent
    is_project = any(os.path.exists(holder / each) for each in ("pyproject.toml", "setup.py"))
    return is_project and os.path.realpath(holder) != os.path.realpath(own.parent)


def _packages(prefix: Path) -> list[str]:
    """Its own folders of packages, and its base's if it includes those."""
    settings = read_if_possible(str(prefix), "pyvenv.cfg") or ""
    shares = re.search(r"include-system-site-packages *= *true", settings, re.IGNORECASE)
    home = shares and re.search(r"^home *= *(.*)/bin\s*$", settings, re.MULTILINE)
    prefixes = [prefix, Path(home[1])] if home else [prefix]
    return [str(found) for each in prefixes for found in sorted(each.glob(PACKAGES))]


def _on_path(around: Surroundings) -> Environment | None:
    """Asks the interpreter, since a version manager's shim tells nothing by its path."""
    search = around.env.get("PATH", "")
    if not (program := shutil.which("python3", path=search) or shutil.which("python", path=search)):
        return None
    try:
        output = subprocess.check_output(
            [program, "-I", "-c", _PROBE],
            cwd=Path(around.workspace, around.folder),
            env=around.env,
            stderr=subprocess.DEVNULL,
            timeout=PROBE_SECONDS,
        )
        interpreter, prefix, *packages = os.fsdecode(output).splitlines()
    except (OSError, subprocess.SubprocessError, ValueError):
        return None
    return Environment(Path(prefix), interpreter, packages)
