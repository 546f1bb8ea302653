"""SvelteKit's route types, as `svelte-kit sync` would write them now.

Those in the project hold copies of the `load` functions, which an edit outdates. So SvelteKit
writes them anew outside it, and preload.cjs has the server read these in their place.
"""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

from ...lsp.diagnostics import CHECK_SECONDS

TYPES = ".svelte-kit/types"
_PROGRAM = "node_modules/@sveltejs/kit/svelte-kit.js"


def generate(project: Path, env: Mapping[str, str], scratch: str) -> dict[Path, str]:
    """The text for each place in the project. Raises `OSError` or `SubprocessError`."""
    programs = (folder / _PROGRAM for folder in (project, *project.parents))
    if not (program := next(filter(Path.exists, programs), None)):
        raise OSError("@sveltejs/kit is not installed")
    shutil.rmtree(scratch, ignore_errors=True)
    subprocess.run(
        ("node", program, "sync"),
        cwd=project,
        env={**env, "LSPTAPE_SVELTE_SCRATCH": scratch, "NO_COLOR": "1"},
        input=b"",
        capture_output=True,
        timeout=CHECK_SECONDS,
        check=True,
    )
    written = Path(f"{scratch}{project}", TYPES)
    return {
        place: _moved(file, place, scratch)
        for file in written.rglob("*.[jt]s")
        if file.is_file() and (place := project / TYPES / file.relative_to(written))
    }


def _moved(file: Path, place: Path, scratch: str) -> str:
    """A file's text, with its imports of the project's sources leading there from `place`."""

    def lead(found: re.Match[str]) -> str:
        target = os.path.normpath(file.parent / found[0])
        return found[0] if target.startswith(scratch) else os.path.relpath(target, place.parent)

    text = file.read_bytes().decode()
    is_copy = file.name.startswith("proxy")
    return text if is_copy else re.sub(r"(?<=import\(')\.\./.*?(?='\))", lead, text)
