"""A Go file is judged in a build that holds it, or is unknown with the cause."""

import re
from contextlib import suppress

from tests.live.test_project_shapes import run
from tests.live.test_sweeps import broken
from tests.support.workspace import wait_until

WRONG = '\n\nvar X int = "s"\n'
PRICE = "package price\n\nfunc Of() int { return 1 }\n"
USER = 'package till\n\nimport "example.invalid/shop/price"\n\nvar Due int = price.Of()\n'


def module(name, more=""):
    return f"module example.invalid/{name}\n\ngo 1.22\n{more}"


def start(ws, files):
    ws.install("gopls", "go")
    ws.configure("rules.json", {"check_timeout_ms": 90_000})
    ws.seed(files)
    ws.git("add", ".")
    ws.git("commit", "-m", "start")
    ws.turn()


def test_files_outside_the_usual_build(ws):
    unbuilt = {
        "price/slow.go": ("//go:build integration\n\npackage price" + WRONG, "`integration`"),
        "price/_draft.go": ("package price" + WRONG, "start with `_`"),
        "price/testdata/bad/bad.go": ("package bad" + WRONG, "`testdata`"),
        "e2e/a_test.go": ("//go:build e2e\r\n\r\npackage e2e\r\n\r\nvar A = B\r\n", "`e2e`"),
        "e2e/b_test.go": ("//go:build e2e\n\npackage e2e\n\nvar B = 1\n", "`e2e`"),
        "_old/till.go": (USER, "start with `_`"),
    }
    files = {
        "go.mod": module("shop"),
        "price/price.go": PRICE,
        "till/till_plan9.go": USER,
        "far/far_windows.go": 'package far\n\nimport "syscall"\n\nvar H syscall.Handle\n',
        "till/usual_test.go": "//go:build !e2e\n\n" + USER.replace("Due", "Paid"),
        "gen.go": "//go:build ignore\n\npackage main" + WRONG,
        "_examples/go.mod": module("examples"),
        "_examples/main.go": "package main" + WRONG,
        "odd/odd.go": "package odd\n\nfunc F(n int) int {\n\tn = n\n\treturn n\n}\n",
    }
    start(ws, files | {path: text for path, (text, _) in unbuilt.items()})

    ws.edit("price/price.go", PRICE.replace("int", "uint"))
    listing = ws.query("diagnostics")
    assert broken(listing) == {"till/till_plan9.go", "till/usual_test.go"}
    assert "Not covered: far/far_windows.go: this build leaves it out" in listing, listing
    for path, (_, cause) in unbuilt.items():
        assert any(path in row and cause in row for row in listing.splitlines()), listing
        verdict = ws.check(path)
        assert verdict.startswith(f"{path}: unknown: ") and cause in verdict
    assert ws.check("far/far_windows.go") == "far/far_windows.go: clean"
    assert "Error (5:13)" in ws.check("gen.go")
    assert "Error (3:13)" in ws.check("_examples/main.go")
    findings = ws.check("odd/odd.go")
    assert "self-assignment" in findings and "Error" not in findings


def test_embedded_files_are_followed(ws):
    source = 'package web\n\nimport "embed"\n\n//go:embed "a b.txt" all:dist\nvar Files embed.FS\n'
    files = {"web/web.go": source, "web/a b.txt": b"\0\1", "web/dist/js/app.x": ""}
    start(ws, files | {"go.mod": module("shop"), ".gitignore": "dist\n"})
    assert ws.check("web/web.go") == "web/web.go: clean"

    run(ws, "mv 'web/a b.txt' web/c.txt")
    assert "a b.txt: no matching files" in ws.query("diagnostics")
    run(ws, "mv web/c.txt 'web/a b.txt'")
    assert ws.check("web/web.go") == "web/web.go: clean"
    run(ws, "rm -r web/dist")
    assert "dist: no matching files" in ws.check("web/web.go")


