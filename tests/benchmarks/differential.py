"""`lsptape check` against the project's own checker, file by file, as a checkout changes.

Usage: python -m tests.benchmarks.differential FOLDER CHECKER

FOLDER is a checkout with no uncommitted change, whose packages are installed: Python's in `.venv`.
CHECKER is one of tsc, pyright, basedpyright, ty, go and cargo. Its package manager (npm or pnpm,
uv, go, cargo) must be on PATH. lsptape is not told the checker, and no environment is activated for
it. Linters are switched off.

One session, which hears of no edit, checks every source file in each of these states: as it is;
with two new files, which use a module that git ignores and a package; with that module generated;
with the package installed; with the module generated anew and changed; with the package removed; on
a branch with a breaking edit; up to ten commits back; and as it was. The checker then judges the
same state.

A false clean is a line with an error of the checker's that lsptape lacks, in a file that it does
not call unknown. A false error is the reverse, in a file that the checker got through. The exit
status is 1 if there is either. Errors in files where the checker stopped early are listed, but not
counted.
"""

import os
import random
import re
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack, suppress
from posixpath import dirname

from tests.support.agent import Lsptape
from tests.support.breaks import Breaks, Edit
from tests.support.compilers import Error, Go, Pyright, Report, Rust, Ty, TypeScript
from tests.support.dependencies import PROBES

BRANCH = "lsptape-differential"
# A cold server can outlast one `check`.
NOT_YET, ATTEMPTS = re.compile("did not answer within|still starting"), 8
UNKNOWN = re.compile(r"^(\S.*?): unknown: (.*)", re.MULTILINE)


class OwnTsc(TypeScript):
    """The project's own tsc, on each tsconfig. Its errors in any file count, except that a
    config above the nearest one that lists a file does not judge that."""

    def _find_projects(self, name):
        return {}

    def _compile(self):
        checkout, judged, errors = self.checkout, set(), set()
        configs = checkout.git("ls-files", "tsconfig.json", "*/tsconfig.json").split()
        for config in sorted(configs, key=lambda each: -each.count("/")):
            tsc, folder = ["node_modules/.bin/tsc", "--pretty", "false"], dirname(config)
            if '"references"' in checkout.read(config):
                checkout.run(*tsc[:1], "--build", config)
            output = self._output(*tsc, "-p", config, "--noEmit", "--listFiles")
            listed = (checkout.relative(each) for each in output.splitlines() if each[0] == "/")
            prefix = f"{folder}/".lstrip("/")
            own = {path for path in listed if path.startswith(prefix)} - judged
            found = (Error(p, int(n), *rest) for p, n, *rest in self.ERROR.findall(output))
            errors |= {e for e in found if e.path in own or not e.path.startswith(prefix)}
            judged |= own
        return Report(errors, set())


class OwnPyright(Pyright):
    """In each folder that has settings for it, as `uv run` would start it."""

    programs, program = (*Pyright.programs, "ty"), "pyright"

    def _compile(self):
        settings = self.checkout.git("grep", "-lE", r"^\[tool\.(based)?pyright", "*pyproject.toml")
        return Report(set().union(*map(self._errors_of, settings.split())), set())

    def _errors_of(self, file):
        self._project = dirname(file) or "."
        return super()._compile().errors

    def _output(self, _, *arguments):
        search = f"PATH={self.checkout.root}/.venv/bin:{self.checkout.env['PATH']}"
        return super()._output("env", search, self.program, "-p", self._project, *arguments)


class OwnBasedpyright(OwnPyright):
    program = "basedpyright"


class OwnTy(Ty):
    programs = OwnPyright.programs


class OwnGo(Go):
    """`go list` keeps an import that no module provides apart from the compiler's errors."""

    def _compile(self):
        report = super()._compile()
        missing = self.ERROR.findall(self.checkout.run("go", "list", "-deps", "./...").stderr)
        report.errors.update(Error(path, int(line), "", text) for path, line, text in missing)
        return report


CHECKERS = {
    "tsc": OwnTsc,
    "pyright": OwnPyright,
    "basedpyright": OwnBasedpyright,
    "ty": OwnTy,
    "go": OwnGo,
    "cargo": Rust,
}


def sources(compiler):
    listed = compiler.checkout.git("ls-files", "-z", "-co", "--exclude-standard").split("\0")
    return {path for path in listed if path.endswith(compiler.suffixes)}


def breaking_edits(compiler, paths):
    breaks = Breaks(compiler.checkout, paths, compiler.syntax, random.Random(1))
    with suppress(IndexError):  # A tiny repository may have no name for it to pick.
        while True:
            yield breaks.pick()
    yield from (Edit(path, f"empty {path}", {path: ""}, {}) for path in sorted(paths))


