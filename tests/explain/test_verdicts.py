"""Every verdict: a recorded session that ends in it, its explanation, and its line in the docs."""

import re

import pytest

from lsptape.replay.cassette.format import Cassette, write_cassette
from lsptape.replay.explain.why import why
from lsptape.replay.model.diagnostic import Verdict
from lsptape.replay.model.events import Entry, Gap
from tests.explain.asking import VERDICT_CASSETTES, lsptape, verdict_cassette
from tests.support.programs import REPOSITORY
from tests.support.workspace import wait_until

BROKEN = "ERROR the total is wrong\n"
FILES = {verdict: f"{verdict}.txt" for verdict in Verdict} | {
    Verdict.NO_SERVER: "main.go",
    Verdict.UNAFFECTED: "other.py",
    Verdict.EXCLUDED: "outside.ts",
    Verdict.REDUNDANT: "twice.py",
    Verdict.NOT_RECORDED: "injected.txt",
}
LINES = {Verdict.OVER_BUDGET: 11}


class Scene:
    """A session that is named after a verdict, and is about one file."""

    def __init__(self, ws, verdict):
        self.ws, self.verdict, self.file = ws, verdict, FILES[verdict]
        self.own = {"session": str(verdict)}

    def edit(self, text, **switches):
        self.ws.edit(self.file, text, **self.own, **switches)

    def edit_unheard(self, text, until="checked"):
        """With no diagnostics in the edit's answer. Returns after an event of the kind `until`."""
        self.edit(text, autodiag=False)
        wait_until(lambda: until in self._kinds_since_the_edit())

    def edit_another(self):
        """Returns once all that the edit can affect has been checked."""
        self.ws.edit("another.txt", f"changed for {self.verdict}\n", **self.own)
        self.ws.query("diagnostics", **self.own)

    def _kinds_since_the_edit(self):
        kinds = [entry.event.kind for entry in reversed(self.ws.entries(**self.own))]
        return kinds[: kinds.index("edit")]

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        if failure is None:
            cassette = self.ws.keep(f"{VERDICT_CASSETTES}/{self.verdict}", **self.own)
            self.ws.ask("end", **self.own)
            told = why(cassette, self.file, LINES.get(self.verdict))
            reports = 2 if self.verdict is Verdict.REDUNDANT else 1
            assert self.verdict in [each.verdict for each in told[-reports:]]
            (self.ws.root / self.file).unlink(missing_ok=True)  # Later sweeps would come to it.


