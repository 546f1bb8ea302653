"""As test_every_language.py, with a broken dependent too. `tests/heavy` runs most."""

from typing import NamedTuple

import pytest

from tests.languages import more_projects as more
from tests.languages.more_projects import Break
from tests.languages.projects import Project
from tests.languages.test_every_language import tell
from tests.support.programs import TOOLS


class Story(NamedTuple):
    project: Project
    programs: list[str]
    breaks: Break | None = None


STORIES = {
    "deno": Story(more.DENO, ["deno"], more.SQUARE_OF_TEXT),
    "svelte": Story(more.SVELTE, ["svelteserver"], more.SQUARE_OF_TEXT),
    "astro": Story(more.ASTRO, ["astro-ls"], more.SQUARE_OF_TEXT),
    "lua": Story(
        more.LUA, ["lua-language-server"], Break("maths.lua", ("(n)", "()"), "redundant-parameter")
    ),
    "protobuf": Story(more.PROTOBUF, ["buf"], Break("units.proto", ("Unit", "Size"), "Unit")),
    "markdown": Story(more.MARKDOWN, ["marksman"], Break("units.md", None, "'units.md'")),
    "toml-tombi": Story(more.TOML, ["tombi"]),
    "toml-taplo": Story(more.TOML, ["taplo"]),
    "dockerfile": Story(more.DOCKERFILE, ["docker-langserver"]),
    "cmake": Story(more.CMAKE, ["cmake", "cmake-language-server"]),
    "fortran": Story(more.FORTRAN, ["fortls"]),
    "just": Story(more.JUST, ["just-lsp"]),
}
# CI has Lua's server.
NAMES = [pytest.param(each, marks=() if "lua" in each else pytest.mark.heavy) for each in STORIES]


def set_up(ws, name):
    ws.install(*STORIES[name].programs)
    if name in ("svelte", "astro"):
        ws.write(".gitignore", "node_modules\n")
        (ws.root / "node_modules").mkdir()
        (ws.root / "node_modules" / name).symlink_to(TOOLS / "more-node/node_modules" / name)
    if name == "markdown":  # What activating its environment would set.
        prefix = TOOLS / "more-conda"
        ws.env |= {"CONDA_PREFIX": str(prefix), "DOTNET_ROOT": str(prefix / "lib/dotnet")}


def break_a_dependent(ws, story):
    (path, change, error), dependent = story.breaks, next(iter(story.project.files))
    text = ws.read(path)
    ws.ask("announce", path)
    if change:
        ws.write(path, text.replace(*change))
    else:
        (ws.root / path).unlink()
    ws.ask("edited", path)
    broken = ws.query("diagnostics")
    assert f"## {dependent}" in broken and error in broken and "already there" not in broken
    ws.edit(path, text)
    assert error not in ws.query("diagnostics")
    assert ws.query("diagnostics", dependent) == f"{dependent}: clean"
    return f"\n> diagnostics, after a change to {path}\n{broken}"


@pytest.mark.parametrize("name", NAMES)
def test_with_no_configuration(ws, snapshot, name):
    story = STORIES[name]
    set_up(ws, name)
    transcript = tell(ws, story.project)
    if story.breaks:
        transcript += break_a_dependent(ws, story)
    assert transcript.replace(str(TOOLS.resolve()), ".tools") == snapshot
    ws.keep(f"language-{name}")


@pytest.mark.parametrize("name", NAMES)
def test_doctor_finds_the_planted_error(ws, name):
    set_up(ws, name)
    assert ws.run("doctor", server := name.partition("-")[0]).stdout.split()[:2] == [server, "ok"]
