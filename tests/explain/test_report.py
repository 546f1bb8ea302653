"""The report, in a real browser."""

import base64
import gzip
import re

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from lsptape.replay.cassette.format import Cassette
from lsptape.replay.cassette.masking import Machine
from lsptape.replay.model.events import Entry, Gap, Offered
from lsptape.replay.report.build import build
from lsptape.replay.report.diffs import diff
from lsptape.replay.report.privacy import shareable
from tests.explain.asking import lsptape, verdict_cassette
from tests.explain.browser import chromium
from tests.support.workspace import wait_until

MARKUP = "</script><img src=x onerror=alert(1)><b id=planted>{{ 7 * 7 }}<!--"
SECRET = "ghp_" + "s3cr3tT0ken" * 3

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Opens a file. The test fails if the page asks for any other, or has an error."""
    context, faults = browser.new_context(viewport={"width": 1400, "height": 900}), []

    def visit(path):
        page = context.new_page()
        page.on("request", lambda r: r.url == path.as_uri() or faults.append(r.url))
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(path.as_uri())
        return page

    yield visit
    context.close()
    assert faults == []


def unpacked(html):
    boxes = re.findall(r'type="application/gzip">([^<]+)<', html)
    assert boxes
    return html + "".join(gzip.decompress(base64.b64decode(box)).decode() for box in boxes)


def test_a_session_can_be_explored_by_mouse_and_keyboard(ws, here, visit):
    ws.script()
    ws.seed({"<i>a.txt": "one\n"})
    ws.check("<i>a.txt", session=MARKUP)
    told = ws.edit("<i>a.txt", f"one\nERROR {MARKUP}\nHINT unused\n", session=MARKUP)
    ws.turn(session=MARKUP)
    ws.edit("<i>a.txt", "one\nHINT unused\n", session=MARKUP)
    ws.edit("main.go", "package main\n", session=MARKUP)
    lsptape("report", "-o", "report.html")
    page = visit(ws.root / "report.html")
    rows, answer, press = page.locator(".row"), page.locator(".answer"), page.keyboard.press

    expect(page.locator(".lanes li b")).to_have_text(["Agent", "scripted", "Deliveries"])
    expect(rows.locator(".badge")).to_have_text(["injected", "below_severity", "no_server"])
    expect(page.locator("#outcomes p")).to_have_text("1 delivered 1 not delivered")
    expect(page.locator("#waits .legend")).to_contain_text("2 edits checked")
    withheld = [told.splitlines()[2], *(f"  Hint ({n}:1) [scripted]: unused" for n in (3, 2))]
    saved = sum(len(row) + 1 for row in withheld)
    expect(page.locator("#characters p")).to_have_text(f"{len(told)} spent {saved} saved")

    rows.last.click()
    expect(page.locator(".next")).to_contain_text("go install")
    rows.first.click()
    expect(answer).to_contain_text("told of the error at <i>a.txt:2 with the edit, and it is gone")
    assert page.locator(".said").first.text_content() == told
    expect(page.locator('[data-mark="+"]').first).to_contain_text(f"ERROR {MARKUP}")
    raw = page.locator("details", has_text="received").first
    raw.click()
    expect(raw.locator("pre")).to_contain_text('"jsonrpc": "2.0"')
    expect(page.locator("h1")).to_contain_text(MARKUP)
    expect(page.locator("img, #planted")).to_have_count(0)
    page.locator(".chain li", has_text="offered").first.get_by_role("button").click()
    expect(page.locator(".heading .badge")).to_have_text("offered")

    only_hints = page.get_by_role("button", name="below_severity")
    only_hints.click()
    expect(rows).to_have_count(1)
    only_hints.click()
    press("/")
    page.keyboard.type("GOPLS")
    expect(page.locator("#count")).to_have_text("1 of 3")
    press("Enter")
    expect(answer).to_contain_text("main.go, which is unchecked")
    page.fill("#search", "")
    for key in ("Escape", "Home", "ArrowDown"):
        press(key)
    expect(answer).to_contain_text("was not told of the hint")
    expect(page.locator('.row[aria-selected="true"]')).to_contain_text("unused")

    press("e")
    page.select_option("#sort-of", "edit")
    expect(rows).to_have_count(3)
    rows.nth(1).click()
    expect(page.locator('[data-mark="-"]')).to_contain_text("ERROR")

    press("d")
    dot = page.locator('.dot[data-verdict="injected"]')
    expect(dot).to_be_visible()
    lanes = page.locator("#lanes").bounding_box()
    where = page.evaluate("document.querySelector('.dot').getBoundingClientRect().x") + 5
    page.mouse.click(where, lanes["y"] + lanes["height"] - 14)  # Its delivery is above it.
    expect(page.locator(".said")).to_contain_text("[DIAGNOSTICS]")
    fitted = dot.get_attribute("style")
    press("+")
    expect(dot).not_to_have_attribute("style", fitted)
    press("0")
    expect(dot).to_have_attribute("style", fitted)

    expect(page.locator("body")).to_have_css("background-color", "rgb(244, 245, 247)")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 18, 23)")
    press("t")
    expect(page.locator("body")).to_have_css("background-color", "rgb(244, 245, 247)")


def test_it_is_masked_even_where_an_export_would_refuse(ws, here, visit, tmp_path):
    ws.script()
    ws.configure("rules.json", {"max_message": 20})
    ws.seed({"a.txt": ""})
    ws.check("a.txt")
    assert SECRET[:10] in ws.edit("a.txt", f"ERROR {SECRET} in {ws.home}\nERROR of Acme Corp\n")
    lsptape("report", "-o", "report.html", "--mask", "Acme Corp")

    entries = ws.entries()
    gap = Entry(len(entries) + 5, entries[-1].at, Gap(5, "disk is full"))
    older = [
        replace(e, event=replace(e.event, text=e.event.text.replace("Problems", "Older words")))
        if isinstance(e.event, Offered)
        else e
        for e in entries
    ]
    machine = Machine(str(ws.home))
    pages = {
        "whole": ws.read("report.html"),
        "gap": build(shareable([*entries, gap], machine)),
        "older": build(shareable(older, machine)),
    }
    for html in map(unpacked, pages.values()):
        assert "MASKED" in html
        assert SECRET[:10] not in html and str(ws.folder) not in html
    assert "Acme" not in unpacked(pages["whole"])

    for name, html in pages.items():
        (tmp_path / f"{name}.html").write_text(html)
    expect(visit(tmp_path / "older.html").locator(".said")).to_contain_text("Older words")
    page = visit(tmp_path / "gap.html")
    expect(page.get_by_role("alert")).to_contain_text("5 events could not be stored")
    expect(page.locator(".answer")).to_contain_text("was told of the error")


def test_only_the_rows_in_sight_are_made(visit, tmp_path):
    entries = list(Cassette(verdict_cassette("never_seen")))
    last = entries[-1]
    entries += [replace(last, seq=last.seq + n, at=last.at + n) for n in range(1, 3000)]
    (tmp_path / "long.html").write_text(build(shareable(entries, Machine())))
    page = visit(tmp_path / "long.html")

    expect(page.locator(".heading")).to_contain_text("#1 at")
    page.keyboard.press("End")
    expect(page.locator(".heading")).to_contain_text(f"#{len(entries)} at")
    expect(page.locator(".row").last).to_contain_text(f"#{len(entries)}")
    assert page.locator(".row").count() < 40

    def drawing():
        return page.evaluate("document.querySelector('#lanes').toDataURL()")

    whole = drawing()
    page.keyboard.press("z")
    wait_until(lambda: drawing() != whole)


def test_a_diff_shows_each_change_among_its_neighbours():
    before = [f"line {number}" for number in range(1, 31)]
    after = [*before[:9], "new", *before[9:24], *before[25:]]

    rows = diff("\r\n".join(before), "\r\n".join(after))

    assert [f"{mark}{number or ''}" for mark, number, _ in rows] == [
        *(" 8", " 9", "+10", " 11", " 12", "…"),
        *(" 24", " 25", "-25", " 26", " 27"),
    ]
    assert (rows[2].text, rows[8].text) == ("new", "line 25")
