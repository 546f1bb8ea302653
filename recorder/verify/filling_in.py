"""Filling in from the workspace what a cassette left out of its files."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from ...replay.cassette.format import Cassette
from ...replay.cassette.placeholders import is_masked_form
from ...replay.model.events import Entry, Seen, Sent
from ...replay.protocol.sync import text_holder
from ..workspace.sources import read_if_possible


def filled_in(cassette: Cassette, workspace: Path | None) -> Iterator[Entry]:
    """The events, with the workspace's text for an excerpt, and its values in a private file."""
    excerpts, private = set(cassette.header.excerpts), set(cassette.header.private)

    @cache
    def own_text(path: str) -> str:
        if workspace and (workspace / path).resolve().is_relative_to(workspace.resolve()):
            return read_if_possible(str(workspace), path) or ""
        return ""

    def filled(path: str, text: str) -> str:
        if path in excerpts:
            return own_text(path)
        return _with_values(text, own_text(path)) if path in private else text

    for entry in cassette:
        match entry.event:
            case Seen(path=path, text=str(text)) as seen:
                entry = replace(entry, event=replace(seen, text=filled(path, text)))
            case Sent(path=str(path), message=message) if holder := text_holder(message):
                if isinstance(text := holder["text"], str):
                    holder["text"] = filled(path, text)
        yield entry


def _with_values(masked: str, own: str) -> str:
    """Each masked line becomes the nearest line of the workspace's that it could stand for."""
    if is_masked_form(masked, own):
        return own
    by_length = defaultdict(list)
    for number, line in enumerate(own.split("\n")):
        by_length[len(line)].append((number, line))

    def filled(number: int, line: str) -> str:
        fitting = (each for each in by_length[len(line)] if is_masked_form(line, each[1]))
        return min(fitting, key=lambda each: abs(each[0] - number), default=(number, line))[1]

    return "\n".join(filled(*each) for each in enumerate(masked.split("\n")))
