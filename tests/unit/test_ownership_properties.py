"""Random interleavings of agents, commands, git, refusals and kills: no caused error is lost.

A file is lines of `HAS word` and `NEEDS word`. Needing what no file has is an error, and `x_y`
needs both words, so two changes can each cause the same error. `Daemon` records the facts that the
real one would, and `World` knows who really caused each error.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule
from msgspec.structs import replace

from lsptape.recorder.daemon.history import History, Replaced, replaced_by
from lsptape.replay.cassette.player import play
from lsptape.replay.fold import owed
from lsptape.replay.fold.delivery import files_to_check
from lsptape.replay.fold.ownership import has_changed, lacks_old, old_text, touched_by
from lsptape.replay.fold.results import read
from lsptape.replay.fold.state import State
from lsptape.replay.fold.step import step, step_stored
from lsptape.replay.model import events as e
from lsptape.replay.model.diagnostic import Verdict
from lsptape.replay.model.index import InMemory
from lsptape.replay.model.settings import RuleSettings
from lsptape.replay.render.block import STOP_HEADER
from tests.support.blocks import unfolded

FILES = {
    "a.txt": "HAS x\nNEEDS old\n",
    "b.txt": "HAS y\nNEEDS x\n",
    "c.txt": "NEEDS old\nNEEDS x\nNEEDS x_y\nNEEDS y\n",
    "d.txt": None,
}
LIKELY = {"a.txt", "b.txt"}
# A session's name, and an agent's.
ONE, SUB, TWO = AGENTS = ("one", ""), ("one", "sub"), ("two", "")
PULL = "textDocument/diagnostic"
ROW = re.compile(r"  Error .*: nothing has (\w+)( \(already there\))?")


def unmet(texts, path):
    """The words that the file needs and no file has, each with its line."""
    had = {line for text in texts.values() for line in (text or "").splitlines()}
    lines = map(str.split, (texts[path] or "").splitlines())
    return {w: n for n, (kind, w) in enumerate(lines) if kind == "NEEDS" and providers(w) - had}


def providers(word):
    return {f"HAS {part}" for part in word.split("_")}


def report(texts, path):
    def item(word, line):
        start = {"line": line, "character": 0}
        span = {"start": start, "end": start}
        return {"range": span, "severity": 1, "message": f"nothing has {word}"}

    return {"result": {"kind": "full", "items": [item(*x) for x in unmet(texts, path).items()]}}


def rows(block):
    """Each row's file and word, and whether it is marked as older."""
    path = None
    for line in block.splitlines():
        path = line[3:] if line.startswith("## ") else path
        if row := ROW.fullmatch(line):
            yield (path, row[1]), bool(row[2])


