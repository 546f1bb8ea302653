"""One cause is told once, a flood is summed up, and a rule holds all back until the stop."""

import pytest

from lsptape.replay.render.block import STOP_HEADER
from lsptape.replay.render.places import Place, by_file
from tests.support.blocks import unfolded
from tests.support.workspace import wait_until


def files_in(text):
    return {line[3:] for line in unfolded(text).splitlines() if line.startswith("## ")}


def turns_after_a_sweep(ws):
    """All that is still to be told, turn by turn."""
    assert "Covered: " in ws.query("diagnostics", confirm=False)
    return list(iter(ws.turn, ""))


@pytest.fixture
def scripted(ws):
    ws.script()
    ws.seed({"a.txt": "fine\n"})
    ws.check("a.txt")
    return ws


@pytest.mark.parametrize("folder", ["shop", "packages/storefront/src/features/checkout"])
def test_thirty_files_that_lack_one_argument_take_one_short_row(ws, folder):
    users = [f"{folder}/user_{number:02}.py" for number in range(30)]
    ws.seed(dict.fromkeys(users, "from price import price\n\nprice(1)\nprice(2)\n"))
    ws.seed({"price.py": "def price(n): ...\n"})
    ws.check("price.py")
    assert ws.edit("price.py", "def price(n, tax): ...\n") == ""
    [told] = turns_after_a_sweep(ws)
    assert told.count("Error") == 1 and len(told) < 1500
    assert "\nError [ty] missing-argument: No argument provided for required parameter" in told
    assert files_in(told) == files_in(ws.query("diagnostics")) - {"price.py"} == set(users)


def test_the_edited_package_comes_first_and_tests_last(scripted):
    order = ["core/src/b.txt", "core/c.txt", "app/d.txt", "core/tests/e.txt", "app/f.test.txt"]
    scripted.seed(dict.fromkeys(order, "NEEDS salt\n") | {"core/src/salt.txt": "HAS salt\n"})
    scripted.check("core/src/salt.txt")
    scripted.edit("core/src/salt.txt", "fine\n")
    [told] = turns_after_a_sweep(scripted)
    places = ", ".join(f"{path}:1:1" for path in order)
    assert told.endswith(f"\nError [scripted]: nothing has salt at {places}")
    scripted.keep("scripted-one-cause")


@pytest.mark.parametrize(
    "path", ["test_a.py", "a_test.go", "b/a.spec.ts", "b/__tests__/a.ts", "Tests/a.cs", "tests.py"]
)
def test_what_counts_as_a_test(path):
    others = ["x/contest.py", "x/latest/a.py", "x/special.ts", "x/testing.py"]
    files = by_file((Place(each, 1, 1) for each in [path, *others]), [path])
    assert files[-1] == [Place(path, 1, 1)]


@pytest.mark.parametrize(("files", "each", "turns"), [(40, 1, 1), (60, 20, 1), (300, 3, 5)])
def test_a_flood_names_each_file_and_ends(scripted, files, each, turns):
    names = {f"src/p{n % 3}/file{n}.txt": [f"w{n}x{m}" for m in range(each)] for n in range(files)}
    scripted.seed({p: "".join(f"NEEDS {word}\n" for word in words) for p, words in names.items()})
    scripted.seed({"b.txt": "".join(f"HAS {w}\n" for words in names.values() for w in words)})
    scripted.check("b.txt")
    scripted.edit("b.txt", "fine\n")
    told = turns_after_a_sweep(scripted)
    assert len(told) <= turns and max(map(len, told)) <= 3000
    assert files_in("\n".join(told)) == files_in(scripted.query("diagnostics")) == names.keys()


def test_what_was_summed_up_comes_with_its_files_next_edit(scripted):
    flood = [f"ERROR number {number}\n" for number in range(45)]
    assert "\nMore errors at a.txt:11:1, " in scripted.edit("a.txt", "".join(flood))
    assert turns_after_a_sweep(scripted) == []
    assert "number 44" in scripted.edit("a.txt", "".join(flood[40:]))
    scripted.keep("scripted-flood")


def test_a_long_message_keeps_its_end(scripted):
    told = scripted.edit("a.txt", f"ERROR Type {'x' * 400} lacks the property tax\n")
    message = told.rpartition("]: ")[2]
    assert len(message) == 300
    assert message.startswith("Type xx") and message.endswith("xx lacks the property tax")


def test_errors_are_held_until_the_stop_and_the_rest_until_the_next_prompt(ws):
    ws.configure("rules.json", {"hold_until_stop": True})
    ws.script()
    ws.seed({"a.txt": "fine\n"})
    ws.check("a.txt")
    assert ws.edit("a.txt", "ERROR passing\n") == ""
    assert ws.edit("a.txt", "ERROR lasting\nWARNING slight\n") == ws.turn() == ""
    assert ws.verdicts("a.txt")[-1] == "held"
    assert ws.turn(stopping=True) == f"{STOP_HEADER}\n## a.txt\n  Error (1:1) [scripted]: lasting"
    assert wait_until(ws.turn).endswith("\n## a.txt\n  Warning (2:1) [scripted]: slight")
    ws.keep("scripted-held")


def test_a_replay_can_try_holding(scripted):
    assert "passing" in scripted.edit("a.txt", "ERROR passing\n")
    assert "lasting" in scripted.edit("a.txt", "ERROR lasting\n")
    assert "lasting" in scripted.turn(stopping=True)
    scripted.run("export", "tape.jsonl")
    told = scripted.run("replay", "tape.jsonl", "--print", "--rule", "hold_until_stop=on").stdout
    heard = [line for line in told.splitlines() if line.startswith("  |   Error")]
    assert heard == ["  |   Error (1:1) [scripted]: lasting"]
