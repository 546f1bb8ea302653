"""A client of a playback in this process, with a clock that the test moves."""

from itertools import count

from lsptape.replay.cassette.export import export
from lsptape.replay.cassette.format import Cassette
from lsptape.replay.cassette.masking import Machine
from lsptape.replay.testing.choosing import Pool
from lsptape.replay.testing.playback import Options, Playback, Start
from lsptape.replay.testing.recording import read_recordings
from tests.cassette.shelf import Speaker

ELSEWHERE = "/srv/my [other] földer"
_numbers = count(1)


def exported(folder, *traffics):
    """The pool of these starts, each of which has been through a cassette."""
    recordings = []
    for traffic in traffics:
        export(
            traffic.tape,
            path := folder / f"{next(_numbers)}.jsonl",
            Machine("/home/alice", "alice"),
        )
        recordings += read_recordings(Cassette(path))
    return Pool(recordings)


class Served(Speaker):
    """In another folder than the recorded client, with other ids, and initialized."""

    def __init__(self, pool, root=ELSEWHERE, env=None, initialize=None, **options):
        self.now, self.stderr = 0, []
        start = Start(str(root), env or {})
        self.playback = Playback(pool, Options(**options), start, self.stderr.append)
        self.misses = self.playback.misses
        super().__init__(self.say, root, first_id=700)
        params = {"rootUri": self.uri(""), "capabilities": {}, "processId": 1}
        self.request("initialize", **params | (initialize or {}))
        self.notify("initialized")

    def say(self, message):
        return self.playback.receive(message, self.now)

    def wait(self, seconds):
        self.now += seconds
        return self.playback.advance(self.now)


def complaint(answers):
    (answer,) = answers
    return answer["error"]["message"]
