"""Five tasks of an agent, on real libraries: calls, characters and time, beside two peers.

Each contender is an MCP server on its own copy of the library and the same language server. It is
given the symbol's file and position, and takes the shortest route that its tools have. Where they
have none it gets a shell's `mv` or `grep`, at one call each. Characters are those of arguments and
answers, less the workspace's own path. lsptape's hooks count as a call whenever they say anything.

lsptape's answer to an edit holds the diagnostics of the first five changed files. The peers' does
not, so a rename and a move have a second figure, *checked*, which adds asking for those. *In
servers* is the part of lsptape's time in which it waited for a reply.

A task is right if its answer has every use, or every file that the compiler finds broken; or if
its edit is made and the compiler has no new error. Each is run once to warm up, and then ROUNDS
times, for the median. Usage: python -m tests.benchmarks.tasks [ROUNDS [LIBRARY [CONTENDER]]]
"""

import json
import re
import statistics
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from tests.benchmarks import contenders
from tests.benchmarks.edit import FASTER_SERVERS, SERVERS
from tests.support import projects
from tests.support.programs import LSPTAPE, require
from tests.support.workspace import Workspace

CHECKED_FILES = 5


class Case(NamedTuple):
    """`symbol` is defined in the project's target, and `user` imports it with `statement`."""

    project: projects.Project
    symbol: str
    user: str
    statement: str
    # What gives the symbol one more parameter, and how importers name its module.
    signature: tuple[str, str]
    module: str
    compiler: list[str]

    @property
    def file(self):
        return self.project.target


def cases():
    yield Case(
        projects.npm_library("rxjs", "src/internal/util/executeSchedule.ts"),
        "executeSchedule",
        "src/internal/operators/observeOn.ts",
        "import { executeSchedule } from '../util/executeSchedule';\n",
        ("function executeSchedule(", "function executeSchedule(added: symbol,"),
        r"(?<=/){}(?=')",
        [FASTER_SERVERS["typescript"], "-p", "."],
    )
    yield Case(
        projects.pypi_library("packaging", "packaging/utils.py"),
        "canonicalize_name",
        "packaging/markers.py",
        "from .utils import canonicalize_name\n",
        ("def canonicalize_name(", "def canonicalize_name(added: int, "),
        r"\b{}\b",
        [require("ty"), "check", "--output-format", "concise"],
    )


class Tally:
    """Counts a contender's calls. `answers` are those of the task under way."""

    def begin(self):
        self.calls, self.characters, self.seconds, self.answers = 0, 0, 0.0, ""

    def count(self, given, work):
        began = time.perf_counter()
        answer = work()
        self.seconds += time.perf_counter() - began
        self.calls += bool(given or answer)
        self.characters += len((given + answer).replace(f"{self.ws.root}/", ""))
        self.answers += answer
        return answer

    def call(self, tool, **arguments):
        def work():
            result = self.ask("tools/call", name=tool, arguments=arguments)["result"]
            return "".join(part["text"] for part in result["content"])

        return self.count(json.dumps(arguments, separators=(",", ":")), work)

    def shell(self, command):
        options = {"shell": True, "cwd": self.ws.root, "capture_output": True, "text": True}
        return self.count(command, lambda: subprocess.run(command, **options).stdout)

    def named(self, answer):
        """The library's files that an answer names."""
        return [path for path in self.case.project.files if path in answer]

    def settle(self, paths):
        """Lets it take in changes that are no part of a task."""
        self.check(paths)


