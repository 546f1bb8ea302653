"""Other projects' test suites: live, then recorded with `run`, then served with no server.

    tests/offline .venv/bin/python -m tests.benchmarks.suites FOLDER [--runs 20] [SUITE…]

FOLDER holds what the suites need:

    multilspy, serena, pygls, eglot    their checkouts
    v-multilspy, v-serena, v-pygls     an environment with each one, pytest and pytest-asyncio
    black, example                     clones of the projects that multilspy's tests would download
    emacs, elpa                        Emacs 30, and jsonrpc, flymake, project and eldoc, compiled
    servers                            links to uvx, python3.13, jedi-language-server, clangd, ty,
                                       rust-analyzer, typescript-language-server, gopls, go and
                                       pyright-langserver
    uvcache                            uv's cache, after one run of Serena's Python tests online

Each suite runs once live and once recorded, in one copy. It is then served in a new copy for each
run, at another path, with none of those programs on PATH. A run passes if the suite exits 0 with no
miss. Each run's time, that of the whole command, goes to stderr: the live one first. The output of
a run that fails is kept in FOLDER.
"""

import argparse
import re
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from tests.support.programs import LSPTAPE, REPOSITORY, require

# multilspy's tests download their project. This plugin takes it from a clone instead.
NO_DOWNLOADS = """
import os, subprocess
from multilspy.multilspy_utils import FileUtils

def archive(logger, url, target):
    *_, name, _, file = url.split("/")
    command = ["git", "archive", "--format=zip", "--prefix=project/", "-o", target, file[:-4]]
    subprocess.run(command, cwd=os.path.join(os.environ["SUITES"], name), check=True)

FileUtils.download_file = staticmethod(archive)
"""
NO_HISTORY = shutil.ignore_patterns("*.pack")
EGLOT_EXCLUDED = "project-wide-diagnostics-rust\\\\|rust-completion"
SERENA_INCLUDED = (
    "not (pyrefly and (function_parameter or create_user_method or symbols_parameter))"
)


class Suite(NamedTuple):
    """`change` is the one line that differs from the checkout: its file, old text and new."""

    checkout: str
    servers: list[str]
    command: list[str | Path]
    change: tuple[str, str, str] | None = None


def suites(folder):
    def pytest(name, *arguments):
        return [folder / f"v-{name}/bin/python", "-m", "pytest", "-q", "--tb=short", *arguments]

    def ert(selector):
        return [
            folder / "emacs/bin/emacs", "-Q", "--batch", "-L", folder / "elpa", "-L", ".",
            "-l", "eldoc", "-l", "eglot", "-l", "eglot-tests",
            "--eval", f"(ert-run-tests-batch-and-exit (quote {selector}))",
        ]  # fmt: skip

    names = "multilspy_python", "sync_multilspy_python", "sync_multilspy_timeout", "multilspy_go"
    files = [f"tests/multilspy/test_{name}.py" for name in names]
    settings = "ls_specific_settings or {}"
    own_path = '{LanguageServerId.TYPESCRIPT: {"ls_path": "typescript-language-server"}}'
    python = '__import__("os").environ.get("LSPTAPE_SERVER", sys.executable)'
    return {
        "neovim": Suite(
            "",
            ["pyright-langserver"],
            [require("nvim"), "--clean", "-n", "-l", REPOSITORY / "tests/cassette/typing.lua"],
        ),
        "pygls": Suite(
            "pygls",
            [str(folder / "v-pygls/bin/python")],
            pytest("pygls", "tests/e2e"),
            ("tests/conftest.py", "server_cmd = [sys.executable", f"server_cmd = [{python}"),
        ),
        "multilspy": Suite(
            "multilspy",
            ["jedi-language-server", "gopls", "go"],
            pytest("multilspy", "-p", "no_downloads", *files),
        ),
        "eglot": Suite(
            "eglot", ["clangd", "ty", "rust-analyzer"], ert(f'(not "tramp\\\\|{EGLOT_EXCLUDED}")')
        ),
        "eglot-tramp": Suite("eglot", ["clangd"], ert('"tramp"')),
        "serena-typescript": Suite(
            "serena",
            ["typescript-language-server"],
            pytest("serena", "test/solidlsp/typescript", "-k", "not test_file_diagnostics"),
            ("test/conftest.py", settings, f"{own_path} | ({settings})"),
        ),
        "serena-python": Suite(
            "serena", ["uvx"], pytest("serena", "test/solidlsp/python", "-k", SERENA_INCLUDED)
        ),
    }  # fmt: skip