def test_a_session_for_every_verdict(ws):
    ws.script(maxRestarts=0)
    with Scene(ws, Verdict.SERVER_COLD) as scene:
        scene.edit_unheard(BROKEN + "!hang\n", until="server_ready")
    ws.write("warm.txt", "")
    ws.check("warm.txt")

    with Scene(ws, Verdict.INJECTED) as scene:
        scene.edit(BROKEN)
    with Scene(ws, Verdict.DUPLICATE) as scene:
        scene.edit(BROKEN)
        ws.turn(**scene.own)
    with Scene(ws, Verdict.PENDING) as scene:
        scene.edit_unheard(BROKEN)
    with Scene(ws, Verdict.UNCONFIRMED) as scene:
        scene.edit(BROKEN, confirm=False)
        ws.query("hover", scene.file, 1, 1, **scene.own)
    with Scene(ws, Verdict.READ_ONLY) as scene:
        ws.write(scene.file, BROKEN)
        ws.query("hover", scene.file, 1, 1, read_only=True, **scene.own)
        wait_until(lambda: ws.verdicts(scene.file, **scene.own))
        ws.turn(read_only=True, **scene.own)
    with Scene(ws, Verdict.OUT_OF_SCOPE) as scene:
        ws.write(scene.file, BROKEN)
        ws.check(scene.file, **scene.own)
    with Scene(ws, Verdict.STALE) as scene:
        scene.edit_unheard(BROKEN + "!late\n", until="sent")
        scene.edit("mended\n")
        wait_until(lambda: Verdict.STALE in ws.verdicts(scene.file, **scene.own))
    with Scene(ws, Verdict.INVALIDATED) as scene:
        scene.edit_unheard(BROKEN)
        scene.edit_unheard(BROKEN + "!hang\n", until="sent")
    with Scene(ws, Verdict.RESOLVED) as scene:
        scene.edit_unheard(BROKEN)
        scene.edit("mended\n")
    with Scene(ws, Verdict.BELOW_SEVERITY) as scene:
        scene.edit("HINT the total is never used\n")
    with Scene(ws, Verdict.OVER_BUDGET) as scene:
        scene.edit("".join(f"ERROR total {number} is wrong\n" for number in range(1, 12)))

    ws.configure("rules.json", {"hold_until_stop": True})
    with Scene(ws, Verdict.HELD) as scene:
        scene.edit(BROKEN)
    ws.configure("rules.json", {})

    with Scene(ws, Verdict.CLEAN) as scene:
        scene.edit("all is well\n")
    for verdict, text in ((Verdict.UNHARMED, "fine\n"), (Verdict.NOT_REACHED, "!refuse\n")):
        with Scene(ws, verdict) as scene:
            ws.write(scene.file, text)
            scene.edit_another()
    with Scene(ws, Verdict.UNAFFECTED) as scene:
        scene.edit_another()
    with Scene(ws, Verdict.NO_SERVER) as scene:
        scene.edit("package main\n")
    with Scene(ws, Verdict.TOO_LARGE) as scene:
        scene.edit("." * (10 * 1024 * 1024 + 1))
    with Scene(ws, Verdict.DISABLED) as scene:
        scene.edit(BROKEN, disabled=True)
    with Scene(ws, Verdict.NEVER_SEEN) as scene:
        ws.turn(**scene.own)
    with Scene(ws, Verdict.SERVER_FAILED) as scene:
        scene.edit(BROKEN + "!crash\n")

    ws.configure("rules.json", {"edit_timeout_ms": 100})
    ws.ask("reload")
    ws.check("warm.txt")
    with Scene(ws, Verdict.TIMED_OUT) as scene:
        scene.edit(BROKEN + "!hang\n")


def test_a_session_for_an_excluded_file(ws):
    ws.install("typescript-language-server")
    ws.seed({"tsconfig.json": '{"include": ["src"]}', "src/inside.ts": ""})
    with Scene(ws, Verdict.EXCLUDED) as scene:
        scene.edit_unheard("export {};\n", until="unchecked")
        ws.check(scene.file, **scene.own)


def test_a_session_for_a_problem_that_two_report(ws):
    ws.install("ruff")
    ws.seed({"ruff.toml": "", "twice.py": ""})
    with Scene(ws, Verdict.REDUNDANT) as scene:
        ws.check(scene.file, **scene.own)
        scene.edit("print(nothing)\n")
        ws.check(scene.file, **scene.own)


def cassette_of(verdict, folder):
    """An export ends before a gap, so the tape with one is cut from another."""
    if verdict is not Verdict.NOT_RECORDED:
        return verdict_cassette(verdict)
    whole = Cassette(verdict_cassette(Verdict.INJECTED))
    entries = list(whole)
    cut = next(entry for entry in entries if entry.event.kind == "seen")
    gap = Entry(cut.seq, cut.at, Gap(len(entries) - cut.seq + 1, "database or disk is full"))
    write_cassette(folder / "gap.jsonl", whole.header, [*entries[: cut.seq - 1], gap])
    return folder / "gap.jsonl"


@pytest.mark.parametrize("verdict", Verdict)
def test_the_explanation(verdict, snapshot, tmp_path):
    place = f"{FILES[verdict]}:{LINES.get(verdict, 1)}"
    text = lsptape("why", place, "--cassette", cassette_of(verdict, tmp_path))

    assert re.search(rf"  {verdict}\b", text)
    for varying, fixed in {
        r"#[\d-]+ +\d\d:\d\d:\d\d\.\d{3}": "#N  TIME",
        r"#\d+|\d+(?= events could not)": "N",
        r"after [\d.]+ m?s": "after T",
    }.items():
        text = re.sub(varying, fixed, text)
    assert text == snapshot


@pytest.mark.parametrize("verdict", Verdict)
def test_the_docs_have_a_line_for_it(verdict):
    assert f"\n| `{verdict}` | " in (REPOSITORY / "docs/why.md").read_text()
