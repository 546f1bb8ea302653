"""What a replay found: where it differs from the recording, and what that gains and loses."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from ..model.diagnostic import Verdict
from ..model.events import Decided, Entry, Offered, Output
from ..render.text import one_line
from .format import FORMAT, Header, own_version
from .player import Overrides, diff, first_difference, play, rederive

EVENTS_AROUND = 4
_EVENT_WIDTH = 160


class Effect(NamedTuple):
    """`deliveries` are answers to an edit or a turn that said something."""

    deliveries_gained: int = 0
    deliveries_lost: int = 0
    diagnostics_gained: int = 0
    diagnostics_lost: int = 0
    characters_gained: int = 0
    characters_lost: int = 0

    def plus(self, other: "Effect") -> "Effect":
        return Effect(*map(sum, zip(self, other, strict=True)))


def effect(tape: Iterable[Entry], overrides: Overrides | None = None) -> Effect:
    """What a replay gains and loses. A diagnostic that only comes at another call is neither."""
    total = Effect()
    injected: Counter[tuple[str, str, int]] = Counter()
    for _, recorded, derived in play(tape, overrides):
        injected.update(_injected(derived))
        injected.subtract(_injected(recorded))
        for then, now in zip(_offers(recorded), _offers(derived), strict=False):
            more = bool(now.text) - bool(then.text) if now.channel in ("edit", "turn") else 0
            longer = len(now.text) - len(then.text)
            total = total.plus(
                Effect(max(more, 0), max(-more, 0), 0, 0, max(longer, 0), max(-longer, 0))
            )
    return total.plus(Effect(0, 0, (+injected).total(), (-injected).total()))


def upgrade_note(header: Header, tape: Iterable[Entry]) -> str:
    """Says so if the tape differs under its own rules, and another version gave its outputs."""
    if header.as_recorded or header.lsptape < FORMAT or not header.version:
        origin = "An earlier lsptape recorded this"
    elif header.version != own_version():
        origin = f"lsptape {one_line(header.version, 40)} wrote this"
    else:
        return ""
    if first_difference(tape) is None:
        return ""
    return f"{origin}, and this is {own_version()}: the difference comes with the upgrade."


def failure_report(
    tape: Iterable[Entry], first: int, overrides: Overrides | None = None
) -> list[str]:
    """The diff, then the recorded events around the one numbered `first`."""
    lines = [*diff(tape, rederive(tape, overrides)), "", f"The first difference follows #{first}:"]
    for entry in tape:
        if abs(entry.seq - first) <= EVENTS_AROUND:
            fields = one_line(msgspec.json.encode(entry.event).decode(), _EVENT_WIDTH)
            lines.append(f"{'>' if entry.seq == first else ' '} #{entry.seq} {fields}")
    return lines


def _offers(outputs: Iterable[Output]) -> list[Offered]:
    return [output for output in outputs if isinstance(output, Offered)]


def _injected(outputs: Iterable[Output]) -> list[tuple[str, str, int]]:
    return [
        (output.agent, output.path, diagnostic.id)
        for output in outputs
        if isinstance(output, Decided) and output.verdict is Verdict.INJECTED
        for diagnostic in output.diagnostics
    ]