class Bench:
    def __init__(self, folder, scratch):
        self.folder, self.scratch = folder, scratch
        (system := scratch / "bin").mkdir()
        servers = "|".join(path.name for path in (folder / "servers").iterdir())
        for program in Path("/usr/bin").iterdir():
            if not re.match(f"(?:{servers})\\b", program.name):
                (system / program.name).symlink_to(program)
        (scratch / "no_downloads.py").write_text(NO_DOWNLOADS)
        (scratch / "home").mkdir()
        self.env = {
            "PATH": str(system), "HOME": str(scratch / "home"), "LANG": "C.UTF-8",
            "PYTHONPATH": str(scratch), "SUITES": str(folder),
            "UV_CACHE_DIR": str(folder / "uvcache"), "UV_OFFLINE": "1",
        }  # fmt: skip

    def copy(self, suite, name):
        shutil.rmtree(copy := self.scratch / name, ignore_errors=True)
        if not suite.checkout:
            copy.mkdir()
            return copy
        shutil.copytree(self.folder / suite.checkout, copy, symlinks=True, ignore=NO_HISTORY)
        if suite.change:
            file, old, new = copy / suite.change[0], *suite.change[1:]
            text = file.read_text()
            assert text.count(old) == 1
            file.write_text(text.replace(old, new))
        return copy

    def run(self, suite, copy, *through, live=False):
        """The seconds that it took, or None if it failed."""
        path = f"{self.folder}/servers:" * live + self.env["PATH"]
        began = time.monotonic()
        done = subprocess.run(
            [*through, *suite.command], cwd=copy, env=self.env | {"PATH": path},
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
        )  # fmt: skip
        seconds, said = time.monotonic() - began, done.stdout.decode(errors="replace")
        telling = re.findall(r"^.*(?:lsptape run|FAILED|ERROR t|\d+ passed|^Ran ).*", said, re.M)
        print(f"  {seconds:6.1f} s, exit {done.returncode}", *telling, sep="; ", file=sys.stderr)
        if done.returncode:
            (self.folder / f"failed-{time.time_ns()}.log").write_text(said)
        return None if done.returncode else seconds

    def measure(self, name, suite, runs, anew):
        servers = [word for server in suite.servers for word in ("--server", server)]
        run = [LSPTAPE, "run", "--dir", self.folder / "cassettes" / name, *servers, "--mode"]
        if anew:
            self.run(suite, self.copy(suite, "here"), live=True)
            assert self.run(suite, self.copy(suite, "here"), *run, "rewrite", "--", live=True)
        served = [
            self.run(suite, self.copy(suite, f"else whére {n % 2}"), *run, "none", "--")
            for n in range(runs)
        ]
        passed = list(filter(None, served))
        median = statistics.median(passed or [0])
        print(f"{name}: {len(passed)} of {runs} passed, in a median of {median:.1f} s", flush=True)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--served", action="store_true", help="Only serve the last recording.")
    options = parser.parse_intermixed_args()
    known = suites(folder := options.folder.resolve())
    for name in options.names or known:
        with TemporaryDirectory(dir=folder) as scratch:
            Bench(folder, Path(scratch)).measure(
                name, known[name], options.runs, not options.served
            )


if __name__ == "__main__":
    main()