class Session:
    def __init__(self, name, daemon):
        self.state, self.tape, self.daemon, self.sweeping = State(), [], daemon, {}
        self.beginnings = {}
        self.record(e.Started(name, "/project"))
        self.record(e.Configured(RuleSettings()))

    def record(self, event):
        outputs, at = step(self.state, event), next(self.daemon.clock)
        for each in (event, *outputs):
            self.tape.append(e.Entry(len(self.tape) + 1, at, each))
        return outputs

    def call(self, kind, agent, *arguments, **keywords):
        self.record(
            call := kind(*arguments, call=self.state.last_call + 1, agent=agent, **keywords)
        )
        return call

    def finish(self, call):
        text = unfolded(self.record(e.Finished(call.call))[-1].text)
        if text:
            self.record(e.Confirmed(call.call))
        return text

    def tracks(self, path):
        return self.state.document(path).changed_at > 0

    def see(self, path, text, staged=False):
        self.record(e.Seen(path, text, [] if text is None else ["s"], staged))

    def track(self, path):
        if self.daemon.texts[path] != self.state.document(path).text:
            self.see(path, self.daemon.texts[path])

    def doubt(self):
        if self.state.documents:
            self.record(e.Shifted())

    @property
    def runs_a_command(self):
        return any(agent.commands for agent in self.state.agents.values())

    @property
    def at_stake(self):
        agents = self.state.agents.values()
        return {path for each in agents for path in (*touched_by(each, None), *each.contested)}

    def claimed(self, paths):
        for path in paths:
            if path in self.at_stake or self.tracks(path):
                self.record(e.Claimed(path))

    def pull(self, path, reply):
        request = len(self.tape)
        self.record(e.Sent("s", PULL, {"id": request, "method": PULL}, path))
        self.record(e.Received("s", PULL, reply | {"id": request}, path))
        return [request]

    def check(self, paths):
        for path in filter(self.state.awaited, paths):
            if path in self.daemon.faults:
                self.fail(path)
            else:
                requests = self.pull(path, report(self.daemon.texts, path))
                self.record(e.Checked("s", path, "pull", requests))

    def fail(self, path):
        cause = self.daemon.faults[path]
        cause = Verdict.SERVER_FAILED if cause is Verdict.NOT_REACHED else cause
        self.record(e.Unchecked(path, cause, "no answer", "s"))

    def began(self, agent, sweep):
        olds = {path: change.old.text for path, change in sweep.changes.items() if change.old}
        key, time = (agent, sweep.opened_at), self.daemon.history.time_of(olds)
        self.beginnings[key] = min(time, self.beginnings.get(key, time))
        return self.beginnings[key]

    def advance(self, agent):
        """Ends one more stage of the agent's sweep, which starts anew if an edit overtook it."""
        if owed.sweeps(self.state, agent):
            sweep = self.state.agent(agent).sweeps["s"]
            if self.sweeping.get(agent, [None])[0] != sweep.call:
                self.sweeping[agent] = sweep.call, self.stages(agent, sweep)
            if next(self.sweeping[agent][1]) == "rest":
                del self.sweeping[agent]

    def wait(self, agent, through):
        for _ in range(30):
            for name, _ in owed.sweeps(self.state, agent, through):
                self.advance(name)
        assert not owed.sweeps(self.state, agent, through), "a sweep does not close"

    def stages(self, agent, sweep):
        left, missed, deferred = dict.fromkeys(FILES), {}, []
        for stage in ("edited", "likely", "rest"):
            likely = LIKELY.union(owed.broken_by(self.state, agent))
            wanted = {"edited": sweep.changes, "likely": likely, "rest": FILES}[stage]
            paths = [path for path in left if path in wanted]
            left = [path for path in left if path not in paths]
            paths += [path for path in missed if stage == "rest" and path not in sweep.changes]
            paths += deferred if stage == "rest" else []
            for path in paths:
                missed.pop(path, None)
                later = None if stage == "rest" else deferred
                if self.daemon.texts[path] is not None and self.compare(agent, sweep, path, later):
                    missed[path] = self.daemon.faults[path]
            same = [p for p in paths if p not in missed and self.state.awaited(p)]
            misses = [
                e.Missed(cause, "no answer", [path])
                for path, cause in missed.items()
                if path in paths or stage == "rest"
            ]
            self.record(e.Swept("s", sweep.call, stage, agent, same, misses))
            yield stage

    def compare(self, agent, sweep, path, deferred):
        """Asks about a file with and without the agent's edits. Returns whether it was missed.

        One that may have an error which others caused as well is `deferred`, if that is a list.
        """
        state, texts = self.state, self.daemon.texts
        is_edited = path in sweep.changes
        if is_edited and not state.awaited(path) and not owed.is_suspect(state, agent, [path]):
            return False
        if path in self.daemon.faults:
            if is_edited:
                self.fail(path)
            return True
        olds = {each: change.old.text for each, change in sweep.changes.items() if change.old}
        now, then = report(texts, path), report(texts | olds, path)
        found, partial = read(state, "s", [now], texts[path]), len(olds) < len(sweep.changes)
        baseline = e.Baseline([])
        is_plain = not found or not owed.is_news(state, agent, "s", path, found, [], baseline)
        older = [] if is_plain else read(state, "s", [then], texts[path])
        since = self.daemon.history.since(self.began(agent, sweep))
        others = {p: text for p, text in since.items() if p not in sweep.changes}
        in_doubt = unmet(texts | olds, path).keys() - unmet(texts | olds | others, path)
        if partial or is_plain or not in_doubt:
            baseline = e.Baseline([], partial=partial and not is_plain)
        elif deferred is None:
            first = in_doubt & unmet(texts | others, path).keys()
            baseline = e.Baseline(
                [], own=[n for n, w in enumerate(unmet(texts, path)) if w in first]
            )
        else:
            baseline = e.Baseline([], provisional=True)
            deferred.append(path)
        if owed.is_news(state, agent, "s", path, found, older, baseline):
            self.track(path)
            requests = self.pull(path, now)
            baseline = replace(baseline, requests=[] if is_plain else self.pull(path, then))
            self.record(e.Checked("s", path, "pull", requests, blame=agent, baseline=baseline))
        return False


