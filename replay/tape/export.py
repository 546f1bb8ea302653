"""A session becomes a cassette: checked, masked, and derived again."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from replay.errors import LsptapeError
from replay.model.events import Decided, Entry, Finished, Offered, Output, Seen, Sent, ServerReady
from replay.tape.cassette import FORMAT, Header, write_cassette
from replay.tape.masking import Machine, Masker
from replay.tape.player import play


def export(tape: Iterable[Entry], path: Path, machine: Machine) -> Header:
    """`tape` is read several times, and never held whole."""
    servers: dict[str, str] = {}
    files: set[str] = set()
    masker = Masker((entry.event for entry in tape), machine)
    for each in play(tape):
        if each.differs:
            raise LsptapeError(
                f"the session does not replay as it was recorded, from event #{each.entry.seq}; "
                "it may have been recorded by another version of lsptape"
            )
        match each.entry.event:
            case ServerReady() as ready:
                servers[ready.server] = masker.mask(ready).version
            case Seen(path=file, text=str()) | Sent(method="textDocument/didOpen", path=str(file)):
                files.add(file)
            case Finished(lines=lines):
                files.update(lines)
    header = Header(FORMAT, servers, sorted(masker.mask(Seen(file, None)).path for file in files))
    write_cassette(path, header, masked(tape, masker))
    return header


def masked(tape: Iterable[Entry], masker: Masker) -> Iterator[Entry]:
    """Outputs are derived from the masked inputs, as a mask could miss what was cut in two."""
    hidden = (
        entry if isinstance(entry.event, Output) else replace(entry, event=masker.mask(entry.event))
        for entry in tape
    )
    seq = 0
    for entry, recorded, derived in play(hidden):
        if list(map(_outcome, recorded)) != list(map(_outcome, derived)):
            raise LsptapeError(
                f"masking changes a verdict at event #{entry.seq}; "
                "a mask may be hiding a path or a part of the protocol"
            )
        for event in (entry.event, *derived):
            seq += 1
            yield Entry(seq, entry.at, event)


def _outcome(output: Output) -> object:
    match output:
        case Decided(verdict=verdict, diagnostics=diagnostics):
            return verdict, [(d.id, d.line, d.character) for d in diagnostics]
        case Offered(status=status, text=text):
            return status, bool(text)
