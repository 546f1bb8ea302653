"""The report's page, in each browser. One session of the scripted server has all that it shows."""

import re
from pathlib import Path

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from lsptape.replay.cassette.format import Cassette
from lsptape.replay.model.events import Entry, Gap
from lsptape.replay.model.index import InMemory
from lsptape.replay.report.build import build
from tests.explain.asking import verdict_cassette
from tests.explain.browser import BROWSERS, launched
from tests.store.support import scratch_workspace
from tests.support.workspace import wait_until

MARKUP = "</script><img src=x onerror=alert(1)><b id=planted>{{ 7 * 7 }}<!--"
DEEP = "packages/checkout/src/components/payment/CardNumberField.txt"
NOTES = "a line of no interest\n" * 40 + 'say "Nädle"\n'
CONTRAST = Path(__file__).with_name("contrast.js").read_text()

expect.set_options(timeout=30_000)


def record(ws):
    def step(path, text, **options):
        return ws.edit(path, text, session=MARKUP, **options)

    def settle():
        call = ws.events("edit", MARKUP)[-1].call
        wait_until(
            lambda: (call, "rest") in [(s.call, s.stage) for s in ws.events("swept", MARKUP)]
        )

    ws.script()
    ws.script(name="frail", extension=".frail", maxRestarts=0)
    ws.seed({"lib.txt": "HAS salt\n", DEEP: "NEEDS salt\n", "old.txt": "ERROR old\n"})
    ws.seed({"<i>a.txt": "one\n", "notes.txt": "", "c.frail": "!crash\n"})
    ws.check("lib.txt", "<i>a.txt", "notes.txt", "old.txt", "c.frail", session=MARKUP)
    step("<i>a.txt", f"one\nERROR {MARKUP}\nHINT an injected value is unused\n", autodiag=False)
    ws.turn(session=MARKUP)
    step("<i>a.txt", f"two\nERROR {MARKUP}\nHINT an injected value is unused\n")
    step("<i>a.txt", "two\nHINT an injected value is unused\n")
    settle()
    ws.write("lib.txt", "nothing\n")
    ws.write("notes.txt", NOTES)
    ws.ask("edited", "lib.txt", "notes.txt", session=MARKUP)
    settle()
    ws.turn(session=MARKUP)
    step("lib.txt", "HAS salt\n")
    step("old.txt", "ERROR old\nmore\n")
    settle()
    step("main.go", "package main\n")
    ws.query("hover", "lib.txt", 1, 1, session=MARKUP)
    step("notes.txt", f"{NOTES}ERROR unheard\n", confirm=False)
    settle()
    return ws.entries(MARKUP)


@pytest.fixture(scope="module")
def entries():
    """The events are 1 ms apart, but for the reply to a hover, which takes 2 s."""
    with scratch_workspace() as ws:
        recorded = record(ws)
    reply = [e.seq for e in recorded if getattr(e.event, "method", "").endswith("hover")][-1]
    return [replace(e, at=1e9 + e.seq / 1000 + 1.999 * (e.seq >= reply)) for e in recorded]


@pytest.fixture(scope="module")
def report(entries, tmp_path_factory):
    return written(entries, tmp_path_factory.mktemp("report"))


def written(entries, folder):
    (folder / "report.html").write_text("".join(build(InMemory(entries))))
    return (folder / "report.html").as_uri()


@pytest.fixture(scope="module", params=BROWSERS)
def tab(request):
    with launched(request.param) as browser:
        yield browser.new_context(timezone_id="Asia/Tokyo").new_page()


@pytest.fixture
def visit(tab):
    """Opens an address. The test fails if the page asks for any other file, or has an error."""
    faults = []
    listeners = {
        "request": lambda asked: "/report.html" in asked.url or faults.append(asked.url),
        "console": lambda line: line.type == "error" and faults.append(line.text),
        "pageerror": lambda error: faults.append(error),
    }

    def visit(address, width=1400, height=900):
        tab.set_viewport_size({"width": width, "height": height})
        tab.goto("about:blank")
        tab.goto(address)
        expect(tab.locator(".answer")).to_be_visible()
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield visit
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert [fault for fault in faults if fault not in ("about:blank", "data:,")] == []


def row(page, words):
    return page.locator(".row", has_text=words).first


def chosen(page):
    return page.locator('.row[aria-selected="true"]')


