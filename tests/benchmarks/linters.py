"""A linter in a real checkout: `check` against its own command line, and what it adds to an edit.

The project's findings are few, so one is first planted in each file under FOLDER, ignored or not.
Then an agent adds a second to FILE and takes it out again, with the linter and without.
Usage: python -m tests.benchmarks.linters LINTER CHECKOUT FOLDER FILE [CYCLES]
"""

import json
import re
import statistics
import sys
import time
from itertools import product
from pathlib import Path

from lsptape.recorder.client.connection import Connection
from lsptape.recorder.client.places import Places
from tests.support.agent import Lsptape
from tests.support.checkout import Checkout
from tests.support.programs import TOOLS, require

ROW = re.compile(r"  (\w+) \((\d+):(\d+)\) \[(\w+)]")
SOURCES = {"ruff": "Ruff", "oxlint": "oxc"}
COMMANDS = {
    "ruff": "check --no-cache --no-fix --output-format json",
    "eslint": "--format json",
    "biome": "lint --reporter json --max-diagnostics none",
    "oxlint": "--format json",
}
PYTHON, SCRIPTS = (".py",), (".ts", ".tsx", ".js", ".mjs", ".cjs")
PLANTED = {PYTHON: "assert id({}) == None\n", SCRIPTS: "if (Date.now() > {}) {{\n  debugger;\n}}\n"}
# For projects whose rules allow `debugger`.
PLANTED_FOR_ESLINT = "export var planted{} = 1;\n"


def reported(linter, report):
    """Each finding's file, line, column and severity, from the command line's JSON."""
    for each in report if isinstance(report, list) else report["diagnostics"]:
        if linter == "ruff":
            yield each["filename"], each["location"]["row"], each["location"]["column"], "error"
        elif linter == "eslint":
            for m in each["messages"]:
                severity = "error" if m["severity"] == 2 else "warning"
                yield each["filePath"], m.get("line", 1), m.get("column", 1), severity
        elif linter == "biome":
            start = each["location"]["start"]
            yield each["location"]["path"], start["line"], start["column"], each["severity"]
        else:
            span = each["labels"][0]["span"]
            yield each["filename"], span["line"], span["column"], each["severity"]


class Trial:
    def __init__(self, linter, checkout):
        self.linter, self.checkout = linter, checkout
        self.source = SOURCES.get(linter, linter)
        self.extensions = PYTHON if linter == "ruff" else SCRIPTS
        self.planted = PLANTED_FOR_ESLINT if linter == "eslint" else PLANTED[self.extensions]
        self.home = checkout.scratch / "home/.lsptape"
        self.home.mkdir()
        (self.home / "rules.json").write_text('{"check_timeout_ms": 600000}')
        self.lsptape = Lsptape(checkout, linters=True)
        self.daemon = Connection(Places(str(checkout.root), str(self.home)), checkout.env)

    def command_line(self, target):
        own = self.checkout.root / "node_modules/.bin" / self.linter
        program = own if own.exists() else require(self.linter)
        return self.checkout.run(program, *COMMANDS[self.linter].split(), target).stdout

    def compare(self, folder):
        checkout, ours, checkers, unlinted = self.checkout, set(), set(), 0
        files = sorted(
            path
            for path in checkout.tracked
            if path.endswith(self.extensions) and Path(path).is_relative_to(folder)
        )
        checkout.show({p: f"{checkout.original(p)}\n{self.planted.format(0)}" for p in files})
        found = reported(self.linter, json.loads(self.command_line(folder)))
        theirs = {(path, *rest) for p, *rest in found if (path := checkout.relative(p)) in files}
        if (checked := self.lsptape.run("check", *files)).stderr:
            sys.exit(checked.stderr)
        for line in checked.stdout.splitlines():
            unlinted += "did not lint" in line or line.startswith("Not linted")
            if line.startswith("## "):
                path = line[3:]
            elif row := ROW.match(line):
                finding = path, int(row[2]), int(row[3]), row[1].lower()
                (ours if row[4] == self.source else checkers).add(finding)
        missing = theirs - ours - checkers
        print(
            f"{len(files)} files, {unlinted} not linted. The command line gives {len(theirs)} in "
            f"{len({each[0] for each in theirs})}: {len(theirs & ours)} same, "
            f"{len((theirs - ours) & checkers)} told by the type checker, {len(missing)} missing; "
            f"{len(ours - theirs)} extra"
        )
        for label, findings in ("missing", missing), ("extra", ours - theirs):
            for finding in sorted(findings)[:10]:
                print(f"  {label}: {finding}")
        checkout.show({})

    def edit(self, path, cycles):
        """Two sessions take turns. Each edit's stop must be held for its own error alone."""
        checkout, times, right, at_once = self.checkout, {"on": [], "off": []}, 0, 0
        old, file = f"{checkout.original(path)}\n{self.planted.format(0)}", checkout.root / path
        checkout.write(path, old)
        for session, entries in ("on", {}), ("off", {self.linter: False}):
            (self.home / "lsp.json").write_text(json.dumps(entries))
            self.ask("check", session=session, paths=[str(file)])
        for cycle, session, adds in product(range(-1, cycles), times, (True, False)):
            checkout.write(path, old + self.planted.format(cycle + 2) * adds)
            began = time.perf_counter()
            answer = self.ask("edited", session=session, paths=[str(file)])
            seconds = time.perf_counter() - began
            rows = map(ROW.match, self.ask("turn", session=session, stopping=True).splitlines())
            lines = [int(row[2]) for row in rows if row and row[4] == self.source]
            if cycle >= 0:
                times[session].append(seconds)
            if cycle >= 0 and session == "on":
                right += [line > old.count("\n") for line in lines] == [True] * adds
                at_once += adds and f"[{self.source}]" in answer
        on, off = (statistics.median(each) * 1000 for each in times.values())
        print(f"edit: {on:.0f} ms with the linter, {off:.0f} ms without")
        print(f"{right} of {cycles * 2} stops right; {at_once} of {cycles} told with the edit")

    def ask(self, operation, **arguments):
        text = self.daemon.ask(operation, **arguments)["text"]
        self.daemon.confirm()
        return text

    def time_command_line(self, path):
        times = []
        for _ in range(3):
            began = time.perf_counter()
            self.command_line(path)
            times.append(time.perf_counter() - began)
        print(f"command line on the file: {statistics.median(times) * 1000:.0f} ms")


def main(linter, root, folder, path, cycles=10):
    programs = [linter] if linter == "ruff" else ["node", str(TOOLS / "ts7/node_modules/.bin/tsc")]
    env = {
        "LSPTAPE_TYPESCRIPT_CMD": "tsc --lsp --stdio",
        "LSPTAPE_PYTHON_CMD": f"{require('ty')} server",
    }
    with Checkout(root, programs, env) as checkout:
        trial = Trial(linter, checkout)
        try:
            trial.compare(folder)
            trial.edit(path, int(cycles))
            trial.time_command_line(path)
        finally:
            trial.daemon.close()
            trial.lsptape.run("stop")


if __name__ == "__main__":
    main(*sys.argv[1:])
