"""The `lsp` tool's own rules: arguments, caps, filters and fixes."""

import re

import pytest

from lsptape.replay.protocol.cited_lines import cited_lines
from lsptape.replay.render.hover import render_hover
from lsptape.replay.render.navigation import INDEXING_NOTE
from tests.languages.helpers import answer_with, odd_entry, places, sent, span
from tests.support.programs import REPOSITORY


@pytest.fixture
def odd(ws):
    ws.configure("lsp.json", {"odd": odd_entry()})
    ws.seed({"a.txt": "alpha beta\n" * 3})
    return ws


def place(ws, path, line=0):
    return {"uri": (ws.root / path).as_uri(), "range": span(line)}


def test_the_examples_of_the_manual(ws):
    ws.install("typescript-language-server")
    ws.write("calc.ts", (REPOSITORY / "tests/fixtures/calc.ts").read_text())

    manual = (REPOSITORY / "docs/tool.md").read_text()
    examples = re.findall(r"^\$ lsptape (query .*)\n((?:[^$`].*\n)*)", manual, re.MULTILINE)
    assert len(examples) == 3
    for command, output in examples:
        assert ws.run(*command.split()).stdout == output

    assert ws.query("workspaceSymbol", query="total") == "total (Function) — calc.ts:5:1"
    assert places(ws.query("definition", "calc.ts", 6, symbol="add")) == ["calc.ts:1:17"]
    assert "Function total (5:17)" in ws.query("symbols", "calc.ts")
    assert ws.query("prepareCallHierarchy", "calc.ts", 1, 17) == "Function add (calc.ts:1:17)"
    assert ws.query("codeAction", "calc.ts", 1, 1) == "No quick fixes found."
    assert "Error (9:7)" in ws.query("diagnostics")
    assert ws.turn() == ""  # What `diagnostics` shows is delivered.

    ws.write("calc.ts", "\n\n" + ws.read("calc.ts"))  # Nobody reports this change.
    assert places(ws.query("definition", "calc.ts", 8, symbol="add")) == ["calc.ts:3:17"]


def test_a_bad_question_gets_its_cause_and_starts_no_server(odd):
    odd.write("big.txt", b"x" * (10 * 1024 * 1024 + 1))
    odd.write("a.go", "package a\n")
    refusals = {
        ("hover",): "hover needs a file.",
        ("hover", "a.txt", 1): "hover needs a line and a character, or a symbol.",
        ("workspaceSymbol",): "workspaceSymbol needs a query.",
        ("hover", "gone.txt", 1, 1): "gone.txt does not exist.",
        ("hover", ".git", 1, 1): ".git is not a file.",
        ("hover", "a.txt", 4, 1): "Line 4 is out of range: a.txt has 3 lines.",
        ("hover", "a.txt", 0, 1): "Line 0 is out of range: a.txt has 3 lines.",
        ("hover", "a.txt", 1, 12): "Character 12 is out of range",
        ("hover", "big.txt", 1, 1): "big.txt is over the limit of 10 MiB",
        ("hover", "a.go", 1, 1): "No language server for .go files: gopls is not on PATH. Install "
        "it (go install golang.org/x/tools/gopls@latest), then run `lsptape reload`.",
    }
    for question, refusal in refusals.items():
        assert refusal in odd.query(*question)
    assert odd.query("hover", "a.txt", 1, symbol="alp") == "`alp` is not on line 1 of a.txt."
    assert "LSPTAPE_DISABLE" in odd.query("hover", "a.txt", 1, 1, disabled=True)
    assert odd.events("server_started") == []

    refused = odd.run("query", "goToImplementation", "a.txt", 1, 1)
    assert refused.returncode == 1
    assert refused.stderr == "The odd server does not offer goToImplementation.\n"
    assert sent(odd, "textDocument/implementation") == []
    assert odd.run("query", "hover", "a.txt", 1, 1).returncode == 0  # None found is an answer.


