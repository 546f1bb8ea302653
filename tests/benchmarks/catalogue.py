"""What the size of the catalogue costs a hook, `status` and a daemon's start.

Usage: python -m tests.benchmarks.catalogue [COMMIT], where COMMIT has a smaller catalogue. Both
versions run in the same untrusted workspace, with every server on PATH that `.tools` has. They take
turns, and the figure is the median of processor time, which load hardly alters. A daemon's start
is its first step, and all that it then does until it is idle.
"""

import json
import resource
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import psutil

from lsptape.recorder.languages import BUILT_IN
from tests.support.programs import REPOSITORY, SEARCH
from tests.support.workspace import Workspace

ROUNDS, STARTS = 15, 5
ELEVEN_LANGUAGES = "5e73fa5"
MAIN = "from lsptape.recorder.cli.main import main; main()"


def processor_seconds():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def measure(ws, versions):
    step = {"session_id": "s", "cwd": str(ws.root), "hook_event_name": "PostToolBatch"}
    times = defaultdict(list)

    def run(version, *arguments):
        """The command's processor time, and its output."""
        home = {"LSPTAPE_HOME": str(ws.home / version), "PYTHONPATH": str(versions[version])}
        started = processor_seconds()
        output = subprocess.check_output(
            [sys.executable, "-P", "-c", MAIN, *arguments],
            input=json.dumps(step).encode(),
            cwd=ws.root,
            env=ws.env | home,
        )
        return processor_seconds() - started, output

    for _ in range(STARTS):
        for version in versions:
            run(version, "stop")
            seconds, _ = run(version, "turn")
            pid = json.loads(run(version, "status", "--json")[1])["daemon"]["pid"]
            times["a daemon's start", version].append(seconds + seconds_until_idle(pid))
    for _ in range(ROUNDS):
        for version in versions:
            times["status", version].append(run(version, "status")[0])
            times["a hook", version].append(run(version, "hook", "claude")[0])
    for version in versions:
        run(version, "stop")
    return {key: statistics.median(each) for key, each in times.items()}


def seconds_until_idle(pid):
    daemon = psutil.Process(pid)
    while daemon.cpu_percent(0.3):
        pass
    return sum(daemon.cpu_times()[:2])


def main(commit=ELEVEN_LANGUAGES):
    with tempfile.TemporaryDirectory() as folder:
        older = Path(folder, "older")
        older.mkdir()
        archive = subprocess.check_output(["git", "archive", commit], cwd=REPOSITORY)
        subprocess.run(["tar", "-x"], input=archive, cwd=older, check=True)
        for files in (20, 20_000):
            ws = Workspace(Path(folder, str(files)))
            ws.env["PATH"] = SEARCH
            kinds = ("py", "ts", "md", "json")
            ws.seed({f"src/{n // 50}/{n}.{kinds[n % 4]}": "\n" for n in range(files)})
            ws.git("add", ".")
            times = measure(ws, {"older": older, "today": REPOSITORY})
            print(f"{files:,} files, {len(BUILT_IN)} entries today")
            for case in dict.fromkeys(case for case, _ in times):
                before, now = times[case, "older"], times[case, "today"]
                print(
                    f"  {case}: {before * 1000:.0f} ms, now {now * 1000:.0f}: {now / before:.2f}x"
                )


if __name__ == "__main__":
    main(*sys.argv[1:])
