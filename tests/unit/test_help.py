"""Each command is found by its name, and explains itself."""

import pytest
from typer.main import get_command

from lsptape.recorder.cli.app import COMMANDS, app_for
from lsptape.recorder.cli.positions import split_position


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_has_help_for_all_that_it_takes(name):
    command = get_command(app_for([name])).commands[name]
    assert command.help
    assert [each.name for each in command.params if not (each.help or each.hidden)] == []


@pytest.mark.parametrize("command", [(), ("hook",), ("check",)])
def test_h_is_short_for_help(ws, command):
    assert " ".join(["Usage: lsptape", *command]) in ws.run(*command, "-h").stdout


@pytest.mark.parametrize(
    "text, parts",
    [
        ("a.py", ("a.py", None, None)),
        ("a.py:3", ("a.py", 3, None)),
        ("a.py:3:14:", ("a.py", 3, 14)),
        ("a:b.py", ("a:b.py", None, None)),
        ("notes:1", ("notes:1", None, None)),
    ],
)
def test_a_position_can_be_pasted(text, parts, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes:1").touch()
    assert split_position(text) == parts


def test_a_query_takes_a_row_of_an_answer_as_its_position(ws):
    ws.install("ty")
    ws.write("calc.py", "def add(a: int) -> int:\n    return a\n")
    row = ws.run("query", "findReferences", "--symbol", "add").stdout
    assert "def add(" in ws.run("query", "hover", row.split()[0]).stdout
