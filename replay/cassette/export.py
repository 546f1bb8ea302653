"""A session becomes a cassette: masked, with the verdicts that it was recorded with."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby, tee
from pathlib import Path

from msgspec.structs import replace

from ..errors import LsptapeError
from ..fold.state import State
from ..fold.step import step
from ..model import events
from ..model.diagnostic import Verdict
from ..model.events import Entry, Seen, Stderr
from ..protocol import sync
from .checksums import without_telling_checksums
from .contents import Contents
from .cutting import beginning
from .format import FORMAT, Header, write_cassette
from .masking import Machine, Masker
from .narrowing import narrowed
from .player import PlayedInput, play, renumbered
from .proxy_events import with_outputs

# How far the rest of a line of stderr is looked for.
_MAX_HELD_EVENTS = 1000
_LAST_WORD = re.compile(r"(?<!\S)\S{1,4096}\Z")


def export(
    tape: Iterable[Entry],
    path: Path,
    machine: Machine,
    files: Collection[str] = (),
    last: int | None = None,
) -> Header:
    """Writes a session to a cassette, or only what explains `files`, up to the event `last`.

    `tape` is read several times, and never held whole.
    """
    part, loss = beginning(tape, last)
    part, only = narrowed(part, files) if files else (part, None)

    contents, ready, differs, has_checksums = Contents(only=only), [], False, False
    for each in play(part):
        differs |= each.differs
        contents.add(event := each.entry.event)
        has_checksums |= getattr(event, "checksums", None) is not None
        if isinstance(event, events.ServerReady):
            ready.append(event)
    # What is left out may show that something else is a secret.
    whole = with_outputs(tape)
    if files or last or loss:
        contents.paths |= Contents(entry.event for entry in whole).paths
    masker = Masker((entry.event for entry in without_watchers(whole)), machine, contents)

    def listed(paths: Iterable[str]) -> list[str]:
        return sorted(map(masker.mask_path, paths))

    header = Header(
        FORMAT,
        {each.server: each.version for each in map(masker.mask, ready)},
        listed(contents.whole),
        listed(contents.excerpts),
        listed(filter(masker.private.is_private, contents.whole + contents.excerpts)),
        as_recorded=differs,
        loss=masker.mask_rendered(loss),
    )
    if has_checksums:
        part = without_telling_checksums(part, masker)
    write_cassette(path, header, (as_recorded if differs else derived_again)(part, masker))
    return header


def derived_again(tape: Iterable[Entry], masker: Masker) -> Iterator[Entry]:
    """Masks a tape that replays, and derives its outputs from the masked inputs."""

    def checked(played: PlayedInput) -> PlayedInput:
        _require_same_verdicts(*played)
        return played

    return renumbered(map(checked, play(masked_inputs(tape, masker))))


def as_recorded(tape: Iterable[Entry], masker: Masker, strict: bool = True) -> Iterator[Entry]:
    """Masks a tape that does not replay. Every event keeps its number, and every verdict stays.

    A line of an answer that today's rules also derive is taken from the masked inputs, as a mask
    could miss what was reworded or cut in two. If `strict`, masking may change no derived verdict.
    """
    plain_state, masked_state = State(), State()
    lines: dict[str, str] = {}
    originals, copies = tee(tape)
    for original, entry in zip(originals, masked_inputs(copies, masker), strict=True):
        if isinstance(original.event, events.Output):
            yield replace(entry, event=_masked_output(original.event, lines, masker))
        elif not isinstance(entry.event, events.Output):
            plain, masked = step(plain_state, original.event), step(masked_state, entry.event)
            if strict:
                _require_same_verdicts(entry, plain, masked)
            lines = _masked_lines(plain, masked)
            yield entry


def _masked_lines(
    plain: Sequence[events.Output], masked: Sequence[events.Output]
) -> dict[str, str]:
    """What masking the inputs makes of each line of an answer, if the lines can be paired."""
    match plain, masked:
        case [*_, events.Offered(text=before)], [*_, events.Offered(text=after)]:
            if before.count("\n") == after.count("\n"):
                return dict(zip(before.split("\n"), after.split("\n"), strict=True))
    return {}


def _masked_output(output: events.Output, lines: dict[str, str], masker: Masker) -> events.Output:
    if isinstance(output, events.Decided):
        return replace(masker.mask(output), reason=masker.mask_rendered(output.reason, output.path))
    runs = groupby(output.text.split("\n"), lambda line: bool(lines.get(line)))
    masked = (
        "\n".join(map(lines.__getitem__, run)) if derived else masker.mask_rendered("\n".join(run))
        for derived, run in runs
    )
    return replace(output, text="\n".join(masked))


def masked_inputs(tape: Iterable[Entry], masker: Masker) -> Iterator[Entry]:
    """Outputs pass as they are, and every event keeps its number."""
    texts: dict[str | None, str | None] = {}
    altered: set[str | None] = set()
    for entry in _with_whole_words(without_watchers(tape)):
        event = entry.event if isinstance(entry.event, events.Output) else masker.mask(entry.event)
        match entry.event, event:
            case Seen(text=text), Seen():
                texts[event.path] = event.text
                if text != event.text:
                    altered.add(event.path)
            # A secret that was typed is in no single change, so the whole text stands for them.
            case events.Sent(message={"params": {"contentChanges": changes}}), events.Sent(
                message={"params": {"contentChanges": [{"range": _}, *_] as masked} as params}
            ) if event.path in texts and (event.path in altered or masked != changes):
                params["contentChanges"] = [{"text": texts[event.path]}]
        yield Entry(entry.seq, entry.at, event)


def without_watchers(tape: Iterable[Entry]) -> Iterator[Entry]:
    """Empties the lists of folders to watch, which explain nothing of an agent's session."""
    is_agents = False
    for entry in tape:
        match entry.event:
            case events.Started(role=role):
                is_agents = role == "agent"
            case events.Received(message={"params": {"registrations": list(given)}}) if is_agents:
                emptied = [
                    each | {"registerOptions": {"watchers": []}} if sync.is_watch(each) else each
                    for each in given
                ]
                message = entry.event.message | {"params": {"registrations": emptied}}
                entry = replace(entry, event=replace(entry.event, message=message))
        yield entry


