"""What a hook with nothing to say costs, against a bare start of the same Python.

Each case is a whole process, from spawn to exit, fed a real event, with the daemon running and
the real `ty` warm on a file that the session has edited. The cases take turns, so that a busy
machine slows them all alike; the figure is the median. The target is at most 3x. The last rows
have something to do as well, and are there for scale.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.programs import LSPTAPE
from tests.support.workspace import Workspace

ROUNDS = 100


def cases(ws):
    def hook(host, event, tool=None, **fields):
        call = {"tool_name": tool, "tool_input": {"file_path": "calc.py"}} if tool else {}
        event = {"session_id": "default", "cwd": str(ws.root), "hook_event_name": event}
        return [LSPTAPE, "hook", host], json.dumps(event | call | fields).encode()

    return {
        "python -c pass": ([sys.executable, "-c", "pass"], b""),
        "hook: a step (claude)": hook("claude", "PostToolBatch"),
        "hook: before a shell command (codex)": hook("codex", "PreToolUse", "Bash"),
        "hook: after a shell command (codex)": hook("codex", "PostToolUse", "Bash"),
        "hook: after a read (gemini)": hook("gemini", "AfterTool", "read_file"),
        "hook: after a read of 1 MB (gemini)": hook(
            "gemini", "AfterTool", "read_file", tool_response={"llmContent": "x = 1\n" * 175_000}
        ),
        "turn": ([LSPTAPE, "turn"], b""),
        "hook: after a clean edit (claude)": hook("claude", "PostToolUse", "Edit"),
        "edited": ([LSPTAPE, "edited", "calc.py"], b""),
        "check": ([LSPTAPE, "check", "calc.py"], b""),
        "query hover": ([LSPTAPE, "query", "hover", "calc.py", "1", "5"], b""),
    }


def measure(ws):
    ws.write("calc.py", "def add(a: int, b: int) -> int:\n    return a + b\n")
    ws.check("calc.py")
    ws.ask("edited", "calc.py")
    runs = cases(ws)
    times = {name: [] for name in runs}
    for _ in range(ROUNDS):
        for name, (command, stdin) in runs.items():
            started = time.perf_counter()
            done = subprocess.run(
                command, input=stdin, cwd=ws.root, env=ws.env, capture_output=True, check=True
            )
            times[name].append(time.perf_counter() - started)
            assert not done.stderr and not (name.startswith("hook") and done.stdout), done
    return {name: statistics.median(each) for name, each in times.items()}


def main():
    with tempfile.TemporaryDirectory() as folder:
        ws = Workspace(Path(folder))
        try:
            medians = measure(ws)
        finally:
            ws.close()
    print(f"{'':40}{'ms':>7}{'ratio':>8}")
    for name, seconds in medians.items():
        print(f"{name:40}{seconds * 1000:7.1f}{seconds / medians['python -c pass']:7.2f}x")


if __name__ == "__main__":
    main()
