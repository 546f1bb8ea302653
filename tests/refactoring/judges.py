"""Each language's servers, and its compiler as the judge of a workspace."""

import subprocess
from typing import NamedTuple

from tests.languages.helpers import TYPESCRIPT_7
from tests.refactoring import projects
from tests.support.programs import require

TSC = TYPESCRIPT_7[1]


class Setup(NamedTuple):
    files: dict[str, str]
    programs: list[str]
    commands: list[list[str]]


_TSC = [[TSC, "-p", f"packages/{name}"] for name in ("core", "app")]
_TY = [["ty", "check"]]
SETUPS = {
    "typescript": Setup(projects.TYPESCRIPT, ["typescript-language-server"], _TSC),
    "typescript-7": Setup(projects.TYPESCRIPT, [TSC], _TSC),
    "pyright": Setup(projects.PYTHON, ["pyright-langserver"], _TY),
    "basedpyright": Setup(projects.PYTHON, ["basedpyright-langserver"], _TY),
    "ty": Setup(projects.PYTHON, [], _TY),
    "go": Setup(projects.GO, ["gopls", "go"], [["go", "vet", "./..."]]),
    "rust": Setup(
        projects.RUST, ["rust-analyzer", "cargo", "rustc"], [["cargo", "check", "--offline"]]
    ),
}


def set_up(ws, name):
    ws.install(*SETUPS[name].programs)
    ws.seed(SETUPS[name].files)


def require_sound(ws, name):
    env = ws.env | {"CARGO_TARGET_DIR": str(ws.folder / "target")}
    for program, *arguments in SETUPS[name].commands:
        command = [require(program), *arguments]
        done = subprocess.run(command, cwd=ws.root, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def contents(ws):
    """The bytes of each file outside `.git`."""
    files = (path for path in ws.root.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path.relative_to(ws.root).as_posix(): path.read_bytes() for path in files}