def expect_sections(page, *titles):
    wanted = [re.compile(f"^{title}") for title in (*titles, "Raw events")]
    expect(page.locator("#detail h3")).to_have_text(wanted)


def test_a_diagnostic_is_told_by_its_own_changes_and_its_first_delivery(visit, report, entries):
    page = visit(report)
    answer, said = page.locator(".answer"), page.locator(".said")

    expect(answer).to_contain_text("may not have been told of the error at notes.txt:42")
    expect_sections(page, "This change broke it", "Offered, but never confirmed", "Why")

    row(page, "planted").click()
    expect(answer).to_contain_text("<i>a.txt:2 at a turn, then again with the edit, and it is gone")
    expect_sections(
        page,
        *("This change broke it", "What the model saw.* at a turn", "Told again"),
        *("This change mended it", "Why"),
    )
    assert said.text_content() == next(
        e.event.text for e in entries if getattr(e.event, "channel", "") == "turn"
    )
    expect(page.locator('[data-mark="+"]').first).to_contain_text(f"ERROR {MARKUP}")
    expect(page.locator("h1")).to_contain_text(MARKUP)
    expect(page.locator("img, #planted")).to_have_count(0)

    row(page, "nothing has salt").click()  # notes.txt changed in the same edit.
    expect_sections(
        page,
        *("This change most likely broke it#\\d+ lib.txt", "What the model saw"),
        *("This change .*mended it#\\d+ lib.txt", "Why"),
    )
    row(page, "old.txt").click()  # Its file's edit brought it to the model, but did not break it.
    expect_sections(page, "What the model saw", "Why")

    page = visit(f"{report}#list=events&only=edit")
    row(page, "lib.txt, notes.txt").click()
    expect_sections(page, "This change most likely broke 1", "This change broke and mended nothing")
    page.locator(".links .link").click()
    expect(answer).to_contain_text("CardNumberField.txt:1")


def test_the_address_follows_and_a_link_keeps_the_place_and_the_keyboard(visit, report):
    page = visit(report)
    heading, press = page.locator(".heading"), page.keyboard.press
    row(page, "planted").click()
    link = page.locator(".chain li", has_text="offered").first.get_by_role("button")
    link.focus()
    scrolled = page.evaluate("document.querySelector('#detail').scrollTop")

    press("Enter")
    expect(heading).to_contain_text("offered")
    expect(chosen(page)).to_contain_text("planted")
    expect(page.locator(".back")).to_be_focused()
    for way_back in (lambda: press("Escape"), lambda: page.evaluate("history.back()")):
        way_back()
        expect(link).to_be_focused()
        assert page.evaluate("document.querySelector('#detail').scrollTop") == scrolled > 0
        press("Enter")
        expect(heading).to_contain_text("offered")
    press("ArrowDown")
    expect(page.locator(".answer")).to_contain_text("was not told of the hint")
    expect(page.locator("#list")).to_be_focused()

    press("e")
    press("/")
    page.keyboard.type("main.go no_server")
    press("Enter")
    expect(heading).to_contain_text("no_server")
    address, shown = page.evaluate("location.href"), heading.text_content()
    page.reload()
    expect(heading).to_have_text(shown)
    expect(chosen(page)).to_contain_text("main.go")
    expect(page.locator("#search")).to_have_value("main.go no_server")
    page.evaluate("history.go(-3)")  # The choice, all of the typing, and the tab.
    expect(chosen(page)).to_contain_text("is unused")
    expect(page.locator("#search")).to_have_value("")

    expect(visit(address).locator(".heading")).to_have_text(shown)
    expect(visit(f"{report}#diagnostic=99&event=x&only=y").locator(".row")).to_have_count(7)


def test_the_summary_names_trouble_and_agrees_with_the_search(visit, report):
    page = visit(report)
    count, rows = page.locator("#count"), page.locator(".row")
    expect(page.locator("#outcomes p")).to_have_text("3 delivered 2 not delivered")
    expect(page.locator("#trouble p")).to_have_text("1 crash 2 unchecked")
    expect(page.locator("#trouble .note")).to_have_text("c.frail, main.go")
    expect(count).to_have_text("5 diagnostics, 2 unchecked files")

    page.fill("#search", "INJECTED")  # The hint has the word too.
    expect(count).to_have_text("3 of 5 diagnostics, 0 of 2 unchecked files")
    page.fill("#search", "")
    page.get_by_role("button", name="no_server").click()
    expect(rows).to_have_count(1)
    rows.click()
    expect(page.locator(".next")).to_contain_text("go install")
    page.get_by_role("link", name="frail crashed").click()
    expect(page.locator(".answer")).to_contain_text("frail exited with status 7")

    page.select_option("#sort-of", "seen")
    page.fill("#search", '"nädle" notes.txt')  # It is at the end of a long text.
    expect(count).to_have_text(re.compile("^2 of"))
    rows.first.click()
    raw = page.locator(".raw").first
    expect(raw).to_contain_text('interest\\nsay \\"Nädle\\"')
    assert raw.evaluate("raw => raw.scrollWidth <= raw.clientWidth")


