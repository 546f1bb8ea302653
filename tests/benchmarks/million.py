"""Commands on a log of 1,000,000 events, beside one of 10,000, and on one session of 100,000.

A session of 1,000 events is recorded from the scripted server, and copies of it fill each log.
Times are medians of whole processes, taken in turns. The long session is recorded edit by edit;
its resume is the first request to a fresh daemon. Peak memory shows that reading it streams.
"""

import json
import statistics
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

from lsptape.recorder.cli.output import table
from lsptape.recorder.store.files import log_bytes
from tests.store.support import begin, listed, python, scratch_workspace, sql, writing
from tests.support.programs import LSPTAPE

RUNS = 7


def record(ws, events):
    ws.script()
    ws.write("f1.txt", "")
    ws.check("f1.txt")
    step = 0
    while listed(ws.places.log)["default"].events < events:
        for _ in range(max(10, events // 500)):
            step += 1
            ws.edit(f"f{step % 20}.txt", f"ERROR number {step}\n" + "a line of text\n" * 50)
    ws.stop()


def fill(ws, events):
    record(ws, 1000)
    _, *model = [entry.event for entry in ws.entries("default")]
    with writing(ws.places.log) as writer:
        for number in range(events // len(model)):
            begin(writer, f"copy-{number}", *model)
            writer.wait()
    ws.check("f1.txt")
    ws.turn()


def timed(action, *arguments, **options):
    began = time.perf_counter()
    result = action(*arguments, **options)
    assert not getattr(result, "returncode", 0), result
    return time.perf_counter() - began


def hook(ws):
    ws.write("f1.txt", f"ERROR at {time.time()}\n")
    event = {"session_id": "hooked", "cwd": str(ws.root), "hook_event_name": "PostToolUse"}
    event |= {"tool_name": "Write", "tool_input": {"file_path": str(ws.root / "f1.txt")}}
    result = ws.run("hook", "claude", input=json.dumps(event))
    assert "DIAGNOSTICS" in result.stdout, result


def start(ws):
    ws.stop()
    return timed(ws.run, "turn")


def peak_megabytes(ws, *arguments):
    """Through a small parent, since a child's peak starts at the size of its parent."""
    parent = python(
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [*parent, LSPTAPE, *arguments]
    return int(subprocess.check_output(command, cwd=ws.root, env=ws.env)) / 1000


def scale():
    actions = {
        "why": lambda ws: timed(ws.run, "why", "f1.txt"),
        "status": lambda ws: timed(ws.run, "status"),
        "sessions": lambda ws: timed(ws.run, "sessions"),
        "a hook": lambda ws: timed(hook, ws),
        "a daemon start": start,
    }
    with ExitStack() as stack:
        both = [stack.enter_context(scratch_workspace()) for _ in range(2)]
        for ws, events in zip(both, (9000, 1_000_000), strict=True):
            fill(ws, events)
        rows = []
        for label, action in actions.items():
            runs = [[action(ws) for ws in both] for _ in range(RUNS)]
            small, large = (1000 * statistics.median(each) for each in zip(*runs, strict=True))
            rows.append([label, f"{small:.0f} ms", f"{large:.0f} ms", f"{large / small:.2f}x"])
        table(["", "10,000 events", "1,000,000", "Ratio (goal: 2x)"], rows)
        log = Path(both[1].places.log)
        before, seconds = log_bytes(log), timed(both[1].run, "prune", "--max-size", "10MB")
        print(f"prune took {before / 1e6:.0f} MB to {log_bytes(log) / 1e6:.1f} in {seconds:.1f} s")


def long_session(events):
    with scratch_workspace() as ws:
        record(ws, events)
        peaks = [peak_megabytes(ws, command, "tape.jsonl") for command in ("export", "replay")]
        resumes = []
        for _ in ("from its snapshot", "without"):
            ws.ask("status")
            resumes.append(timed(ws.ask, "compacted"))
            ws.stop()
            sql(ws.places.log, "DELETE FROM snapshots")
        assert listed(ws.places.log)["default"].events > events  # It was resumed, not replaced.
    return [f"{events:,}", *(f"{s:.2f} s" for s in resumes), *(f"{mb:.0f} MB" for mb in peaks)]


def main():
    scale()
    print()
    table(
        ["Events", "Resume (goal: 1 s)", "with no snapshot", "Peak of export", "of replay"],
        [long_session(10_000), long_session(100_000)],
    )


if __name__ == "__main__":
    main()