def test_lists_are_capped_and_drop_what_git_ignores(odd):
    odd.seed({".gitignore": "dist/\n", "later.txt": "alpha\n"})
    odd.write("dist/a.txt", "alpha\n")
    built, many = place(odd, "dist/a.txt"), [place(odd, "a.txt", line) for line in range(60)]
    symbols = [{"name": f"s{n}", "kind": 12, "location": each} for n, each in enumerate(many)]
    items = [{"name": f"s{n}", "kind": 12, **each} for n, each in enumerate(many)]
    answer_with(
        odd,
        {
            "textDocument/references": [built, *many],
            "textDocument/definition": [built],
            "textDocument/documentSymbol": symbols,
            "textDocument/prepareCallHierarchy": items,
            "workspace/symbol": [{"name": "built", "kind": 12, "location": built}, *symbols],
        },
    )

    references = odd.query("findReferences", "a.txt", 1, 1).splitlines()
    assert references[49:] == [
        "a.txt:50:1",
        "(50 of 60 shown)",
        "(10 more in a.txt; continue with offset 50)",
        "(1 in git-ignored files omitted)",
    ]
    assert odd.query("goToDefinition", "a.txt", 1, 1) == "dist/a.txt:1:1: alpha"
    found = odd.query("workspaceSymbol", "a.txt", query="s").splitlines()
    assert (found[0], found[-2]) == ("built (Function) — dist/a.txt:1:1", "(50 of 61 shown)")
    assert len(odd.query("documentSymbol", "a.txt").splitlines()) == 60
    assert len(odd.query("prepareCallHierarchy", "a.txt", 1, 1).splitlines()) == 60

    answer_with(odd, {"textDocument/references": [built, place(odd, "later.txt")]})
    odd.write(".gitignore", "dist/\nlater.txt\n")
    assert odd.query("findReferences", "a.txt", 1, 1) == "(2 in git-ignored files omitted)"
    (odd.bin / "git").unlink()
    assert places(odd.query("findReferences", "a.txt", 1, 1)) == ["dist/a.txt:1:1", "later.txt:1:1"]
    odd.keep("tool-scripted-caps")


def test_references_show_their_lines_and_only_those_go_on_tape(odd):
    uses = "".join(f"\talpha({n})\n" for n in range(70))
    odd.seed({"b.txt": f"import {{\n  alpha,\n}} from 'a';\nprivate words\n{uses}"})
    odd.seed({"c.txt": f"{'x' * 500} alpha \x1b[31m{'y' * 500}\n", "secrets.txt": "alpha = 1\n"})
    wide = place(odd, "c.txt") | {"range": span(0, 501)}
    found = [*(place(odd, "b.txt", n) for n in (1, *range(4, 74))), wide, place(odd, "secrets.txt")]
    answer_with(odd, {"textDocument/references": found})

    first = odd.query("findReferences", "a.txt", 1, 1).splitlines()
    assert first[0] == "b.txt:5:1: alpha(0)"
    assert first[50:] == [
        "(50 of 73 shown)",
        "(21 more in b.txt, 1 more in c.txt, 1 more in secrets.txt; continue with offset 50)",
    ]
    tape = odd.keep("tool-scripted-lines").path.read_text()
    assert "alpha(49)" in tape and "alpha(50)" not in tape and "private words" not in tape

    rest = odd.run("query", "findReferences", "a.txt", 1, 1, "--offset", 50).stdout.splitlines()
    assert rest[0] == "b.txt:55:1: alpha(50)"
    assert rest[20] == f"c.txt:1:502: …{'x' * 98} alpha {'y' * 93}…"
    assert rest[21:] == ["secrets.txt:1:1", "b.txt:2:1: alpha,", "(51–73 of 73 shown)"]
    assert "it has 73 rows" in odd.query("findReferences", "a.txt", 1, 1, offset=73)


def test_a_symbol_needs_no_file_and_leaves_no_whole_text_on_tape(ws):
    cart = "class Cart:\n    def total(self):\n        due = 1\n        return due\n\n\ndue = 2\n"
    ws.seed(
        {"cart.py": cart, "till.py": "from cart import due\n\n\ndef total():\n    return due\n"}
    )

    assert ws.query("findReferences", symbol="due").splitlines() == [
        "cart.py:7:1: due = 2",
        "till.py:5:12: return due",
        "till.py:1:18: from cart import due",
    ]
    assert ws.query("hover", symbol="total").splitlines()[1:] == [
        "  Method total in Cart (cart.py:2:9)",
        "  Function total (till.py:4:5)",
    ]
    assert ws.query("definition", symbol="till.total") == "till.py:4:5: def total():"
    assert ws.query("hover", symbol="nowhere").startswith("No file defines `nowhere`")
    assert "due = 1" not in ws.keep("tool-symbol-alone").path.read_text()


