"""How long a report takes to write and to open, for a short session and one of 50,000 events.

Both are recorded through the daemon from the scripted server: an agent goes round 40 files of 300
lines, breaks or mends one with each edit, and then takes a turn. Other files are not checked
again, so that the events hold as many edits and diagnostics as they can. `report` is timed as a
whole process.

Opening is from navigation until the list and the first explanation are on screen, in a
fresh headless Chromium context; a search is from typing until the count is right. Each browser
figure is the median of five.
"""

import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from lsptape.recorder.store.log import Log
from tests.explain.browser import chromium
from tests.support.workspace import Workspace

SIZES = 500, 50_000
OPENING_LIMIT_SECONDS = 2
FILES, LINES, RUNS = 40, 300, 5


def text(edit):
    lines = [f"value_{n} = compute({n}, scale={edit % FILES})" for n in range(LINES)]
    lines[7] = "HINT value_7 is never used"
    lines[20] = "WARNING compute is deprecated"
    if edit % 3:
        lines[30 + edit % 200] = f"ERROR argument {edit} has the wrong type"
    return "\n".join(lines)


def record(ws, session, size):
    ws.write("warm.txt", "")
    ws.check("warm.txt", session=session)
    ws.ask("flush")
    log, edit = Log(Path(ws.places.log)), 0
    while edit % 10 or log.tape(session).info.events < size:
        edit += 1
        ws.edit(f"module_{edit % FILES}.txt", text(edit), session=session)
        ws.turn(session=session)
    ws.ask("end", session=session)
    ws.ask("flush")
    return log.tape(session).info.events


def timed(action):
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def browse(browser, file):
    with browser.new_context() as context:
        page = context.new_page()

        def open_it():
            page.goto(file.as_uri())
            page.wait_for_selector("body:has(.row):has(.answer)")

        def search():
            page.fill("#search", "edited module_1.txt")
            page.wait_for_selector("#count:has-text(' of ')")

        opening = timed(open_it)
        page.click("#show-events")
        return opening, timed(search)


def measure(ws, browser, size):
    session, file = f"about-{size}", ws.root / f"{size}.html"
    events = record(ws, session, size)
    writing = timed(lambda: ws.run("report", "-o", file, "--session", session).check_returncode())
    opening, searching = map(
        median, zip(*(browse(browser, file) for _ in range(RUNS)), strict=True)
    )
    print(
        f"{events:>7,}  {file.stat().st_size / 1e6:>5.1f}  {writing:>7.2f}  {opening:>6.2f}"
        f"  {opening / OPENING_LIMIT_SECONDS:>10.2f}  {searching:>8.2f}"
    )


def main():
    print(" events     MB  write s  open s  open / 2 s  search s")
    with TemporaryDirectory() as folder, chromium() as browser:
        ws = Workspace(Path(folder))
        ws.script()
        ws.configure("rules.json", {"max_importers": 0})
        try:
            for size in SIZES:
                measure(ws, browser, size)
        finally:
            ws.close()


if __name__ == "__main__":
    main()
