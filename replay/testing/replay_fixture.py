"""A cassette's outputs, derived again, as a test wants to look at them."""

from functools import cached_property
from pathlib import Path

from ..cassette.comparison import failure_report
from ..cassette.format import Cassette
from ..cassette.player import Overrides, first_difference, rederive
from ..cassette.proxy_events import with_outputs
from ..cassette.transcript import transcript
from ..model.events import Decided, Entry, Offered, Started
from ..model.settings import what_if


class Replayed:
    def __init__(self, path: Path, rules: Overrides) -> None:
        self._rules = what_if(rules)
        self._recorded = with_outputs(Cassette(path))
        self._first_difference = first_difference(self._recorded, self._rules)

    @property
    def is_a_clients(self) -> bool:
        """Whether it was recorded from an LSP client, and not from an agent."""
        started = next(iter(self._recorded)).event
        return isinstance(started, Started) and started.role == "proxy"

    @cached_property
    def entries(self) -> list[Entry]:
        return list(rederive(self._recorded, self._rules))

    @property
    def transcript(self) -> str:
        """What `lsptape replay --print` shows. It has no event numbers and no times."""
        return "\n".join(transcript(self.entries))

    @property
    def deliveries(self) -> list[str]:
        """The text of each answer to an edit or a turn that said something."""
        offers = (entry.event for entry in self.entries if isinstance(entry.event, Offered))
        return [offer.text for offer in offers if offer.text and offer.channel in ("edit", "turn")]

    def verdicts(self, path: str, line: int | None = None, message: str = "") -> list[str]:
        """The verdicts, in order, on the diagnostics on `line` whose message holds `message`.

        With neither, those on the file itself, such as `clean`, are among them.
        """
        found = []
        for entry in self.entries:
            if isinstance(decided := entry.event, Decided) and decided.path == path:
                places = [(d.line, d.message) for d in decided.diagnostics] or [(0, "")]
                found += [
                    str(decided.verdict)
                    for at, words in places
                    if line in (None, at) and message in words
                ]
        return found

    def assert_same(self) -> None:
        """Fails with a diff unless every output is as it was recorded."""
        __tracebackhide__ = True
        if (first := self._first_difference) is not None:
            raise AssertionError("\n".join(failure_report(self._recorded, first, self._rules)))