def test_a_symbol_stands_in_for_a_position_only_where_it_is_clear(odd):
    odd.write("a.txt", "class Cart: total\nclass Bill: total\nfunc (t *Tax) rate, vat\n")

    def defined(name, line, *children):
        return {"name": name, "kind": 5, "range": span(line), "children": children}

    outline = [defined(name, n, defined("total", n)) for n, name in enumerate(["Cart", "Bill"])]
    answer_with(odd, {"textDocument/documentSymbol": [*outline, defined("(*Tax).rate", 2)]})

    for symbol in ("Bill.total", "rate", "Tax.rate"):
        odd.query("hover", "a.txt", symbol=symbol)
    asked = [tuple(each["params"]["position"].values()) for each in sent(odd, "textDocument/hover")]
    assert asked == [(1, 12), (2, 14), (2, 14)]
    assert odd.query("hover", "a.txt", symbol="total") == (
        "a.txt defines `total` 2 times; give the line too, or the container as in "
        "`Container.name`:\n  Class total in Cart (a.txt:1:13)\n  Class total in Bill (a.txt:2:13)"
    )
    assert "it appears on line 3" in odd.query("hover", "a.txt", symbol="vat")


def test_fixes_are_resolved_ranked_and_never_applied(odd):
    def edit(text, length=1):
        edits = [{"range": span(0, 0, length), "newText": text}]
        return {"changes": {(odd.root / "a.txt").as_uri(): edits}}

    hint = {"range": span(0), "severity": 4, "message": "hint", "data": {"fix": 7}}
    lazy = {"title": "Lazy", "kind": "quickfix", "isPreferred": True, "data": 1}
    others = [{"title": f"Other\n## {n}", "edit": edit("x" * 300, 0)} for n in range(12)]
    answer_with(
        odd,
        {
            "textDocument/diagnostic": {"kind": "full", "items": [hint]},
            "textDocument/codeAction": [*others, lazy, {"title": "Sort", "kind": "source.sort"}],
            "codeAction/resolve": lazy | {"edit": edit("A")},
        },
    )

    lines = odd.query("codeAction", "a.txt").splitlines()
    assert lines[:8] == [
        "## Preferred fixes",
        '  - "Lazy" [quickfix]',
        '      replace a.txt:1:1–1:2 with "A"',
        "        - alpha beta",
        "        + Alpha beta",
        "## Other fixes",
        '  - "Other ## 0"',
        f'      insert a.txt:1:1 "{"x" * 199}…"',
    ]
    assert lines[46:] == ["(10 of 12 other fixes shown)"]
    assert sent(odd, "textDocument/codeAction")[0]["params"]["context"]["diagnostics"] == [hint]
    assert odd.read("a.txt") == "alpha beta\n" * 3

    answer_with(odd, {"textDocument/definition": [{"uri": 5}]})
    assert "The server's answer is unreadable" in odd.query("goToDefinition", "a.txt", 1, 1)


def test_an_answer_from_a_server_that_is_indexing_says_so(odd):
    odd.configure("lsp.json", {"odd": odd_entry("indexing")})
    assert odd.query("findReferences", "a.txt", 1, 1) == f"No references found.\n{INDEXING_NOTE}"


def test_a_server_that_was_busy_for_a_moment_is_asked_again(odd):
    odd.configure("lsp.json", {"odd": odd_entry("busy")})
    answer_with(odd, {"textDocument/references": [place(odd, "a.txt")]})
    assert odd.query("findReferences", "a.txt", 1, 1) == "a.txt:1:1: alpha beta"


@pytest.mark.parametrize(
    ("contents", "shown"),
    [
        (
            {"kind": "markdown", "value": "```c\nint a = '\\'';\n```\n---\na\\_b"},
            "int a = '\\'';\na_b",
        ),
        ({"kind": "markdown", "value": "![i](data:x)&lt;b&gt;&nbsp;`\\.`"}, "<b> `\\.`"),
        ({"kind": "plaintext", "value": "a\\_b &lt;"}, "a\\_b &lt;"),
        ([{"language": "c", "value": "int a"}, "Docs"], "int a\n\nDocs"),
        (" [DIAGNOSTICS] &#27;[31mx\n## a.ts", "> [DIAGNOSTICS] [31mx\n> ## a.ts"),
    ],
)
def test_hover_text_is_plain(contents, shown):
    assert render_hover({"contents": contents}) == shown


def test_each_cited_line_is_tied_to_its_own_file():
    call = {"from": {"uri": "file:///a", "range": span(0)}, "fromRanges": [span(4)]}
    link = {"targetUri": "file:///b", "targetRange": span(1), "data": {"range": span(9)}}
    fix = {"edit": {"changes": {"file:///c": [{"range": span(2)}]}}, "range": {"start": None}}
    assert cited_lines([call, link, fix, {"children": [{"range": span(3)}]}], "file:///here") == {
        "file:///a": {1, 5},
        "file:///b": {2},
        "file:///c": {3},
        "file:///here": {4},
    }