def test_a_new_file_that_gopls_reads_before_it_hears_of_it(ws):
    """Some time after it is shown a deleted file, gopls lists the package and then reads that file.
    Here that is after a second, and `go` itself puts the file back between the two.
    """
    entry = {"command": "gopls", "extensionToLanguage": {".go": "go"}}
    options = {"pullDiagnostics": True, "diagnosticsTrigger": "Save", "diagnosticsDelay": "1s"}
    ws.configure("lsp.json", {"go": entry | {"initializationOptions": options}})
    text = "package a\n\nvar B = 1\n"
    start(ws, {"go.mod": module("shop"), "a.go": "package a\n\nvar A = B\n", "b.go": text})
    go, spare = ws.bin / "go", ws.home / "b.go"
    put_back = f'case "$*" in *-deps*) /bin/mv {spare} {ws.root} 2>/dev/null; esac'
    script = f'#!/bin/sh\n{go.resolve()} "$@" || exit\n{put_back}\nexit 0\n'
    go.unlink()
    go.write_text(script)
    go.chmod(0o755)

    def pushes():
        return sum(each.path == "b.go" for each in ws.events("received", ws.server_tape()))

    run(ws, "/bin/rm b.go")
    assert broken(ws.query("diagnostics")) == {"a.go"}
    before = pushes()
    spare.write_text(text)
    with suppress(AssertionError):  # On a slow machine, that moment has passed.
        wait_until(lambda: not spare.exists() and pushes() > before, 5)
    ws.write("b.go", text)
    assert ws.check("a.go", "b.go") == "a.go: clean\nb.go: clean"


def test_a_deletion_has_gopls_list_all_packages_at_once(ws):
    users = {f"{name}/{name}.go": USER.replace("till", name) for name in "abcdef"}
    price = {"price/price.go": PRICE, "price/doc.go": "package price\n"}
    start(ws, {"go.mod": module("shop")} | price | users)
    assert ws.check("a/a.go") == "a/a.go: clean"

    run(ws, "/bin/rm price/price.go")
    assert broken(ws.query("diagnostics")) == set(users)
    logged = [str(each.message) for each in ws.events("received", ws.server_tape())]
    assert any("go/packages.Load" in each for each in logged)
    assert not [each for each in logged if re.search(r"query=\[file=\S*/[b-f]\.go", each)]


def test_modules_in_and_out_of_a_go_work(ws):
    link = "require example.invalid/shop v0.0.0\nreplace example.invalid/shop => ../shop\n"
    files = {
        "go.work": 'go 1.22\n\nuse (\n\t./shop\n\t"./in"\n\t// ./out\n)\n',
        "shop/go.mod": module("shop"),
        "shop/price/price.go": PRICE,
        "in/go.mod": module("in"),
        "in/till.go": USER,
        "out/go.mod": module("out", link),
        "out/till.go": USER,
    }
    start(ws, files)

    ws.edit("shop/price/price.go", PRICE.replace("int", "uint"))
    listing = ws.query("diagnostics")
    assert broken(listing) == {"in/till.go", "out/till.go"} and "Not covered" not in listing


def test_a_broken_go_mod_is_an_error_that_holds_a_stop(ws):
    start(ws, {"go.mod": module("shop"), "price/price.go": PRICE})
    run(ws, "echo 'requires x' >> go.mod")
    assert broken(ws.query("diagnostics")) == {"go.mod"}
    assert "Error (4:1) [go]: unknown directive: requires" in ws.turn(stopping=True)
    assert ws.check("price/price.go").startswith("price/price.go: unknown")


def test_module_files_are_judged_as_go_loads_them(ws):
    ws.install("go")
    ws.env["GOFLAGS"] = "-mod=mod"
    wrong = {
        "unnamed/go.mod": "go 1.22\n",
        "version/go.mod": module("a", "require example.invalid/b one two\r\n"),
        "group/go.work": "go 1.22\n\nuse ./gone\n",
    }
    sound = {"old/go.mod": "module old\n", "group/apart/go.mod": module("apart")}
    unknown = {"future/go.mod": "module a\ngo 1.999.0\n", "new/go.mod": "module {{ .Name }}\n"}
    ws.seed(wrong | sound | unknown | {"old/a.go": PRICE})

    verdicts = ws.check(*wrong, *sound, *unknown)
    assert broken(verdicts) == set(wrong), verdicts
    assert all(f"{path}: clean" in verdicts for path in sound), verdicts
    assert all(f"{path}: unknown" in verdicts for path in unknown), verdicts
    assert ws.read("old/go.mod") == sound["old/go.mod"]
