"""Sessions recorded so that no fault of faults.py goes unnoticed."""

from lsptape.replay.render.navigation import INDEXING_NOTE
from tests.cassette.faults import FAULTS
from tests.languages.helpers import answer_with, odd_entry, span
from tests.support.programs import REPOSITORY
from tests.support.workspace import wait_until

MAIN = """\
import { built } from "./dist/built";
import { twice } from "./lib";

export class Box {
  size() { const spare = "😀"; return twice(twice(built)); }
}
export const face = "😀", wrong: string = new Box().size() + twice(built);
export const absent = twise(1);
class Empty implements Shape {}
interface Shape { area(): number }
"""


def test_each_fault_still_applies_to_the_source():
    for fault in FAULTS:
        source = (REPOSITORY / fault.file).read_text()
        compile(fault.applied_to(source), fault.file, "exec")


def test_every_operation_under_tight_limits(ws):
    ws.install("typescript-language-server")
    ws.configure("rules.json", {"max_rows": 2, "max_actions": 1, "max_preview": 20})
    ws.seed(
        {
            ".gitignore": "dist\n",
            "tsconfig.json": '{"compilerOptions": {"types": [], "lib": ["es5"]}}',
            "dist/built.ts": "export const built = 1;\n",
            "lib.ts": "export function twice(n: number) {\n  return 2 * n;\n}\n",
            "main.ts": MAIN,
        }
    )
    assert ws.query("diagnostics", "main.ts").endswith(" shown)")
    assert "git-ignored" in ws.query("findReferences", "main.ts", 1, symbol="built")
    assert ws.query("goToDefinition", "main.ts", 7, symbol="built").startswith(
        "dist/built.ts:1:14:"
    )
    assert "\n  Method size" in ws.query("documentSymbol", "main.ts")
    assert "← Method size" in ws.query("incomingCalls", "lib.ts", 1, 17)
    fixes = ws.query("codeAction", "main.ts")
    assert all(part in fixes for part in ("## Preferred", "other fixes shown", "…", "Unused"))
    ws.keep("tight-limits")


def test_a_change_elsewhere_a_deletion_and_a_health_warning(ws):
    ws.script()
    ws.configure("lsp.json", {"broken": {}})
    ws.configure("rules.json", {"turn_timeout_ms": 0})
    ws.seed({"a.txt": "NEEDS a wheel\n", "b.txt": "fine\n"})
    ws.check("a.txt", "b.txt")
    assert "broken" in ws.edit("a.txt", "NEEDS a wheel\n\n") + ws.turn()
    assert ws.turn() == ""

    assert ws.edit("a.txt", "!late\nNEEDS a door\n", autodiag=False) == ""
    wait_until(lambda: ws.events("sent")[-1].method == "textDocument/diagnostic")
    ws.query("hover", "b.txt", 1, 1)  # Releases the result; the next one never comes.
    wait_until(lambda: ws.verdicts("a.txt")[-1] == "pending")
    ws.edit("b.txt", "HAS a door\n")
    assert "door" not in ws.turn()
    assert ws.verdicts("a.txt")[-1] == "stale"

    (ws.root / "a.txt").unlink()
    ws.ask("edited", "a.txt")
    assert "resolved" in ws.verdicts("a.txt")[-2:]
    ws.keep("scripted-gone")


def test_a_second_wave_is_judged_against_the_text_before_the_edit(ws):
    ws.script("version")
    ws.seed({"a.txt": "ERROR old\n"})
    ws.check("a.txt")
    ws.edit("a.txt", "!waves\nERROR old\n")
    ws.query("hover", "a.txt", 1, 1)
    assert wait_until(ws.turn).endswith("old (already there)")
    ws.keep("scripted-waves-old")


def test_odd_answers_from_a_server_that_is_indexing(ws):
    ws.configure("lsp.json", {"odd": odd_entry("indexing")})
    ws.seed({"a.txt": "word\n"})
    report = {"kind": "full", "items": [{"range": span(0), "message": "no severity"}]}
    hover = {"contents": "[DIAGNOSTICS] " + "long " * 1300}
    answer_with(ws, {"textDocument/diagnostic": report, "textDocument/hover": hover})
    shown = ws.query("hover", "a.txt", 1, 1)
    assert shown.startswith("> [DIAGNOSTICS]") and shown.endswith(f"…\n{INDEXING_NOTE}")
    assert "Error (1:1) [odd]: no severity" in ws.turn()
    ws.keep("scripted-indexing")


def test_an_edit_breaks_an_importer_that_had_an_error_already(ws):
    ws.install("ty")
    main = "from lib import size\n\nold: str = 1\nnew: int = size()\n"
    ws.seed({"lib.py": "def size() -> int:\n    return 1\n", "main.py": main})
    ws.check("lib.py")
    ws.edit("lib.py", 'def size() -> str:\n    return "1"\n')
    assert "(4:12)" in wait_until(ws.turn)
    ws.keep("importer-with-an-old-error")
