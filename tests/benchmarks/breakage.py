"""Two agents break other files of a real project, and its compiler judges what they heard.

Usage: python -m tests.benchmarks.breakage FOLDER ENGINE [EDITS [SEED [SHARE]]]. FOLDER is a clean,
installed checkout, and ENGINE one of typescript, typescript-7, pyright, ty, go and rust. SHARE is
the most edits that one agent makes in a round: 4, or 2 where the compiler stops early.

In a round, one agent makes a few breaking edits and at once the other does, by the edit tool or
the shell. They are two sessions, or a session and its sub-agent. Now and then one takes a step, or
the daemon is killed. Both then hear all there is: steps, a stop, `diagnostics` with no file, and a
prompt. Then they undo their edits, last first, and listen again. Undoing does not count in EDITS.

The compiler runs afterwards, on the state after each agent's share of a round, and on a state in
between only to confirm a fault. Its verdicts are kept in `.git/lsptape-judge`, so a seed is
cheaper the second time; delete that after reinstalling the project or the compiler.

  missed          An agent's edits gave a file errors that lasted to the round's end, and it heard
                  of none of them, or only as `(already there)`.
  false           An agent heard of an error that the compiler does not give. A row for a file
                  that the compiler did not reach is counted as unjudged.
  wrongly blamed  A hook gave an agent, unmarked, an error that none of its edits brought about.
                  One that came with the other's edit, but needs the agent's too, is counted apart.

Exits 1 on any fault, or if a session does not replay. Memory is sampled five times a second.
SIGUSR1 makes the round under way the last.
"""

import contextlib
import itertools
import random
import signal
import sys
import threading
from collections import Counter, defaultdict
from typing import NamedTuple

import psutil

from tests.support.agent import Agent, Lsptape
from tests.support.breaks import Breaks
from tests.support.compilers import ENGINES

SESSIONS = ("first", "second")
SHELL_CHANCE, STEP_CHANCE, KILL_CHANCE, SUB_AGENT_CHANCE = 0.3, 0.3, 0.08, 0.3


class Move(NamedTuple):
    """One change, and what anyone heard between it and the next."""

    agent: Agent
    title: str
    before: dict
    after: dict
    heard: list  # Of (agent, row).


class Round(NamedTuple):
    breaking: list
    undoing: list