def _with_whole_words(tape: Iterable[Entry]) -> Iterator[Entry]:
    """Joins each word that two reads of stderr cut apart, so that a mask can find it."""
    held: list[Entry] = []
    for entry in tape:
        event = entry.event
        if held and isinstance(first := held[0].event, Stderr) and isinstance(event, Stderr):
            if first.server == event.server and (word := _LAST_WORD.search(first.text)):
                held[0] = replace(held[0], event=replace(first, text=first.text[: word.start()]))
                entry = replace(entry, event=replace(event, text=word[0] + event.text))
            yield from held
            held = []
        held.append(entry)
        if not isinstance(held[0].event, Stderr) or len(held) > _MAX_HELD_EVENTS:
            yield from held
            held = []
    yield from held


def _require_same_verdicts(
    entry: Entry, plain: Sequence[events.Output], masked: Sequence[events.Output]
) -> None:
    if list(map(_outcome, plain)) != list(map(_outcome, masked)):
        raise LsptapeError(
            f"masking changes a verdict at event #{entry.seq}; "
            "a mask may be hiding a path or a part of the protocol"
        )


def _outcome(output: events.Output) -> object:
    match output:
        case events.Decided(verdict=Verdict.STALE, diagnostics=diagnostics):  # Of another text.
            return Verdict.STALE, [(d.id, d.line) for d in diagnostics]
        case events.Decided(verdict=verdict, diagnostics=diagnostics):
            return verdict, [(d.id, d.line, d.character) for d in diagnostics]
        case events.Offered(status=status, text=text):
            return status, bool(text)