def make_broken_branch(compiler):
    """Commits an edit that the checker finds fault with. Returns the edited file's folder."""
    checkout, before = compiler.checkout, compiler._compile()
    for edit in breaking_edits(compiler, compiler.sources - before.unreached):
        checkout.show(edit.texts)
        if any(error.path not in edit.texts for error in compiler._compile().new_since(before)):
            break
    checkout.git("checkout", "-B", BRANCH)
    checkout.git("add", "--", *edit.texts)
    checkout.git("-c", "user.name=a", "-c", "user.email=a@example.invalid", "commit", "-m", "Break")
    checkout.git("checkout", "-")
    return dirname(edit.path) or "."


def states(compiler, undo):
    """Brings the checkout into each state, and yields its name."""
    checkout, root = compiler.checkout, compiler.checkout.root
    start = checkout.git("branch", "--show-current").strip() or checkout.commit
    folder = make_broken_branch(compiler)
    undo.callback(checkout.git, "branch", "-D", BRANCH)
    undo.callback(checkout.git, "checkout", "--force", start)
    (package := checkout.scratch / "package").mkdir()
    probe = PROBES[compiler.suffixes[0]](root, folder, package)
    ignores = root / checkout.git("rev-parse", "--git-path", "info/exclude").strip()
    undo.callback(ignores.write_text, ignores.read_text())
    ignores.write_text(ignores.read_text() + "\nprobe_made*\n")

    def remove_probes():
        for path in (*probe.users, probe.generated):
            with suppress(OSError):
                (root / path).unlink()
                os.removedirs((root / path).parent)

    def write(path, text):
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        checkout.write(path, text)

    def manage(command):
        env = os.environ | {"npm_config_ignore_scripts": "true"}
        subprocess.run(command, cwd=root, env=env, check=True, stdout=sys.stderr)

    undo.callback(remove_probes)
    yield "as it is"
    for path, text in probe.users.items():
        write(path, text)
    yield "two new files"
    write(probe.generated, probe.template.format("wanted"))
    yield "generated"
    manage(probe.install)
    try:
        yield "installed"
        write(probe.generated, probe.template.format("other"))
        yield "generated anew"
    finally:
        manage(probe.uninstall)
    yield "uninstalled"
    remove_probes()
    back = checkout.git("rev-list", "--first-parent", "--min-parents=1", "-11", start).split()[-1]
    for name, commit in (("broken branch", BRANCH), ("older commit", back), ("as it was", start)):
        checkout.git("checkout", "--force", commit)
        checkout.git("clean", "-fd")  # What the checker built, where this commit expects no build.
        yield name


def compare(compiler, lsptape):
    """Returns the state's counts, and a line for each difference and each cause of an unknown."""
    compiler.sources = files = sources(compiler)
    for _ in range(ATTEMPTS):
        if not NOT_YET.search(answer := lsptape.run("check", *sorted(files)).stdout):
            break
    report, unknown = compiler._compile(), dict(UNKNOWN.findall(answer))
    named = re.findall(r"^(?:## (.*)|(\S.*?): clean)$", answer, re.MULTILINE)
    assert {*map("".join, named), *unknown} == files, answer

    ours = {(row.path, row.line): row for row in lsptape.rows(answer, "query")}
    theirs = {(error.path, error.line): error for error in report.errors if error.path in files}
    extra = [ours[at] for at in sorted(ours.keys() - theirs.keys())]
    found = {
        "false cleans": [e for at, e in theirs.items() if at not in ours and at[0] not in unknown],
        "false errors": [row for row in extra if row.path not in report.unreached],
        "beyond the checker": [row for row in extra if row.path in report.unreached],
    }
    counts = Counter(files=len(files), unknown=len(unknown), errors=len(theirs))
    counts.update({kind: len(rows) for kind, rows in found.items()})
    lines = [f"{kind}: {row}"[:220] for kind, rows in found.items() for row in rows[:5]]
    causes = Counter(cause.replace(path, "…") for path, cause in unknown.items())
    return counts, lines + [f"{n} unknown: {cause}"[:220] for cause, n in causes.items()]


def main(folder, checker):
    compiler, total = CHECKERS[checker](folder), Counter()
    with compiler.checkout as checkout, ExitStack() as undo:
        lsptape = Lsptape(checkout)
        undo.callback(lsptape.run, "stop")
        for state in states(compiler, undo):
            counts, lines = compare(compiler, lsptape)
            total.update(counts)
            print(f"{state:15}", ", ".join(f"{n} {kind}" for kind, n in counts.items()))
            print("".join(f"    {line}\n" for line in lines), end="", flush=True)
    summary = ", ".join(f"{n} {kind}" for kind, n in total.items())
    print(f"{os.path.basename(checkout.root)} at {checkout.commit}, {checker}: {summary}")
    return bool(total["false cleans"] or total["false errors"])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