def test_requests_sort_by_duration_and_are_as_wide_as_they_took(visit, report):
    page = visit(f"{report}#list=events&only=sent&search=textDocument/")
    expect(page.locator("#date")).to_have_text(re.compile(r"10:46 GMT\+9"))
    expect(page.locator(".heading")).to_contain_text(re.compile(r"10:46:40.001 GMT\+9"))

    page.click("#by-duration")

    expect(page.locator(".row").first).to_contain_text(re.compile("hover lib.txt.*2.0 s"))
    slow, quick, *_ = page.evaluate(
        "[...document.querySelectorAll('.gauge i')].map(bar => bar.offsetWidth)"
    )
    assert slow > 10 * quick > 0
    longest_mark = page.evaluate("""() => {
        const { width, height } = lanes, y = (height - 1.5 * 28 - 3) * devicePixelRatio;
        const alphas = lanes.getContext("2d").getImageData(0, y, width, 1).data;
        const row = alphas.filter((_, n) => n % 4 === 3).map(Boolean).join("");
        return Math.max(...row.split("0").map((run) => run.length)) / width;
    }""")
    assert longest_mark > 0.15


@pytest.mark.parametrize("width", [800, 960])
def test_a_small_window_shows_the_answer_and_whole_names(visit, report, width):
    page = visit(report, width, 600)

    page.keyboard.press("End")
    expect(chosen(page)).to_be_in_viewport(ratio=0.9)
    expect(page.locator(".answer")).to_be_in_viewport(ratio=1)
    row(page, "nothing has salt").click()
    expect(page.locator(".answer", has_text="CardNumberField")).to_be_in_viewport(ratio=1)

    name = chosen(page).locator("b")
    shown = name.evaluate("name => name.clientWidth / name.scrollWidth") * len(name.text_content())
    assert shown > len("payment/CardNumberField.txt:1:1")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_all_text_has_contrast_in_both_themes(visit, report):
    page = visit(report)
    row(page, "planted").click()
    expect(page.locator(".answer")).to_contain_text("<i>a.txt")
    backgrounds = set()
    for _ in ("light", "dark"):
        found = page.evaluate(CONTRAST)
        assert found["faint"] == [] and found["texts"] > 100
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        page.keyboard.press("t")
    assert len(backgrounds) == 2


def test_the_lanes_zoom_and_open_their_events(visit, report):
    page = visit(report)
    dot = row(page, "planted").locator('.dot[data-verdict="injected"]').first
    expect(page.locator(".lanes li b")).to_have_text(["Agent", "frail", "scripted", "Deliveries"])
    fitted, lanes = dot.get_attribute("style"), page.locator("#lanes").bounding_box()
    where = wait_until(dot.bounding_box)["x"] + 5

    page.mouse.click(where, lanes["y"] + lanes["height"] - 14)  # Its delivery is above it.
    expect(page.locator(".heading")).to_contain_text("offered")
    page.keyboard.press("z")
    expect(dot).not_to_have_attribute("style", fitted)
    page.keyboard.press("0")
    expect(dot).to_have_attribute("style", fitted)


def test_a_gap_is_announced_and_only_the_rows_in_sight_are_made(visit, tmp_path):
    entries = list(Cassette(verdict_cassette("never_seen")))
    last = entries[-1]
    entries += [replace(last, seq=last.seq + n, at=last.at + n) for n in range(1, 3000)]
    entries.append(Entry(len(entries) + 5, entries[-1].at, Gap(5, "disk is full")))
    page = visit(written(entries, tmp_path))

    expect(page.get_by_role("alert")).to_contain_text("5 events could not be stored")
    page.keyboard.press("End")
    expect(page.locator(".heading")).to_contain_text(f"#{entries[-1].seq} at")
    expect(page.locator(".row").last).to_contain_text("disk is full")
    assert page.locator(".row").count() < 40
