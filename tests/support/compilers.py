"""Each engine's command line, as the judge of what is broken in a checkout."""

import hashlib
import json
import pickle
import re
import time
from itertools import chain
from pathlib import Path
from posixpath import dirname
from typing import NamedTuple

from tests.support import breaks
from tests.support.checkout import Checkout
from tests.support.programs import TOOLS

# TypeScript gives an error another code if it can suggest a name, as the other's edit may decide.
WITHOUT_SUGGESTION = {"2724": "2305", "2551": "2339", "2552": "2304", "2561": "2353"}


class Error(NamedTuple):
    path: str
    line: int
    code: str  # Empty where the server's codes are not the compiler's.
    message: str

    def matches(self, other):
        """A summary gives only a place, and so no code."""
        code = WITHOUT_SUGGESTION.get(other.code, other.code)
        is_same_code = self.code in ("", code) or not code
        return (self.path, self.line) == (other.path, other.line) and is_same_code

    def __str__(self):
        return f"{self.path}:{self.line} {self.code}: {' '.join(self.message.split())[:200]}"


class Report(NamedTuple):
    errors: set
    unreached: set  # Files that may have more errors than the compiler gave.

    def at(self, place):
        return {error for error in self.errors if error.matches(place)}

    def new_since(self, before):
        """By place and code: an older error whose wording changed is not new."""
        known = {error[:3] for error in before.errors}
        return {e for e in self.errors if e[:3] not in known and e.path not in before.unreached}


class Compiler:
    programs, suffixes, syntax = (), (), None
    env = ()
    stops_early = False

    def __init__(self, folder):
        self.checkout = Checkout(folder, self.programs, dict(self.env))
        self.sources = {path for path in self.checkout.tracked if path.endswith(self.suffixes)}
        git = self.checkout.git("rev-parse", "--absolute-git-dir").strip()
        self._cache = Path(git, "lsptape-judge", f"{type(self).__name__}-{self.checkout.commit}")
        self._reports = {}

    def editable(self):
        return self.sources

    def report(self, state):
        """The verdict on a state, which it may leave on disk. Verdicts are kept under `.git`."""
        return self._remember(self._compile, state)

    def silences(self, state, row):
        """Whether the compiler would give the error, but for the flags used here."""
        return False

    def seconds(self, state):
        """How long a person waits for the command line, having run it before the edit."""
        self.checkout.show({})
        if self.stops_early:  # These are also the ones that keep a cache.
            self._by_hand({})
        self.checkout.show(state)
        began = time.perf_counter()
        self._by_hand(state)
        return time.perf_counter() - began

    def _by_hand(self, state):
        self._compile()

    def _remember(self, compile, state, *arguments):
        key = hashlib.sha256(repr((sorted(state.items()), arguments)).encode()).hexdigest()
        if key not in self._reports:
            if not (file := self._cache / key).exists():
                self.checkout.show(state)
                self._cache.mkdir(parents=True, exist_ok=True)
                file.write_bytes(pickle.dumps(compile(*arguments)))
            self._reports[key] = pickle.loads(file.read_bytes())
        return self._reports[key]

    def _output(self, *command):
        done = self.checkout.run(*command)
        if done.returncode < 0 or (done.returncode and not done.stdout):
            raise RuntimeError(f"{command[0]} failed with {done.returncode}: {done.stderr[-2000:]}")
        return done.stdout


class TypeScript(Compiler):
    """A file is judged by the nearest tsconfig.json, if that includes it.

    Left out are a tsconfig that tsc refuses, one with others beneath it and, where some projects
    share files, those that share none, such as most of a monorepo's examples.
    """

    programs = ("node", "typescript-language-server", "tsc")
    suffixes, syntax = (".ts", ".tsx", ".mts", ".cts"), breaks.TYPESCRIPT
    ERROR = re.compile(r"^(\S.*?)\((\d+),\d+\): error TS(\d+): (.*(?:\n .*)*)", re.MULTILINE)

    def __init__(self, folder):
        super().__init__(folder)
        self.projects = self._remember(self._find_projects, {}, "tsconfig.json")

    def editable(self):
        return {path for project in self.projects for path in self._own(project)}

    def report(self, state):
        found = ((each, self._errors(each, state)) for each in self.projects)
        errors = {
            error for each, errors in found for error in errors if _is_under(error.path, each)
        }
        return Report(errors, self.checkout.tracked - self.editable())

    def silences(self, state, row):
        """Also those of a project that only imports the file."""
        holders = [each for each in self.projects if _is_under(row.path, each)]
        errors = (self._errors(each, state) for each in self.projects)
        rootless = (self._errors(each, state, False) for each in holders)
        return any(error.matches(row) for each in chain(errors, rootless) for error in each)

    def _errors(self, project, state, has_root=True):
        return self._remember(self._compile, self._seen_by(project, state), project, has_root)

    def _by_hand(self, state):
        for project in self.projects:
            if self._seen_by(project, state):
                self._compile(project)

    def _compile(self, project, has_root=True):
        """Without a rootDir, TypeScript 7 stops at the sources that come from sibling projects."""
        output = self._tsc(project, *["--rootDir", "."] * has_root)
        errors = {
            Error(path, int(line), WITHOUT_SUGGESTION.get(code, code), message)
            for path, line, code, message in self.ERROR.findall(output)
        }
        is_refused = output.startswith("error") or any(e.path.endswith(".json") for e in errors)
        if is_refused and has_root:
            raise RuntimeError(f"tsc refuses {project}: {output[:2000]}")
        return errors

    def _find_projects(self, name):
        """Each project's folder, with the tracked files that it compiles."""
        folders = {dirname(p) for p in self.checkout.tracked if Path(p).name == name}
        projects = {}
        for folder in sorted(folders):
            if not any(_is_under(other, folder) for other in folders - {folder}):
                listed = self._tsc(folder, "--rootDir", ".", "--listFilesOnly").splitlines()
                if not any("error TS" in line for line in listed):
                    projects[folder] = self.sources & set(map(self.checkout.relative, listed))
        linked = {
            folder: files
            for folder, files in projects.items()
            if any(files & projects[other] for other in projects if other != folder)
        }
        return linked or projects

    def _tsc(self, project, *more):
        return self._output("tsc", "-p", project or ".", "--noEmit", "--pretty", "false", *more)

    def _own(self, project):
        return {path for path in self.projects[project] if _is_under(path, project)}

    def _seen_by(self, project, state):
        folders = set(map(dirname, self.projects[project]))
        return {path: text for path, text in state.items() if dirname(path) in folders}