class Daemon:
    """Does what recorder/daemon does, on a disk and a server that are a dictionary."""

    def __init__(self):
        self.disk, self.staged, self.texts = dict(FILES), dict(FILES), dict(FILES)
        self.clock, self.written_at = count(1), dict.fromkeys(FILES, 0)
        self.faults, self.before, self.loaded, self.history = {}, {}, {}, History()
        self.sessions = {name: Session(name, self) for name in ("one", "two")}

    def write(self, path, text):
        self.disk[path], self.written_at[path] = text, next(self.clock)

    def kill(self):
        self.loaded, self.before, self.texts, self.history = {}, {}, None, History()

    def open(self, name):
        """The session, once every tape that is loaded has learnt of every change."""
        self.synchronise()
        session = self.sessions[name]
        if name not in self.loaded:
            live, session.state, session.sweeping = session.state, State(), {}
            for entry in session.tape:
                step_stored(session.state, entry)
            assert session.state == live, "a resumed session differs from the live one"
            if opened_at := owed.oldest_sweep(session.state):
                self.history.fill_in(self.replaced_since(session.tape[opened_at - 1].at))
            self.catch_up(session, since=session.tape[-1].at)
            self.loaded[name] = session
        return session

    def replaced_since(self, since):
        for tape in (InMemory(each.tape) for each in self.sessions.values()):
            for entry in tape.entries:
                yield from replaced_by(tape, entry) if entry.at > since else ()

    def synchronise(self):
        texts, self.texts = self.texts or self.disk, dict(self.disk)
        if not (changed := [path for path in FILES if texts[path] != self.disk[path]]):
            return
        now = next(self.clock)
        self.history.add(Replaced(now, path, texts[path]) for path in changed)
        running = [each for each in self.loaded.values() if each.runs_a_command]
        for path in changed:
            if not any(path in each.at_stake for each in self.loaded.values()):
                self.before[path] = texts[path]
        for session in self.loaded.values():
            if not all(map(session.tracks, changed)):
                session.doubt()
            for path in filter(session.tracks, changed):
                session.track(path)
            if touched := [p for p in changed if session in running or p in session.at_stake]:
                session.record(e.Touched(touched, len(running) > 1))

    def catch_up(self, session, since):
        written = [path for path in FILES if self.written_at[path] > since]
        if written:
            session.doubt()
        tracked = [*filter(session.tracks, FILES)]
        changed = [p for p in tracked if session.state.document(p).text != self.texts[p]]
        for path in changed:
            session.track(path)
        others = (x for each in self.sessions.values() if each is not session for x in each.tape)
        later = (x for x in others if isinstance(x.event, e.Edit) and x.at > since)
        edits = {path: entry.at for entry in later for path in entry.event.paths}
        if session.runs_a_command:
            changed += [path for path in written if path not in tracked]
            lost = {*changed, *session.at_stake}
            self.before = {path: text for path, text in self.before.items() if path not in lost}
            shared = any(each.runs_a_command for each in self.loaded.values())
            session.record(e.Touched(changed, shared or bool(edits)))
        else:
            announced = {
                path for agent in session.state.agents.values() for path in agent.announced
            }
            theirs = (path for path in changed if self.written_at[path] <= edits.get(path, 0))
            session.claimed([path for path in theirs if path not in announced])

    def announce(self, who, path):
        session = self.open(who[0])
        if self.texts[path] is None and not session.tracks(path):
            session.see(path, None)
        session.track(path)
        session.record(e.Announced([path], who[1]))
        session.check(owed.never_checked(session.state, [path]))

    def edited(self, who, paths, autodiag=True):
        session = self.open(who[0])
        state, agent = session.state, session.state.agent(who[1])
        for path in paths:
            if lacks_old(state, who[1], path):
                if path in self.before:
                    session.see(path, self.before[path])
                elif self.staged[path] not in (None, self.texts[path]):
                    session.see(path, self.staged[path], staged=True)
                elif state.document(path).previous:
                    session.see(path, None, staged=True)
            session.track(path)
        for other in self.loaded.values():
            if other is not session:
                other.claimed([path for path in paths if agent.unreported.get(path, True)])
        changed = [path for path in paths if has_changed(state, who[1], path)]
        olds = ((path, old_text(state, who[1], path)) for path in changed)
        self.history.fill_in(Replaced(next(self.clock), p, old.text) for p, old in olds if old)
        edit = session.call(e.Edit, who[1], paths, autodiag, concerns={"s": changed})
        for sweep in state.agent(who[1]).sweeps.values():
            session.began(who[1], sweep)
        session.check(now := files_to_check(state, edit)[0])
        if autodiag and owed.is_suspect(state, who[1], now):
            session.wait(who[1], "edited")
        return session.finish(edit)

    def start_command(self, who):
        self.open(who[0]).record(e.CommandStarted("command", agent=who[1]))

    def end_command(self, who, command, from_git=(), merged=()):
        session = self.open(who[0])
        agent = session.state.add_agent(who[1])
        others = (each.state for each in self.loaded.values() if each is not session)
        announced = {p for state in others for a in state.agents.values() for p in a.announced}
        facts = (sorted(touched_by(agent, None).keys() & x) for x in (from_git, merged, announced))
        session.record(e.CommandEnded(command, *facts, who[1]))
        return self.edited(who, [*agent.unreported], bool(command)) if agent.unreported else ""

    def turn(self, who, stopping=False, again=False, patient=True):
        session, agent = self.open(who[0]), who[1]
        turn = session.call(e.Turn, agent, stopping, again)
        if patient:
            session.wait(agent, "likely")
            session.check(owed.unchecked_in_scope(session.state, agent))
            session.check((owed.at_stake if stopping else owed.held_back)(session.state, agent))
        return session.finish(turn)

    def diagnostics(self, who):
        session = self.open(who[0])
        query = session.call(e.Query, who[1], "diagnostics")
        session.wait(who[1] or None, "rest")
        return session.finish(query)


