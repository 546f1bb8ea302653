"""Random interleavings of edits, results and turns, checked against what a reader would see."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from lsptape.replay.cassette.export import export
from lsptape.replay.cassette.format import Cassette
from lsptape.replay.cassette.masking import Machine
from lsptape.replay.cassette.player import play
from lsptape.replay.fold.answers import outstanding
from lsptape.replay.fold.decisions import judged
from lsptape.replay.fold.results import unknowns
from lsptape.replay.fold.state import State
from lsptape.replay.fold.step import step
from lsptape.replay.model import events as e
from lsptape.replay.model.settings import RuleSettings
from tests.support.blocks import unfolded

FILES = st.sampled_from(["a.txt", "b.txt"])
# A line is blank, or has a problem of that name and severity.
TEXTS = st.lists(st.sampled_from(["", "E1", "E2", "E3", "W1", "H1"]), max_size=5).map("\n".join)
SEVERITIES = {"E": 1, "W": 2, "H": 4}
ROW = re.compile(r"  \w+ \((\d+):1\) \[s\]: (\w+)")


def problems(text):
    return {(number, line) for number, line in enumerate(text.split("\n"), 1) if line}


def wire(found):
    def item(line, name):
        start = {"line": line - 1, "character": 0}
        span = {"start": start, "end": start}
        return {"range": span, "severity": SEVERITIES[name[0]], "message": name}

    return [item(*problem) for problem in sorted(found)]


def rows(block):
    path = None
    for line in block.splitlines():
        path = line[3:] if line.startswith("## ") else path
        if row := ROW.match(line):
            yield path, (int(row[1]), row[2])


class Session(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.state, self.tape = State(), []
        self.disk, self.in_flight, self.unconfirmed = {}, [], []
        self.heard, self.reported, self.calls, self.requests = set(), set(), 0, 0
        self.record(e.Started("s", "/project"))
        self.record(
            e.Configured(RuleSettings(max_per_file=3, max_per_delivery=4, max_old_per_file=1))
        )

    def record(self, event):
        outputs = step(self.state, event)
        for each in (event, *outputs):
            self.tape.append(e.Entry(len(self.tape) + 1, 0, each))
        return outputs

    def call(self, kind, *arguments):
        self.calls += 1
        self.record(kind(*arguments, call=self.calls))
        return self.calls

    def finish(self, call):
        delivered = list(rows(unfolded(self.record(e.Finished(call))[-1].text)))
        for path, problem in delivered:
            assert problem in problems(self.disk[path]), "stale"
            assert (path, problem) not in self.heard, "delivered twice"
            assert problem[1][0] != "H"
        self.unconfirmed.append((call, set(delivered)))
        return delivered

    def forget(self, path, keep=()):
        def kept(items):
            return {each for each in items if each[0] != path or each[1] in keep}

        self.heard = kept(self.heard)
        self.unconfirmed = [(call, kept(items)) for call, items in self.unconfirmed]

    @rule(path=FILES, text=TEXTS, answered=st.booleans())
    def edit(self, path, text, answered):
        self.disk[path] = text
        self.record(e.Seen(path, text, ["s"]))
        self.forget(path)
        call = self.call(e.Edit, [path])
        self.ask(path)
        if answered:
            self.answer(self.in_flight.pop(), withhold=False)
        self.finish(call)

    @precondition(lambda self: self.disk)
    @rule(data=st.data())
    def ask_again(self, data):
        self.ask(data.draw(st.sampled_from(sorted(self.disk))))

    def ask(self, path):
        self.requests += 1
        request = {"id": self.requests, "method": "textDocument/diagnostic"}
        self.record(e.Sent("s", request["method"], request, path))
        self.in_flight.append((self.requests, path, self.disk[path]))

    @precondition(lambda self: self.in_flight)
    @rule(data=st.data(), withhold=st.booleans())
    def answer_out_of_order(self, data, withhold):
        index = data.draw(st.integers(0, len(self.in_flight) - 1))
        self.answer(self.in_flight.pop(index), withhold)

    def answer(self, asked, withhold):
        request, path, text = asked
        found = set() if withhold else problems(text)
        reply = {"id": request, "result": {"kind": "full", "items": wire(found)}}
        self.record(e.Received("s", "textDocument/diagnostic", reply, path))
        outputs = self.record(e.Checked("s", path, "pull", [request]))
        self.reported |= {(path, problem) for problem in found}
        if withhold and any(each.verdict == "resolved" for each in outputs):
            self.forget(path)

    @rule()
    def turn(self):
        assert len(self.finish(self.call(e.Turn))) <= 4

    @precondition(lambda self: self.unconfirmed)
    @rule(confirmed=st.booleans())
    def settle(self, confirmed):
        call, delivered = self.unconfirmed.pop(0)
        self.record((e.Confirmed if confirmed else e.Abandoned)(call))
        if confirmed:
            self.heard |= delivered

    @rule()
    def resume_from_a_snapshot(self):
        self.state = msgspec.msgpack.decode(msgspec.msgpack.encode(self.state), type=State)

    @rule(path=FILES, agent=st.sampled_from(["", "stranger"]))
    def reading_changes_nothing(self, path, agent):
        before = msgspec.msgpack.encode(self.state)
        judged(self.state, agent, path), unknowns(self.state, path), outstanding(self.state, agent)
        assert msgspec.msgpack.encode(self.state) == before

    @invariant()
    def every_diagnostic_has_a_verdict(self):
        decided = {
            (entry.event.path, (d.line, d.message))
            for entry in self.tape
            if isinstance(entry.event, e.Decided)
            for d in entry.event.diagnostics
        }
        assert self.reported <= decided

    def teardown(self):
        with TemporaryDirectory() as folder:
            export(self.tape, Path(folder, "tape.jsonl"), Machine())
            steps = list(play(Cassette(Path(folder, "tape.jsonl"))))
        live = [entry.event for entry in self.tape if isinstance(entry.event, e.Output)]
        assert [output for each in steps for output in each.derived] == live


TestSession = Session.TestCase
TestSession.settings = settings(
    max_examples=120,
    stateful_step_count=30,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