class Memory(threading.Thread):
    """Peak resident MB of the daemon, and of each of its descendants when their sum peaked."""

    def __init__(self, lsptape):
        super().__init__(daemon=True)
        self.lsptape, self.done = lsptape, threading.Event()
        self.of_daemon, self.of_servers = 0, []

    def run(self):
        while not self.done.wait(0.2):
            if pid := self.lsptape.daemon_pid():
                with contextlib.suppress(psutil.Error):
                    self._follow(psutil.Process(pid))

    def _follow(self, daemon):
        while daemon.status() != psutil.STATUS_ZOMBIE and not self.done.wait(0.2):
            servers = []
            for child in daemon.children(recursive=True):
                with contextlib.suppress(psutil.Error):
                    servers.append(child.memory_info().rss // 10**6)
            self.of_servers = max(self.of_servers, servers, key=sum)
            self.of_daemon = max(self.of_daemon, daemon.memory_info().rss // 10**6)


class Soak:
    def __init__(self, compiler, lsptape, seed, share):
        self.lsptape, self.tally, self.random = lsptape, lsptape.tally, random.Random(seed)
        self.breaks = Breaks(compiler.checkout, compiler.editable(), compiler.syntax, self.random)
        self.longest_share = share or (2 if compiler.stops_early else 4)  # One edit hides the next.
        self.sessions = [Agent(lsptape, name) for name in SESSIONS]

    def rounds(self, edits):
        enough = threading.Event()
        signal.signal(signal.SIGUSR1, lambda *_: enough.set())
        while self.tally["edits"] < edits and not enough.is_set():
            yield self._round(edits)
            print(f"played {self.tally['edits']} of {edits} edits", file=sys.stderr)

    def _round(self, edits):
        agents = list(self.sessions)
        if self.random.random() < SUB_AGENT_CHANCE:
            agents[1] = Agent(self.lsptape, SESSIONS[0], f"sub-{self.tally['edits']}")
        self.random.shuffle(agents)
        round, made, state = Round([], []), [], {}
        for agent in agents:
            share = self.random.randint(1, self.longest_share)
            for _ in range(min(share, edits - self.tally["edits"])):
                made.append(edit := self.breaks.pick(avoid=state))
                after = state | edit.texts
                round.breaking.append(self._move(agent, edit.title, edit.texts, state, after))
                state = after
                self.tally["edits"] += 1
        self._finish(agents, round.breaking[-1])
        for edit, move in zip(made[::-1], round.breaking[::-1], strict=True):
            title = f"undo: {edit.title}"
            round.undoing.append(self._move(move.agent, title, edit.undo, move.after, move.before))
        self._finish(agents, round.undoing[-1])
        return round

    def _move(self, agent, title, texts, before, after):
        by_shell, kills, steps = (
            self.random.random() < chance for chance in (SHELL_CHANCE, KILL_CHANCE, STEP_CHANCE)
        )
        pid = kills and self.lsptape.daemon_pid()
        rows = agent.change(texts, by_shell)
        if pid:
            with contextlib.suppress(psutil.NoSuchProcess):
                psutil.Process(pid).kill()
                self.tally["kills"] += 1
        if steps:
            rows += agent.step()
        title += ", by shell" * by_shell + ", kill" * bool(pid) + ", step" * steps
        return Move(agent, title, before, after, [(agent, row) for row in rows])

    def _finish(self, agents, move):
        for agent in sorted(agents, key=lambda agent: bool(agent.sub_agent)):
            for row in agent.finish():
                is_the_sessions = agent.sub_agent and row.moment == "query"
                move.heard.append((self.sessions[0] if is_the_sessions else agent, row))


class Judge:
    def __init__(self, compiler, tally):
        self.report, self.tally = compiler.report, tally
        self.tracked, self.silences = compiler.checkout.tracked, compiler.silences
        self.faults = Counter({"missed": 0, "false": 0, "wrongly blamed": 0})
        self._revived = defaultdict(set)  # Older errors that an agent's undoing brought back.

    def judge(self, number, round):
        moves = round.breaking + round.undoing
        faults = [*self._missed(round.breaking)]
        for share in _shares(round.undoing):
            returned = self.report({}).errors - self.report(share[0].before).errors
            self._revived[share[0].agent] |= returned
        firsts = {}  # A fault that an agent hears again in the round counts once.
        for index, move in enumerate(moves):
            for agent, row in move.heard:
                if kind := self._fault(agent, row, moves, index):
                    detail = f"{agent}, at {row.moment} after {index + 1}: {row}"
                    firsts.setdefault((kind, agent, row.path, row.line, row.code), (kind, detail))
        if faults := [*faults, *firsts.values()]:
            print(f"round {number}")
            for index, move in enumerate(moves, 1):
                print(f"  {index}. {move.agent}: {move.title}")
            for kind, detail in faults:
                print(f"  {kind}: {detail}", flush=True)
                self.faults[kind] += 1

    def _missed(self, moves):
        lasting = {error[:3] for error in self.report(moves[-1].after).errors}
        for share in _shares(moves):
            maker, before, after = share[0].agent, share[0].before, share[-1].after
            caused = defaultdict(list)
            for error in sorted(self.report(after).new_since(self.report(before))):
                if error[:3] in lasting and error.path in self.tracked:
                    caused[error.path].append(error)
            heard = [row for move in moves for agent, row in move.heard if agent is maker]
            for path, errors in caused.items():
                self.tally["other files broken" if path not in after else "own files broken"] += 1
                rows = [row for row in heard if any(error.matches(row) for error in errors)]
                moments = {row.moment for row in rows if not row.is_old}
                self.tally["files heard only by asking"] += moments == {"query"}
                if not moments:
                    how = "heard it as already there" if rows else "never heard"
                    yield "missed", f"{maker} {how}: {errors[0]} (of {len(errors)})"

    def _fault(self, agent, row, moves, index):
        self.tally["rows"] += 1
        shares = _shares(moves[: index + 1])
        whole = _shares(moves)[len(shares) - 1]
        if not self.report(whole[-1].after).at(row):
            report = self.report(moves[index].after)
            if not report.at(row):
                states = whole[-1].after, moves[index].after
                is_open = row.path in report.unreached or any(self.silences(s, row) for s in states)
                # A row from rustc itself is the compiler's word, so it must be there.
                if not is_open or row.source == "rustc":
                    return "false"
                self.tally["rows unjudged"] += 1
                return None
        if row.is_old or row.moment == "query":
            return None
        spans = [*shares[:-1], whole, *([move] for move in moves[: index + 1])]
        is_own = any(error.matches(row) for error in self._revived[agent]) or any(
            self._may_cause(span, row) for span in spans if span[0].agent is agent
        )
        if not is_own and self._needs(agent, row, moves[: index + 1]):
            self.tally["rows that need both agents' edits"] += 1
            return None
        return None if is_own else "wrongly blamed"

    def _needs(self, agent, row, moves):
        """Whether the error goes with the agent's standing edits, as one in a moved file does."""
        own = {p for move in moves if move.agent is agent for p in move.after.keys() - move.before}
        state = moves[-1].after
        without = self.report({path: text for path, text in state.items() if path not in own})
        is_gone = row.path not in without.unreached - state.keys() and not without.at(row)
        return is_gone and bool(self.report(state).at(row))

    def _may_cause(self, moves, row):
        before, after = self.report(moves[0].before), self.report(moves[-1].after)
        is_hidden = row.path in after.unreached and not before.at(row)
        return is_hidden or bool(after.at(row) - before.at(row))


def _shares(moves):
    """Runs of one agent's moves, all of them breaking or all undoing."""
    runs = itertools.groupby(moves, lambda move: (move.agent, len(move.after) > len(move.before)))
    return [list(run) for _, run in runs]


def main(folder, engine, edits=300, seed=1, share=0):
    compiler = ENGINES[engine](folder)
    with compiler.checkout as checkout:
        lsptape = Lsptape(checkout)
        (memory := Memory(lsptape)).start()
        try:
            rounds = list(Soak(compiler, lsptape, int(seed), int(share)).rounds(int(edits)))
            memory.done.set()
            servers = Counter(
                str(each["command"]) for each in lsptape.status()["servers"] if each["pid"]
            )
            replays = all(map(lsptape.replays, SESSIONS))
        finally:
            lsptape.run("stop")
        judge = Judge(compiler, lsptape.tally)
        for number, round in enumerate(rounds, 1):
            judge.judge(number, round)
    print(
        f"{checkout.root.name} at {checkout.commit}, {engine}, seed {seed}; in {checkout.scratch}"
    )
    for counts in (servers, lsptape.tally, judge.faults):
        print("  " + ", ".join(f"{name}: {count}" for name, count in counts.items()))
    parts = memory.of_servers
    print(f"  peak MB: servers {sum(parts)} {parts}, daemon {memory.of_daemon}")
    print(f"  replays identically: {replays}")
    return not replays or any(judge.faults.values())


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
