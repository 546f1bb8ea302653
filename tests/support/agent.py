"""lsptape from the outside: its command in a checkout, and agents as their hooks show them."""

import itertools
import json
import re
import shlex
import subprocess
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from lsptape.recorder.languages.linters import LINTERS
from tests.support.blocks import unfolded
from tests.support.programs import LSPTAPE

ROW = re.compile(r"\s+Error \((\d+):\d+\) \[([^\]]*)\] ?(\S*): (.*)")
MAX_STEPS, MAX_ASKS = 300, 5
BUSY_SECONDS = 0.9  # A step that takes this long ran into its deadline: work is under way.


class Row(NamedTuple):
    """An error, as an agent was told of it."""

    path: str
    line: int
    source: str
    code: str
    message: str
    moment: str  # The hook that gave it, or "query".

    @property
    def is_old(self):
        return self.message.endswith("(already there)")

    def __str__(self):
        return f"{self.path}:{self.line} [{self.source}] {self.code}: {self.message}"


class Lsptape:
    """Linters are off unless asked for: a compiler cannot judge what they find."""

    def __init__(self, checkout, linters=False):
        self.checkout = checkout
        self.tally = Counter()
        if not linters:
            (home := Path(checkout.env["HOME"], ".lsptape")).mkdir(exist_ok=True)
            (home / "lsp.json").write_text(json.dumps({each.name: False for each in LINTERS}))
        self.run("trust")

    def run(self, *arguments, input=""):
        root = self.checkout.root
        env = self.checkout.env | {"CLAUDE_PROJECT_DIR": str(root)}
        command = [LSPTAPE, *map(str, arguments)]
        return subprocess.run(
            command, cwd=root, env=env, input=input, capture_output=True, text=True
        )

    def status(self):
        return json.loads(self.run("status", "--json").stdout or "{}")

    def daemon_pid(self):
        return (self.status().get("daemon") or {}).get("pid")

    def replays(self, session):
        cassette = self.checkout.scratch / f"{session}.jsonl"
        for command in (("export", cassette, "--session", session), ("replay", cassette)):
            if (done := self.run(*command)).returncode:
                print(f"{command[0]} of {session}: {(done.stdout + done.stderr)[-600:]}")
                return False
        return True

    def rows(self, text, moment):
        found, path = [], None
        for line in unfolded(text).splitlines():
            if line.startswith("## "):
                path = line[3:]
            elif row := ROW.match(line):
                found.append(Row(path, int(row[1]), *row.groups()[1:], moment))
            elif "not checked" in line.lower():
                self.tally["notes of files not checked"] += 1
        return found


class Agent:
    """A Claude Code session or one of its sub-agents. Each action returns the errors it heard."""

    _calls = itertools.count()

    def __init__(self, lsptape, session, sub_agent=None):
        self.lsptape, self.checkout = lsptape, lsptape.checkout
        self.session, self.sub_agent = session, sub_agent
        if not sub_agent:
            self.hook("SessionStart", source="startup")
            self.prompt()

    def __str__(self):
        return f"{self.session}/{self.sub_agent}" if self.sub_agent else self.session

    def hook(self, event, **payload):
        payload |= {"hook_event_name": event, "session_id": self.session}
        payload |= {"cwd": str(self.checkout.root)}
        if self.sub_agent:
            payload["agent_id"] = self.sub_agent
        done = self.lsptape.run("hook", "claude", input=json.dumps(payload))
        answer = json.loads(done.stdout.strip() or "{}")
        context = answer.get("hookSpecificOutput", {}).get("additionalContext")
        return self.lsptape.rows(context or answer.get("reason", ""), event)

    def change(self, texts, by_shell=False):
        """Gives each file its text, or deletes it for None. The edit tool can only write one."""
        if by_shell or len(texts) > 1 or None in texts.values():
            command = " && ".join(self._command(path, text) for path, text in texts.items())
            return self._use("Bash", {"command": command}, self.checkout.run, "sh", "-c", command)
        [(path, text)] = texts.items()
        file = {"file_path": str(self.checkout.root / path)}
        return self._use("Edit", file, self.checkout.write, path, text)

    def step(self):
        return self.hook("PostToolBatch")

    def steps(self):
        """Goes on until a step is both silent and quick."""
        rows = []
        for _ in range(MAX_STEPS):
            began = time.monotonic()
            rows += (news := self.step())
            if not news and time.monotonic() - began < BUSY_SECONDS:
                break
        return rows

    def prompt(self):
        return self.hook("UserPromptSubmit", prompt="Go on.")

    def stop(self):
        event = "SubagentStop" if self.sub_agent else "Stop"
        held = self.hook(event, stop_hook_active=False)
        return held and held + self.hook(event, stop_hook_active=True)

    def wait(self):
        """Asks for the session's diagnostics, and again for as long as the answer says to."""
        rows = []
        for _ in range(MAX_ASKS):
            done = self.lsptape.run("query", "diagnostics", "--session", self.session)
            rows += self.lsptape.rows(done.stdout, "query")
            if "Ask again." not in done.stdout:
                break
        return rows

    def finish(self):
        """All that is still to come. A sub-agent gets no prompt after its stop."""
        if self.sub_agent:
            return self.steps() + self.wait() + self.steps() + self.stop()
        return self.steps() + self.stop() + self.wait() + self.prompt() + self.steps()

    def _use(self, tool, arguments, act, *how):
        call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": f"t{next(self._calls)}"}
        self.hook("PreToolUse", **call)
        act(*how)
        return self.hook("PostToolUse", **call)

    def _command(self, path, text):
        if text is None:
            return shlex.join(["rm", path])
        draft = self.checkout.scratch / f"draft-{next(self._calls)}"
        draft.write_bytes(text.encode())
        return shlex.join(["cp", str(draft), path])
