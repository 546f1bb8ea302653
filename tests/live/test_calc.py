"""The main job, on the real TypeScript server."""

import json

from tests.support.programs import REPOSITORY

CALC = (REPOSITORY / "tests/fixtures/calc.ts").read_text()
ROW = "  Error (9:7) [typescript] 2322: Type 'number' is not assignable to type 'string'."


def test_the_story_of_one_error(ws):
    ws.install("typescript-language-server")
    ws.seed({"calc.ts": CALC})

    references = ws.run("query", "findReferences", "calc.ts", 1, 17)
    assert references.stdout.splitlines() == [
        f"calc.ts:{line}:{character}: {CALC.splitlines()[line - 1].strip()}"
        for line, character in ((1, 17), (6, 30), (9, 21))
    ]
    assert ws.run("turn").stdout.splitlines()[1:] == ["## calc.ts", ROW, "(1 hint/info omitted)"]
    assert ws.run("turn").stdout == ""
    ws.write("calc.ts", CALC + "\n// still broken\n")
    assert f"{ROW} (already there)" in ws.run("edited", "calc.ts").stdout
    ws.write("calc.ts", CALC.replace("bad: string", "bad: number"))
    assert ws.run("edited", "calc.ts").stdout == ""
    ws.keep("calc")

    decisions = json.loads(ws.run("why", "calc.ts:9", "--json").stdout)
    story = [each for each in decisions if "not assignable" in each["message"]]
    assert [each["verdict"] for each in story] == [
        *("pending", "injected", "duplicate"),
        *("invalidated", "pending", "injected"),
        *("invalidated", "resolved"),
    ]
    kinds = {entry.seq: entry.event.kind for entry in ws.entries()}
    assert {"edit", "sent", "received", "checked", "confirmed"} == {
        kinds[number] for number in story[5]["events"]
    }


def test_dedup_survives_a_restart(ws):
    ws.install("typescript-language-server")
    ws.seed({"calc.ts": CALC})
    ws.query("hover", "calc.ts", 1, 17)
    assert ROW in ws.turn()

    assert ws.run("stop").stdout == "Stopped.\n"
    assert ws.query("hover", "calc.ts", 1, 17) == "function add(a: number, b: number): number"
    assert ROW in ws.check("calc.ts")
    assert ws.turn() == ""
    ws.keep("calc-restart")


def test_the_second_of_two_sessions_exports_alone(ws):
    ws.install("typescript-language-server")
    ws.write("first.ts", "export const privateToFirst = 1;\n")
    ws.seed({"calc.ts": CALC})
    ws.check("first.ts", session="first")
    ws.query("findReferences", "calc.ts", 1, 17, session="second")
    assert "first.ts" in ws.edit(
        "first.ts", "export const privateToFirst: [] = 1;", session="first"
    )
    assert ROW in ws.turn(session="second")
    ws.edit("first.ts", "export const privateToFirst = 2;\n", session="first")
    assert ROW in ws.edit("calc.ts", CALC + "\n", session="second")

    cassette = ws.keep("calc-shared-server", "second")
    assert "first" not in cassette.path.read_text().lower()
    assert ws.events("server_started", "second")[0].inherited