class Lsptape(Tally, contenders.McpPeer):
    def __init__(self, ws, project):
        self.connect(ws, LSPTAPE, "mcp")

    def callers(self):
        self.call("lsp", operation="findReferences", symbol=self.case.symbol)

    def rename(self, new):
        self.call("lsp_edit", operation="rename", symbol=self.case.symbol, new_name=new)

    def move(self, new):
        self.call("lsp_edit", operation="moveFile", file_path=self.case.file, new_name=new)

    def add_import(self):
        fix = {"operation": "codeAction", "file_path": self.case.user}
        if titles := re.findall(r'  - "(.*)"', self.call("lsp_edit", **fix, query="import")):
            self.call("lsp_edit", **fix, query=titles[0])

    def breakage(self, broken):
        self.count("", lambda: self.ws.ask("edited", self.case.file)["text"])
        deadline = time.monotonic() + 60
        while not broken <= set(self.named(self.answers)) and time.monotonic() < deadline:
            self.count("", self.ws.turn)

    def check(self, paths):
        pass

    def settle(self, paths):
        self.ws.ask("edited", *paths)
        self.ws.query("diagnostics")

    def in_servers(self, since):
        waiting, total, last = set(), 0, since
        for entry in self.ws.entries("default"):
            if entry.at >= since and entry.event.kind in ("sent", "received"):
                total, last = total + (entry.at - last) * bool(waiting), entry.at
                message = entry.event.message
                if entry.event.kind == "sent" and {"id", "method"} <= message.keys():
                    waiting.add((entry.event.server, message["id"]))
                elif "method" not in message:
                    waiting.discard((entry.event.server, message["id"]))
        return total


class Serena(Tally, contenders.Serena):
    def callers(self):
        place = {"name_path": self.case.symbol, "relative_path": self.case.file}
        return self.call("find_referencing_symbols", **place | self.overload)

    @property
    def overload(self):
        overloads = self.case.project.files[self.case.file].count(self.case.signature[0])
        return {"name_path": f"{self.case.symbol}[0]"} if overloads > 1 else {}

    def rename(self, new):
        place = {"name_path": self.case.symbol, "relative_path": self.case.file}
        self.call("rename_symbol", **place | self.overload, new_name=new)

    def move(self, new):
        self.shell(f"mv {self.case.file} {new}")
        needle = self.case.module.format(Path(self.case.file).stem)
        self.call("replace_in_files", needle=needle, repl=Path(new).stem, mode="regex")

    def add_import(self):
        self.call("find_symbol", name_path_pattern=self.case.symbol)
        line = last_import(self.ws, self.case)
        change = {"needle": line, "repl": line + self.case.statement, "mode": "literal"}
        self.call("replace_content", relative_path=self.case.user, **change)

    def breakage(self, broken):
        self.check({self.case.file, *self.named(self.callers())})

    def check(self, paths):
        for path in paths:
            self.call("get_diagnostics_for_file", relative_path=path, min_severity=2)


class AgentLsp(Tally, contenders.AgentLsp):
    @property
    def place(self):
        text = self.ws.read(self.case.file)
        before = text[: text.index(self.case.signature[0]) + len(self.case.signature[0]) - 2]
        line, column = before.count("\n") + 1, len(before.rpartition("\n")[2]) + 1
        return {"file_path": f"{self.ws.root}/{self.case.file}", "line": line, "column": column}

    def callers(self):
        self.call("find_references", **self.place)
        self.shell(f"grep -rnw {self.case.symbol} *")  # Its answer has no lines.

    def rename(self, new):
        before = self.ws.read(self.case.file)
        answer = self.call("rename_symbol", **self.place, new_name=new)
        if self.ws.read(self.case.file) == before and answer.startswith("{"):
            self.call("apply_edit", workspace_edit=json.JSONDecoder().raw_decode(answer)[0])

    def move(self, new):
        self.shell(f"mv {self.case.file} {new}")
        old = Path(self.case.file).stem
        pattern = self.case.module.format(old)
        for row in self.shell(f'grep -rP "{pattern}" *').splitlines():
            path, _, line = row.partition(":")
            change = {"old_text": line, "new_text": re.sub(pattern, Path(new).stem, line)}
            self.call("apply_edit", file_path=f"{self.ws.root}/{path}", **change)

    def add_import(self):
        self.call("find_symbol", query=self.case.symbol)
        line = last_import(self.ws, self.case)
        change = {"old_text": line, "new_text": line + self.case.statement}
        self.call("apply_edit", file_path=f"{self.ws.root}/{self.case.user}", **change)

    def breakage(self, broken):
        self.check({self.case.file, *self.named(self.call("find_references", **self.place))})

    def check(self, paths):
        for path in paths:
            self.call("get_diagnostics", file_path=f"{self.ws.root}/{path}")


