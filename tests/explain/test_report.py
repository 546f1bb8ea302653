"""What a report holds. test_report_page.py tries it in browsers."""

import base64
import gzip
import re

from msgspec.structs import replace

from lsptape.replay.cassette.masking import Machine
from lsptape.replay.model.events import Entry, Gap, Offered
from lsptape.replay.model.index import InMemory
from lsptape.replay.report.build import build
from lsptape.replay.report.diffs import diff
from lsptape.replay.report.privacy import shareable
from tests.explain.asking import lsptape

SECRET = "ghp_" + "s3cr3tT0ken" * 3


def unpacked(html):
    chunks = re.findall(r'type="application/gzip">([^<]+)<', html)
    assert chunks
    return html + "".join(gzip.decompress(base64.b64decode(chunk)).decode() for chunk in chunks)


def test_it_is_masked_even_where_an_export_would_refuse(ws, here):
    ws.script()
    ws.configure("rules.json", {"max_message": 20})
    ws.seed({"a.txt": ""})
    ws.check("a.txt")
    assert SECRET[:10] in ws.edit(
        "a.txt", f"ERROR {SECRET} in {ws.home}\nERROR of Acme Corp\nERROR it ends in {SECRET}\n"
    )
    lsptape("report", "-o", "report.html", "--mask", "Acme Corp")

    entries = ws.entries()
    gap = Entry(len(entries) + 5, entries[-1].at, Gap(5, "disk is full"))
    older = [
        replace(e, event=replace(e.event, text=e.event.text.replace("  Error", "  Older words")))
        if isinstance(e.event, Offered)
        else e
        for e in entries
    ]
    machine = Machine(str(ws.home))
    pages = {
        "whole": ws.read("report.html"),
        "gap": "".join(build(shareable([*entries, gap], machine))),
        "older": "".join(build(shareable(older, machine))),
    }
    for html in map(unpacked, pages.values()):
        assert "MASKED" in html
        assert SECRET[:10] not in html and SECRET[-8:] not in html and str(ws.folder) not in html
    assert "Acme" not in unpacked(pages["whole"])

    assert "Older words" in unpacked(pages["older"])
    assert "was told of the error" in unpacked(pages["gap"])


def test_the_summary_has_the_median_wait_and_the_characters(ws):
    ws.script()
    ws.seed({"a.txt": ""})
    ws.check("a.txt")
    told = ws.edit("a.txt", "ERROR wrong\nHINT unused\n")
    ws.edit("a.txt", "ERROR wrong\nHINT unused\nmore\n", confirm=False)
    waits, now, entries = iter([0.308, 0.442]), 0, []
    for entry in ws.entries():
        if entries and entries[-1].event.kind == "edit":
            now += next(waits)
        entries.append(replace(entry, at=now))

    html = "".join(build(InMemory(entries)))

    assert "<b>375 ms</b> median" in html
    hint = "  Hint (2:1) [scripted]: unused\n"
    assert f"<b>{len(told)}</b> spent <b>{len(hint)}</b> saved" in html


def test_the_edit_that_a_sweep_happens_to_follow_is_not_part_of_the_explanation(ws):
    ws.script()
    ws.seed({"lib.txt": "HAS salt\n", "user.txt": "NEEDS salt\n", "notes.txt": ""})
    ws.check("lib.txt", "notes.txt")
    ws.write(".git/user.txt.stall", "")
    ws.edit("lib.txt", "nothing\n")
    ws.edit("notes.txt", "unrelated\n")
    (ws.root / ".git/user.txt.stall").unlink()
    ws.edit("notes.txt", "still unrelated\n")
    assert "nothing has salt" in ws.query("diagnostics")

    html = "".join(build(InMemory(ws.entries())))

    details = unpacked(re.search(r'id="life-0".*', html)[0])
    assert '"broke","likely"' in details and "edited notes.txt" not in details


def test_a_diff_shows_each_change_among_its_neighbours():
    before = [f"line {number}" for number in range(1, 31)]
    after = [*before[:9], "new", *before[9:24], *before[25:]]

    rows = diff("\r\n".join(before), "\r\n".join(after))

    assert [f"{mark}{number or ''}" for mark, number, _ in rows] == [
        *(" 8", " 9", "+10", " 11", " 12", "…"),
        *(" 24", " 25", "-25", " 26", " 27"),
    ]
    assert (rows[2].text, rows[8].text) == ("new", "line 25")


def test_a_diff_shows_changes_that_lie_far_apart_and_no_others():
    old = [f"line {n}" for n in range(1, 7001)]
    new = ["import tax", *old[:2999], "changed", *old[3000:6500], *old[6501:]]
    rows = diff("\n".join(old), "\n".join(new))
    assert [row for row in rows if row.mark in "+-"] == [
        ("+", 1, "import tax"),
        ("-", 3000, "line 3000"),
        ("+", 3001, "changed"),
        ("-", 6501, "line 6501"),
    ]
