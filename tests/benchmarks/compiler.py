"""Time from a breaking edit until its last broken file is named, beside the command line's.

Usage: python -m tests.benchmarks.compiler FOLDER ENGINE [EDITS], as for `breakage`.

Edits are drawn with a fixed seed, and kept if the compiler says that they break another file.
First, with no server running, the engine's command line is timed once on each: `tsc` on every
project that holds the edited file, `pyright`, `ty check`, `go vet ./...` or `cargo check
--workspace --all-targets`, the last two with the unedited project in their caches. Then lsptape is
warmed by one more such edit, and by a harmless one to each file. For each edit the clock runs
through its hooks and back-to-back steps, until the agent has heard of a new error in every broken
file. If that takes twice the command line's time and 10 s more, it counts as endless, and the exit
status is 1. Further steps are timed for a second, while the sweep goes on, and again once it has
ended. The edit is undone, and all work ends, before the next.
"""

import math
import random
import sys
import time
from statistics import median, quantiles

from tests.support.agent import Agent, Lsptape
from tests.support.breaks import Breaks
from tests.support.compilers import ENGINES


def breaking_edits(compiler):
    """Yields edits, each with the errors that it causes in tracked files."""
    checkout, used = compiler.checkout, set()
    breaks = Breaks(checkout, compiler.editable(), compiler.syntax, random.Random(1))
    while True:
        edit = breaks.pick(avoid=used)
        errors = compiler.report(edit.texts).new_since(compiler.report({}))
        if any(error.path not in edit.texts for error in errors):
            used.add(edit.path)
            yield edit, {error for error in errors if error.path in checkout.tracked}


def rehearse(agent, texts, undo):
    for each in (texts, undo):
        agent.change(each)
        agent.finish()


def race(agent, edit, errors, patience):
    """Returns the seconds until all are named, those of the first step, and the files left."""

    def unnamed(errors, rows):
        named = {row.path for row in rows if any(error.matches(row) for error in errors)}
        return {error for error in errors if error.path not in named}

    began = time.perf_counter()
    errors = unnamed(errors, agent.change(edit.texts))
    edited = ended = time.perf_counter()
    rows = agent.step()
    step = time.perf_counter() - edited
    while errors:
        errors, ended = unnamed(errors, rows), time.perf_counter()
        if errors and ended - began > patience:
            return math.inf, step, {error.path for error in errors}
        rows = errors and agent.step()
    return ended - began, step, set()


def silent_steps(agent, seconds):
    """How long each step that brings no news takes, of those in the next seconds."""
    times, deadline = [], time.perf_counter() + seconds
    while (began := time.perf_counter()) < deadline:
        if not agent.step():
            times.append(time.perf_counter() - began)
    return times


def main(folder, engine, edits=9):
    compiler, results, sweeping, idle = ENGINES[engine](folder), [], [], []
    with compiler.checkout as checkout:
        drawn = breaking_edits(compiler)
        (warm_up, _), *trials = (next(drawn) for _ in range(int(edits) + 1))
        by_hand = [compiler.seconds(edit.texts) for edit, _ in trials]
        checkout.show({})
        lsptape = Lsptape(checkout)
        try:
            agent = Agent(lsptape, "timed")
            rehearse(agent, warm_up.texts, warm_up.undo)
            for edit, _ in trials:
                text = checkout.original(edit.path)
                rehearse(agent, {edit.path: text + "\n"}, {edit.path: text})
            print("command line   lsptape  one step  files")
            for (edit, errors), theirs in zip(trials, by_hand, strict=True):
                ours, step, left = race(agent, edit, errors, 2 * theirs + 10)
                results.append((theirs, ours, step))
                files = len({error.path for error in errors})
                print(f"{theirs:10.2f} s {ours:7.2f} s {step:7.2f} s {files:6}  {edit.title}")
                if left:
                    print(f"    {len(left)} never named:", *sorted(left)[:5])
                sweeping += silent_steps(agent, 1)
                agent.finish()
                idle += silent_steps(agent, 0.3)
                agent.change(edit.undo)
                agent.finish()
        finally:
            lsptape.run("stop")
    theirs, ours, step = map(median, zip(*results, strict=True))
    endless = sum(math.isinf(seconds) for _, seconds, _ in results)
    print(f"{theirs:10.2f} s {ours:7.2f} s {step:7.2f} s         medians of {len(results)}")
    for name, times in {"as the rest is swept": sweeping, "when idle": idle}.items():
        middle, ninth = (quantiles(times, n=10)[n] * 1000 for n in (4, 8))
        print(f"a silent step {name}: median {middle:.0f} ms, 90th percentile {ninth:.0f} ms")
    print(
        f"{checkout.root.name} at {checkout.commit}, {engine}: {theirs / ours:.2f}x the command "
        f"line's speed; {endless} endless; in {checkout.scratch}"
    )
    return bool(endless)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