def last_import(ws, case):
    return re.findall(r"^(?:import|from) .*\n", ws.read(case.user), re.MULTILINE)[-1]


def errors(ws, case):
    """The compiler's count for each file."""
    output = subprocess.run(case.compiler, cwd=ws.root, env=ws.env, capture_output=True, text=True)
    return Counter(re.findall(r"^([\w/.]+)[:(]\d+.*error", output.stdout, re.MULTILINE))


def changed(ws, case):
    files = {str(p.relative_to(ws.root)) for p in ws.root.rglob(f"*{case.project.language.suffix}")}
    return sorted(path for path in files if ws.read(path) != case.project.files.get(path))


def run_task(task, agent, ws, case, known, judge):
    """Returns whether it was right; unless told to `judge`, as far as shows with no compiler."""
    files, symbol = case.project.files, case.symbol
    if task == "callers":
        agent.begin()
        agent.callers()
        lines = (line.strip() for text in files.values() for line in text.splitlines())
        calls = [line for line in lines if re.search(rf"(?<!function )(?<!def )\b{symbol}\(", line)]
        return all(
            line in agent.answers or json.dumps(line)[1:-1] in agent.answers for line in calls
        )
    if task == "signature":
        ws.write(case.file, files[case.file].replace(*case.signature))
        broken = known.get("broken") or set(errors(ws, case) - known["errors"])
        known["broken"] = broken
        agent.begin()
        agent.breakage(broken)
        return broken <= set(agent.named(agent.answers)) | {case.file}
    if task == "import":
        ws.write(case.user, files[case.user].replace(case.statement, ""))
        agent.settle([case.user])
    agent.begin()
    moved = str(Path(case.file).with_stem("moved"))
    {"rename": lambda: agent.rename("renamed"), "move": lambda: agent.move(moved)}.get(
        task, agent.add_import
    )()
    is_made = task == "import" or len(changed(ws, case)) > 2
    return is_made and not (judge and errors(ws, case).total() > known["errors"].total())


def measure(contender, case, rounds):
    with TemporaryDirectory(prefix="lsptape-benchmark-") as folder:
        ws = Workspace(Path(folder))
        ws.install(SERVERS[case.project.language.name])
        ws.seed(case.project.files)
        agent, known = contender(ws, case.project), {"errors": errors(ws, case)}
        agent.case = case
        for task in "callers", "rename", "move", "import", "signature":
            runs = []
            for number in range(rounds + 1):
                since = time.time()
                is_right = run_task(task, agent, ws, case, known, judge=number == 0)
                row = [agent.calls, agent.characters, agent.seconds * 1000]
                since = time.time() - agent.seconds - 0.05 if task == "import" else since
                paths = changed(ws, case)
                if contender is Lsptape:
                    row += [0, 0, min(agent.in_servers(since), agent.seconds) * 1000]
                else:
                    agent.check(paths[:CHECKED_FILES] if task in ("rename", "move") else [])
                    row += [agent.calls, agent.characters, agent.seconds * 1000]
                runs.append((is_right, row))
                for path in set(paths) - case.project.files.keys():
                    (ws.root / path).unlink()
                restored = {*paths, case.file} & case.project.files.keys() if paths else ()
                ws.seed({path: case.project.files[path] for path in restored})
                agent.settle(sorted(restored) or [case.file])
            medians = map(statistics.median, zip(*(row for _, row in runs[1:]), strict=True))
            yield task, all(is_right for is_right, _ in runs), *medians
        agent.close()
        ws.close()


def main(rounds=3, library="", only=""):
    for case in (each for each in cases() if library in each.project.name):
        print(f"\n{case.project.name}: calls, characters, ms")
        for contender in (c for c in (Lsptape, Serena, AgentLsp) if only in c.__name__):
            for task, is_right, *figures in measure(contender, case, int(rounds)):
                own, more = (
                    "{:3.0f} {:6.0f} {:6.0f}".format(*each) for each in (figures[:3], figures[3:])
                )
                more = (
                    f"in servers {figures[5]:.0f} ms" if contender is Lsptape else f"checked {more}"
                )
                verdict = "" if is_right else "WRONG"
                print(f"  {contender.__name__:9}{task:10}{own}   {more} {verdict}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