@dataclass
class Write:
    """One line's coming or going. `blamable` are those to whom the facts may pin it for certain."""

    path: str
    line: str
    blamable: set
    maker: tuple | None


@dataclass
class Error:
    """`maker` is None for a person or git. If it is `back`, no check may have seen it gone."""

    maker: tuple | None
    back: bool = False
    alone: bool = False
    causes: list[Write] = field(default_factory=list)
    told: set = field(default_factory=set)
    held: set = field(default_factory=set)


@dataclass
class Tool:
    """An edit tool, or with no `path` a command."""

    path: str | None
    writes: list[Write] = field(default_factory=list)
    written: set[str] = field(default_factory=set)
    brought: dict[str, str] = field(default_factory=dict)


agents, paths = st.sampled_from(AGENTS), st.sampled_from([*FILES])
lines = st.sampled_from(["HAS x", "HAS y", "NEEDS x", "NEEDS y", "NEEDS z", "HAS unused"])


class World(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.daemon, self.tools, self.stopped = Daemon(), {}, set()
        # After a kill or a fault an old text or its result may be lacking, and nothing is marked.
        self.was_disturbed = False
        self.errors = {key: Error(None) for key in self.standing()}
        self.begin_anew()

    def begin_anew(self):
        """Forgets what has happened since all was last quiet."""
        self.writes, self.stood, self.active, self.young = [], set(self.errors), set(), []

    def standing(self):
        return [(path, word) for path in FILES for word in unmet(self.daemon.disk, path)]

    def act(self, who):
        self.active.add(who)
        for error in self.young if len(self.active) > 1 else ():
            error.alone = False

    def toggle(self, who, path, line, by_git=False):
        """Adds the line to the file, or takes it out."""
        commands = {each for each, tool in self.tools.items() if tool.path is None}
        editors = {each for each, tool in self.tools.items() if tool.path == path}
        # A new daemon knows nothing of a session's tools until that session calls it.
        unknown = {each for each in commands if each[0] not in self.daemon.loaded}
        write = Write(
            path, line, editors | (commands if len(commands) == 1 or unknown else set()), who
        )
        self.writes.append(write)
        for each in write.blamable:
            self.tools[each].writes.append(write)
        text = {*(self.daemon.disk[path] or "").splitlines()} ^ {line}
        self.daemon.write(path, "".join(f"{each}\n" for each in sorted(text)))
        maker = None if by_git else who
        self.act(maker)
        if editors - {who}:  # No fact tells this write from that of the other's edit tool.
            maker = None

        self.errors = {key: self.errors.get(key) for key in self.standing()}
        for (file, word), error in self.errors.items():
            if error is None:
                error = Error(maker, (file, word) in self.stood, len(self.active) == 1)
                self.errors[file, word] = error
                self.young.append(error)
            error.causes += [
                each
                for each in self.writes
                if each.line in providers(word) or (each.path, each.line) == (file, f"NEEDS {word}")
            ]
        self.stood.update(self.errors)

    def hear(self, who, text):
        found = [(self.errors[key], marked) for key, marked in rows(text)]
        for error, marked in found:
            error.told.add(who)
            is_blamable = any(who in write.blamable for write in error.causes)
            is_heir = who == ONE and SUB in self.stopped
            if error.back:
                continue
            assert not (marked and error.maker == who), f"its own error is marked:\n{text}"
            if (
                error.alone
                and len(self.active) <= 1
                and error.maker not in (who, None)
                and not self.was_disturbed
            ):
                assert marked or is_blamable or is_heir, f"another's error is unmarked:\n{text}"
            if text.startswith(STOP_HEADER):
                assert is_blamable or is_heir, f"held for what is not surely its own:\n{text}"
        if text.startswith(STOP_HEADER):
            is_new = any(who not in error.held for error, _ in found)
            assert is_new or "Not checked" in text, f"held again:\n{text}"
            for error, _ in found:
                error.held.add(who)
        notes = "".join(re.findall(r"Not (?:checked|covered).*", text))
        for (path, _), error in self.errors.items():
            if path in notes:
                error.told.add(who)

    def end(self, who, reported):
        tool = self.tools.pop(who, None)
        for write in tool.writes if tool and not reported else ():
            write.blamable.discard(who)
        brought = tool.brought if tool else {}
        from_git = {path for path, text in brought.items() if self.daemon.disk[path] == text}
        if reported and tool.path:
            self.hear(who, self.daemon.edited(who, [tool.path]))
            return
        command = "command" if reported else None
        self.hear(who, self.daemon.end_command(who, command, from_git, {*brought} - from_git))

    def begin(self, who, path):
        if not self.tools:
            self.daemon.staged = dict(self.daemon.disk)
        self.act(who)
        self.tools[who] = Tool(path)

    @initialize(refused=st.sampled_from([None, None, None, "b.txt", "c.txt"]))
    def start(self, refused=None):
        self.daemon.faults = {refused: Verdict.NOT_REACHED} if refused else {}
        self.was_disturbed = bool(refused)

    @rule(who=agents, path=paths)
    def announce(self, who, path):
        if who not in self.tools:
            self.begin(who, path)
            self.daemon.announce(who, path)

    @rule(who=agents)
    def start_command(self, who):
        if who not in self.tools:
            self.begin(who, None)
            self.daemon.start_command(who)

    @rule(who=agents, path=paths, line=lines)
    def write(self, who, path, line):
        if tool := self.tools.get(who):
            tool.written.add(tool.path or path)
            self.toggle(who, tool.path or path, line)

    @rule(who=agents)
    def report(self, who):
        """An edit tool that has not written was refused, and says nothing."""
        if (tool := self.tools.get(who)) and (tool.written or not tool.path):
            self.end(who, reported=True)

    @rule(who=agents, path=paths, line=lines, by_command=st.booleans())
    def edit(self, who, path, line, by_command=False):
        self.start_command(who) if by_command else self.announce(who, path)
        self.write(who, path, line)
        self.report(who)

    @rule(who=agents, path=paths, line=lines)
    def git_brings(self, who, path, line):
        """git refuses to replace work that is not committed, such as that of a tool under way."""
        self.start_command(who)
        unsaved = {each for tool in self.tools.values() for each in tool.written}
        if self.tools[who].path is None and path not in unsaved:
            self.toggle(who, path, line, by_git=True)
            self.writes[-1].blamable.discard(who)
            self.tools[who].brought[path] = self.daemon.disk[path]

    @rule(path=paths, line=lines)
    def person_saves(self, path, line):
        self.toggle(None, path, line)

    @rule(who=agents, patient=st.booleans())
    def step(self, who, patient=True):
        self.end(who, reported=False)
        self.hear(who, self.daemon.turn(who, patient=patient))

    @rule(who=agents, again=st.booleans())
    def stop(self, who, again=False):
        self.end(who, reported=False)
        self.stopped.add(who)
        self.hear(who, self.daemon.turn(who, stopping=True, again=again))

    @rule(who=agents)
    def sweep_on(self, who):
        if who[0] in self.daemon.loaded:
            self.daemon.open(who[0]).advance(who[1])

    @rule(path=st.none() | paths)
    def time_out(self, path):
        """From now on the server hangs on this file, and no longer on any other."""
        faults = self.daemon.faults
        refused = {p: cause for p, cause in faults.items() if cause is Verdict.NOT_REACHED}
        self.daemon.faults = ({path: Verdict.TIMED_OUT} if path else {}) | refused
        self.was_disturbed |= bool(path)

    @rule()
    def kill(self):
        self.daemon.kill()
        self.was_disturbed |= bool(self.tools)

    @rule()
    def go_quiet(self):
        for who in AGENTS:
            self.end(who, reported=False)
        for name in self.daemon.sessions:
            self.daemon.open(name).wait(None, "rest")
        for who in AGENTS:
            self.step(who)
        for (path, word), error in self.errors.items():
            if error.maker and not error.back and error.maker not in error.told:
                if self.daemon.faults.get(path) is Verdict.NOT_REACHED:
                    text = self.daemon.diagnostics(error.maker)
                    with suppress(ValueError):
                        self.hear(error.maker, text[text.index("Not covered") :])
                assert error.maker in error.told, f"{error.maker} never hears of {word} in {path}"
        if not any(agent.sweeps for agent in self.agents()):
            self.begin_anew()

    def agents(self):
        return [a for each in self.daemon.sessions.values() for a in each.state.agents.values()]

    def teardown(self):
        self.go_quiet()
        self.time_out(None)
        for who in AGENTS:
            self.daemon.diagnostics(who)
        assert not any(agent.sweeps for agent in self.agents()), "a sweep is left open"
        for session in self.daemon.sessions.values():
            assert all(each.derived == each.recorded for each in play(session.tape))


TestWorld = World.TestCase
TestWorld.settings = settings(
    max_examples=500,
    stateful_step_count=25,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)


A, B, C, D = FILES
# What the search has found: each is some rules of `World`, with their arguments.
EXAMPLES = {
    "an edit is undone and made again after another's that causes its error too": [
        ("edit", ONE, A, "HAS x"),
        ("edit", TWO, B, "HAS y"),
        ("edit", ONE, A, "HAS x"),
        ("edit", ONE, A, "HAS x"),
    ],
    "two sessions' edits each cause an error alone": [
        ("edit", ONE, A, "HAS x"),
        ("edit", TWO, B, "HAS y"),
    ],
    "the daemon is killed after two edits that each cause an error alone": [
        ("edit", ONE, A, "HAS x", True),
        ("edit", TWO, B, "HAS y", True),
        ("kill",),
    ],
    "a person's save causes an agent's error too": [
        ("edit", SUB, A, "HAS x"),
        ("person_saves", B, "HAS y"),
    ],
    "a save after an edit holds no stop": [
        ("edit", TWO, A, "NEEDS y", True),
        ("person_saves", A, "HAS x"),
        ("stop", TWO),
    ],
    "a save between two edits holds no stop": [
        ("edit", ONE, A, "NEEDS y"),
        ("person_saves", A, "HAS x"),
        ("edit", ONE, A, "HAS unused"),
        ("stop", ONE),
    ],
    "git changes a file whose edit is owed a check": [
        ("edit", SUB, A, "HAS x"),
        ("git_brings", ONE, A, "HAS unused"),
    ],
    "the second of two overlapping commands is the maker": [
        ("start_command", ONE),
        ("start_command", SUB),
        ("write", SUB, B, "NEEDS z"),
    ],
    "a broken file is checked before the edit is taken up": [
        ("announce", SUB, A),
        ("write", SUB, A, "HAS x"),
        ("announce", ONE, C),
    ],
    "an error is not called older before a text that was taken back is compared with": [
        ("edit", ONE, B, "HAS x"),
        ("edit", SUB, A, "HAS x", True),
        ("edit", TWO, D, "NEEDS x"),
        ("edit", SUB, D, "HAS y", True),
        ("edit", ONE, B, "HAS x", True),
        ("edit", SUB, C, "HAS unused", True),
        ("edit", ONE, D, "HAS unused", True),
    ],
    "a certain owner does not silence one who may be": [
        ("announce", SUB, A),
        ("edit", ONE, B, "HAS y", True),
        ("write", SUB, A, "NEEDS y"),
    ],
    "another edits a file after an edit that was not reported": [
        ("announce", ONE, D),
        ("write", ONE, D, "NEEDS z"),
        ("edit", SUB, D, "HAS unused"),
    ],
    "another edits a file after a running command": [
        ("start_command", SUB),
        ("write", SUB, A, "NEEDS z"),
        ("edit", ONE, A, "NEEDS x"),
    ],
    "another edits a file after a command that left it contested": [
        ("start_command", SUB),
        ("write", SUB, D, "NEEDS z"),
        ("announce", ONE, D),
        ("report", SUB),
        ("write", ONE, D, "HAS unused"),
    ],
    "another's certain edit leaves an earlier uncertain one its owner": [
        ("announce", TWO, B),
        ("write", TWO, B, "NEEDS z"),
        ("time_out", B),
        ("stop", TWO),
        ("edit", ONE, B, "HAS x"),
        ("time_out", None),
        ("go_quiet",),
        ("edit", TWO, B, "NEEDS x", True),
    ],
    "a file of an unreported command times out": [
        ("time_out", A),
        ("start_command", TWO),
        ("write", TWO, A, "NEEDS z"),
    ],
    "a file that was edited earlier times out": [
        ("edit", ONE, C, "NEEDS z"),
        ("edit", ONE, B, "HAS y"),
        ("time_out", C),
    ],
    "a file with an unheard error times out": [
        ("announce", ONE, A),
        ("write", ONE, A, "HAS x"),
        ("stop", ONE),
        ("time_out", B),
        ("edit", SUB, D, "HAS unused", True),
    ],
    "a file with an unheard error is saved": [
        ("edit", SUB, B, "HAS y"),
        ("step", SUB),
        ("sweep_on", SUB),
        ("person_saves", C, "NEEDS z"),
    ],
    "after a kill another session's guess takes no edit away": [
        ("announce", TWO, A),
        ("start_command", SUB),
        ("write", TWO, A, "HAS x"),
        ("kill",),
    ],
    "after a kill a command's first change is not its old text": [
        ("start_command", SUB),
        ("write", SUB, A, "NEEDS z"),
        ("kill",),
        ("edit", ONE, B, "HAS y"),
        ("edit", SUB, A, "HAS y"),
    ],
    "a result from before a file came into scope is delivered once": [
        ("announce", SUB, C),
        ("edit", ONE, C, "HAS y", True),
        ("go_quiet",),
        ("kill",),
    ],
    "another's sweep finds the error of a running command first": [
        ("git_brings", ONE, A, "HAS x"),
        ("write", ONE, B, "NEEDS z"),
        ("edit", SUB, A, "HAS x", True),
        ("sweep_on", SUB),
        ("report", ONE),
    ],
    "an edit takes back what another has come to need": [
        ("edit", ONE, A, "HAS z"),
        ("edit", TWO, C, "NEEDS z"),
        ("edit", ONE, A, "HAS z"),
    ],
    "an edit breaks a new file of its own that times out": [
        ("start_command", SUB),
        ("write", SUB, D, "NEEDS x"),
        ("step", SUB, False),
        ("time_out", D),
        ("edit", SUB, A, "HAS x"),
        ("start_command", ONE),
        ("person_saves", B, "HAS y"),
        ("time_out", B),
    ],
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(name):
    world = World()
    for method, *arguments in EXAMPLES[name]:
        getattr(world, method)(*arguments)
    world.teardown()
