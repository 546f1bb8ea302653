"""The agent's side of a cassette, run again on today's servers."""

import asyncio
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from msgspec.structs import replace

from ...replay.cassette.export import export
from ...replay.cassette.format import Cassette, Header
from ...replay.cassette.masking import Machine
from ...replay.cassette.placeholders import PLACEHOLDER
from ...replay.cassette.player import diff, first_difference
from ...replay.errors import UsageError
from ...replay.model.events import Call, Configured, Edit, Entry, Offered, Started
from ...replay.protocol.libraries import without_outside_folders
from ...replay.render.navigation import INDEXING_NOTE
from ..client.places import Places
from .driver import drive
from .filling_in import filled_in
from .scratch import Scratch
from .steps import agent_steps


class Rerun(NamedTuple):
    """The new recording, and a diff of what the agent was told."""

    header: Header
    entries: list[Entry]
    drift: list[str]


def verify(cassette: Cassette, original: Places, env: dict[str, str], machine: Machine) -> Rerun:
    first_difference(cassette)  # Refuses one that is damaged or incomplete.
    steps = agent_steps(filled_in(cassette, Path(original.root)))
    match [entry.event for entry in cassette][:1], [step.action for step in steps[:1]]:
        case [Started(role="agent") as started], [Configured(rules=rules)]:
            pass
        case _:
            raise UsageError(f"{cassette.path} holds no agent's side; name a server after `--`")
    with TemporaryDirectory(prefix="lsptape-verify-") as folder:
        scratch = Scratch(Path(folder), original, env)
        scratch.fill(rules)
        tape = asyncio.run(drive(started, steps, scratch, env))
        header = export(tape, anew := Path(folder, "anew.jsonl"), machine)
        entries = list(Cassette(anew))
    return Rerun(header, entries, diff(_answers(cassette), _answers(entries), "today"))


def _answers(tape: Iterable[Entry]) -> Iterator[Entry]:
    """Each call with its answer. Verdicts, and a note on indexing, depend on timing."""
    calls: dict[int, list[Entry]] = {}
    for entry in tape:
        match entry.event:
            case Edit(paths=[]):  # A change too large to be an edit: its texts are not on tape.
                pass
            case Call(call=call):
                calls[call] = [entry]
            case Offered(call=call, text=text) as answer if call in calls:
                text = text.removesuffix(f"\n{INDEXING_NOTE}")
                text = PLACEHOLDER.sub("MASKED", text)  # Each recording numbers its own.
                answer = replace(answer, text=without_outside_folders(text))
                calls[call].append(replace(entry, event=answer))
    return (entry for pair in calls.values() for entry in pair)