class TypeScript7(TypeScript):
    programs = ("node", str(TOOLS / "ts7/node_modules/.bin/tsc"))
    env = (("LSPTAPE_TYPESCRIPT_CMD", "tsc --lsp --stdio"),)  # Even where the project has its own.


class Pyright(Compiler):
    programs = ("node", "pyright-langserver", "pyright")
    suffixes, syntax = (".py",), breaks.PYTHON

    def _compile(self):
        found = json.loads(self._output("pyright", "--outputjson"))["generalDiagnostics"]
        return Report({self._error(each) for each in found if each["severity"] == "error"}, set())

    def _error(self, found):
        path, line = self.checkout.relative(found["file"]), found["range"]["start"]["line"] + 1
        return Error(path, line, found.get("rule", ""), found["message"])


class Ty(Compiler):
    programs, suffixes, syntax = ("ty",), (".py",), breaks.PYTHON
    env = (("LSPTAPE_PYTHON_CMD", "ty server"),)  # Even where the project is set up for pyright.
    ERROR = re.compile(r"^(\S+?):(\d+):\d+: error\[(\S+)\] (.*)", re.MULTILINE)

    def _compile(self):
        # Unless told, ty prefers the environment that it is installed in to the project's.
        options = "--output-format", "concise", "--python", ".venv"
        found = self.ERROR.findall(self._output("ty", "check", *options))
        return Report({Error(path, int(line), *rest) for path, line, *rest in found}, set())


class Go(Compiler):
    """Timed on `go vet`, but judged by compiling packages and tests, which gives every error."""

    programs, suffixes, syntax = ("go", "gopls"), (".go",), breaks.GO
    env = (("CGO_ENABLED", "0"), ("GOPROXY", "off"), ("GOTOOLCHAIN", "local"))
    stops_early = True
    ERROR = re.compile(r"^(\S+\.go):(\d+):\d+: (.*)", re.MULTILINE)

    def editable(self):
        return self.sources - self.report({}).unreached

    def _by_hand(self, state):
        self.checkout.run("go", "vet", "./...")

    def _compile(self):
        flags = ["-e", "-test", "-export", "-gcflags=-e -N -l -dwarf=false"]
        output = self._output("go", "list", *flags, "-json=Dir,GoFiles,Export,Error", "./...")
        errors, reached = set(), set()
        for package in json.loads("[" + output.replace("\n}\n{", "},{") + "]"):
            found = self.ERROR.findall(package.get("Error", {}).get("Err", ""))
            errors |= {Error(self.checkout.relative(p), int(n), "", text) for p, n, text in found}
            if found or "Export" in package:
                files = (Path(package["Dir"], name) for name in package.get("GoFiles", ()))
                reached |= set(map(self.checkout.relative, files))
        return Report(errors, self.sources - reached)


class Rust(Compiler):
    """rustc may stop at any phase, so once there is an error no file counts as fully judged."""

    programs, suffixes, syntax = ("cargo", "rustc", "rust-analyzer"), (".rs",), breaks.RUST
    env = (("CARGO_NET_OFFLINE", "true"),)
    stops_early = True

    def _compile(self):
        target = Path(self.checkout.env["HOME"], "target")
        flags = ["--workspace", "--all-targets", "--keep-going", f"--target-dir={target}"]
        errors = set()
        for line in self._output("cargo", "check", *flags, "--message-format=json").splitlines():
            found = json.loads(line).get("message", {})
            if found.get("level") == "error":
                spans = (self._in_checkout(span) for span in found["spans"] if span["is_primary"])
                errors |= {Error(path, line, "", found["message"]) for path, line in spans}
        return Report(errors, self.sources if errors else set())

    def _in_checkout(self, span):
        """An error inside a library's macro belongs where the macro was called."""
        while (path := self.checkout.relative(span["file_name"])) not in self.sources:
            if not span["expansion"]:
                break
            span = span["expansion"]["span"]
        return path, span["line_start"]


def _is_under(path, folder):
    return not folder or path.startswith(f"{folder}/")


ENGINES = {
    "typescript": TypeScript,
    "typescript-7": TypeScript7,
    "pyright": Pyright,
    "ty": Ty,
    "go": Go,
    "rust": Rust,
}
