"""What the protocol lets a server do, and where real ones depart from it."""

import psutil
import pytest

from tests.languages.helpers import TYPESCRIPT_7, places, servers, told
from tests.support.workspace import wait_until

BOTH = "ERROR wrong\nWARNING doubtful\n!unregister\n"


def test_each_provider_is_asked_about_the_files_that_it_selects(ws):
    ws.script("pull providers", pullOnly=True)
    ws.seed({"a.txt": BOTH, "b.w.txt": BOTH})
    assert ws.check("a.txt") == "## a.txt\n  Error (1:1) [scripted]: wrong"
    assert ws.check("b.w.txt").endswith("wrong\n  Warning (2:1) [scripted]: doubtful")

    ws.query("hover", "b.w.txt", 3, 1)
    assert ws.check("b.w.txt") == "## b.w.txt\n  Warning (2:1) [scripted]: doubtful"


def test_a_file_that_no_provider_selects_is_judged_by_its_push(ws):
    ws.script("pull selector", pullOnly=True)
    ws.seed({"a.pulled.txt": "", "b.txt": "", "closed.txt": ""})
    ws.check("a.pulled.txt")
    assert "one" in told(ws, "a.pulled.txt", "ERROR one\n", "one")
    assert "two" in told(ws, "b.txt", "ERROR two\n", "two")
    assert {e.path: e.proof for e in ws.events("checked")} == {
        "a.pulled.txt": "pull",
        "b.txt": "sole_change",
    }
    assert "closed.txt: scripted reports on it only while it is open" in ws.query("diagnostics")


def test_what_is_pushed_on_saving_joins_what_is_pulled(ws):
    ws.script("pull saves")
    ws.write("a.txt", BOTH)
    assert ws.check("a.txt").endswith("wrong\n  Warning (2:1) [scripted]: doubtful")

    assert "anew" in told(ws, "a.txt", "ERROR anew\nWARNING doubtful\n", "anew")
    assert "anew" in ws.query("diagnostics")
    assert "anew" in ws.turn(stopping=True)
    ws.write("a.txt", "mended\n")
    assert ws.check("a.txt") == "a.txt: clean"


def test_a_push_that_comes_after_a_clean_pull_is_delivered(ws):
    ws.script("pull saves held")
    ws.write("a.txt", "fine\n")
    assert ws.check("a.txt") == "a.txt: clean"
    assert "late" not in ws.edit("a.txt", "ERROR late\n") + ws.query("diagnostics")

    ws.query("hover", "a.txt", 1, 1)
    wait_until(lambda: "Error (1:1) [scripted]: late" in ws.turn())


@pytest.mark.parametrize("programs", [["typescript-language-server"], TYPESCRIPT_7], ids=["5", "7"])
def test_a_line_separator_ends_no_line(ws, programs):
    ws.install(*programs)
    start = 'export const odd = "\u2028😀\u2029"; export const rate = 1;\n'
    price = start + "export function price() { return rate; }\nexport const n: number = price();\n"
    till = '/* \u2028 */ import { price } from "./price";\nprice();\n'
    ws.seed({"tsconfig.json": "{}", "price.ts": price, "till.ts": till})
    assert ws.check("price.ts") == "price.ts: clean"

    assert places(ws.query("goToDefinition", "price.ts", 2, symbol="rate")) == ["price.ts:1:40"]
    assert "rate: 1" in ws.query("hover", "price.ts", 1, 40)
    references = places(ws.query("findReferences", "price.ts", symbol="price"))
    assert references == ["price.ts:2:17", "price.ts:3:26", "till.ts:1:18", "till.ts:2:1"]
    ws.write("price.ts", price.replace("price();", "prise();"))
    assert [row[:14] for row in ws.check("price.ts").splitlines()[1:]] == ["  Error (3:26)"]
    ws.write("price.ts", start)
    assert ws.check("price.ts") == "price.ts: clean"


def test_a_lost_tsserver_is_restarted_also_under_vue(ws):
    ws.install("typescript-language-server", "vue-language-server")
    ws.seed(
        {"tsconfig.json": "{}", "a.vue": '<script setup lang="ts">\nlet n: 1 = 2;\n</script>\n'}
    )
    assert "2322" in ws.check("a.vue")

    for engine in psutil.Process(servers(ws)["typescript", "."]["pid"]).children():
        engine.kill()
    wait_until(
        lambda: "[tsserver] Exited" in (servers(ws)["typescript", "."]["last_failure"] or "")
    )
    ws.write("a.vue", ws.read("a.vue") + "<template><p v-if></p></template>\n")
    found = ws.check("a.vue")
    assert "2322" in found
    assert "v-if" in found
    assert "let n: 1" in ws.query("hover", "a.vue", 2, 5)


def test_a_page_with_a_script_is_checked(ws):
    ws.install("vscode-html-language-server")
    ws.write("a.html", "<p>{{ vue }}</p>\n<script>\nconst = ;\n</script>\n")
    assert "Error (3:" in ws.check("a.html")


def test_a_server_that_logs_a_failed_check_is_not_taken_at_its_word(ws):
    ws.install("vscode-html-language-server")
    entry = {"command": "vscode-html-language-server", "args": ["--stdio"]}
    ws.configure("lsp.json", {"html": entry | {"extensionToLanguage": {".html": "html"}}})
    ws.write("a.html", "<script>\nconst = ;\n</script>\n")
    assert "unknown" in (answer := ws.check("a.html"))
    assert "Error while validating" in answer


def test_a_text_that_was_held_for_a_push_is_sent_before_the_first_pull(ws):
    ws.script("pull providers tardy", pullOnly=True)
    ws.seed({"a.txt": "fine\n", "register.txt": ""})
    ws.ask("announce", "a.txt")
    wait_until(lambda: any(each.method == "textDocument/didOpen" for each in ws.events("sent")))
    ws.edit("a.txt", "ERROR new\n", autodiag=False)
    assert "## a.txt\n  Error (1:1)" in ws.check("a.txt", "register.txt")
