"""Runs each `sh` block of the walk-through. In the `text` block after it, `...` is any text."""

import re
import subprocess

from tests.support.programs import REPOSITORY, require


def test_the_walkthrough(ws):
    ws.install("lsptape", "pytest", "ty", "cat", "mkdir")
    page = (REPOSITORY / "docs/walkthrough.md").read_text()
    steps = re.findall(r"```sh\n(.*?)```\n\n```text\n(.*?)```", page, re.DOTALL)
    assert len(steps) == page.count("```sh") > 0

    for commands, expected in steps:
        command = [require("sh"), "-ec", commands]
        run = subprocess.run(command, cwd=ws.root, env=ws.env, capture_output=True, text=True)
        assert run.returncode == 0, run.stdout + run.stderr
        pattern = ".*?".join(map(re.escape, expected.split("...")))
        assert re.fullmatch(pattern, run.stdout, re.DOTALL), f"{commands}gave\n{run.stdout}"
