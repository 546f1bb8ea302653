"""`report` on a session of 1,000 edits, and `stats` on logs of a million events.

The session is recorded through the Python API from the scripted server. An agent goes round 200
files of 300 lines with 20 old errors each, and breaks or mends one line with each edit. It takes a
turn after every 20th.

The logs hold copies of one session each: of that long one, and of a short one with a turn after
every edit, over 5 files with no old errors. The short one is also recorded by release 0.1.0.
Commands are timed as whole processes. `stats` keeps nothing between its three runs.

Opening the report is from navigation until the list and the first explanation are on screen in a
headless Chromium; a search over whole events is from typing until the count is there.
"""

import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

from lsptape.recorder.cli.output import table
from tests.explain.browser import launched
from tests.store.support import listed, python, scratch_workspace
from tests.support.programs import LSPTAPE
from tests.upgrade.release import released

MILLION = 1_000_000
# Files, old errors in each, edits, and edits to a turn.
LONG, SHORT = (200, 20, 1000, 20), (5, 0, 100, 1)

# It runs under either release.
AGENT = """
import sys
from pathlib import Path
import lsptape

files, old_errors, edits, edits_to_a_turn = map(int, sys.argv[1:])

def write(file, edit):
    lines = [f"value_{n} = compute({n}, scale={file})" for n in range(300)]
    lines[:old_errors] = (f"ERROR 'Old{file}x{n}' is not assignable" for n in range(old_errors))
    lines[-2:] = f"ERROR argument {edit} has the wrong type" if edit % 3 else "", f"edit {edit}"
    Path(name := f"module_{file}.txt").write_text("\\n".join(lines))
    return name

names = [write(file, 0) for file in range(files)]
with lsptape.Session(".", name="agent") as session:
    session.query("diagnostics", names[0])
    for edit in range(1, edits + 1):
        session.edited(write(edit % files, edit))
        if edit % edits_to_a_turn == 0:
            session.turn()
"""
# A child's peak memory starts at the size of its parent, so this small one measures it.
MEASURE = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - began, used.ru_utime + used.ru_stime, used.ru_maxrss / 1000)
"""


def record(ws, interpreter, shape):
    ws.script()
    command = [interpreter, "-I", "-c", AGENT, *map(str, shape)]
    subprocess.run(command, cwd=ws.root, env=ws.env, check=True)
    ws.stop()
    return listed(ws.places.log)["agent"]


def multiply(ws, tape):
    """Copies the session's rows as they are, until the log has a million events."""
    statements = [
        "INSERT INTO tapes SELECT :copy, :copy, role, host, imported, started_at, used_at, "
        "last_seq, lost, lease FROM tapes WHERE id = :tape",
        "INSERT INTO events SELECT :copy, seq, at, kind, path, body, template, blob, blob_at "
        "FROM events WHERE tape = :tape",
        "INSERT INTO blobs SELECT id + (:copy - :tape << 32), :copy, digest, base, data "
        "FROM blobs WHERE tape = :tape",
    ]
    copies = [{"tape": tape.id, "copy": 100 + n} for n in range(MILLION // tape.events)]
    with closing(sqlite3.connect(ws.places.log)) as log, log:
        for statement in statements:
            log.executemany(statement, copies)
    return len(copies) + 1


def measured(ws, *arguments):
    """Seconds, CPU seconds, and peak megabytes."""
    command = [*python(MEASURE), LSPTAPE, *arguments]
    return map(float, subprocess.check_output(command, cwd=ws.root, env=ws.env).split())


def report(ws, tape):
    file = ws.folder / "report.html"
    seconds, cpu, megabytes = measured(ws, "report", "-o", file)
    print(f"The report of {tape.events:,} events takes {file.stat().st_size / 1e6:.1f} MB.")
    print(f"Writing: {seconds:.1f} s (goal: 10), {cpu:.1f} of CPU, {megabytes:.0f} MB (goal: 300).")
    with launched("chromium") as browser:
        page, began = browser.new_page(), time.perf_counter()
        page.goto(file.as_uri())
        page.wait_for_selector("body:has(.row):has(.answer)")
        opening = time.perf_counter() - began
        page.click("#show-events")
        began = time.perf_counter()
        page.fill("#search", "value_297 scale=17)")
        page.wait_for_selector("#count:has-text(' of ')")
        print(f"Opening: {opening:.2f} s. A search: {time.perf_counter() - began:.2f} s.")


def main():
    rows = []
    for label, interpreter, shape in (
        ("long", sys.executable, LONG),
        ("short", sys.executable, SHORT),
        ("short, by 0.1.0", released("python"), SHORT),
    ):
        with scratch_workspace() as ws:
            tape = record(ws, interpreter, shape)
            if shape is LONG:
                report(ws, tape)
            sessions = multiply(ws, tape)
            runs = [measured(ws, "stats") for _ in range(3)]
            times = [f"{seconds:.2f} s ({cpu:.2f})" for seconds, cpu, _ in runs]
            rows.append([label, f"{sessions:,}", f"{sessions * tape.events:,}", *times])
    table(["stats (goal: 2 s)", "Sessions", "Events", *["Time (CPU)"] * 3], rows)
    print(f"Load average: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
