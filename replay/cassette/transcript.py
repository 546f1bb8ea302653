"""A tape as a person reads it: each call, each verdict, and the exact text of each answer."""

from collections.abc import Iterable, Iterator

from ..model.events import Call, Check, Compacted, Decided, Edit, Entry, Event, Offered, Query, Turn
from ..render.text import one_line

_POSITIONAL = ("operation", "path", "line", "character")


def transcript(tape: Iterable[Entry]) -> Iterator[str]:
    for entry in tape:
        yield from describe(entry.event)


def describe(event: Event) -> list[str]:
    """An event's lines in the transcript; none for an event that it leaves out."""
    match event:
        case Offered(text=text, status=status):
            lines = [f"  | {line}".rstrip("\n") for line in text.split("\n")] if text else []
            return (lines or ["  (silent)"]) + [f"  (exit {status})"] * (status != 0)
        case Decided(path=path, verdict=verdict, diagnostics=diagnostics):
            places = [
                f"{path}:{d.line}:{d.character} {d.code} {d.message}" for d in diagnostics
            ] or [path]
            return [f"  {verdict}{_whose(event.agent)}: {one_line(place)}" for place in places]
        case Call() | Compacted():
            return [f"$ {one_line(command(event))}{_whose(event.agent)}"]
    return []


def command(event: Call | Compacted) -> str:
    """A call as it would be typed."""
    match event:
        case Edit(paths=paths):
            return " ".join(["edited", *paths])
        case Check(paths=paths):
            return " ".join(["check", *paths])
        case Turn(stopping=stopping):
            return "turn --stopping" if stopping else "turn"
        case Query():
            given = event.arguments.items()
            words = (
                f"{value}" if name in _POSITIONAL else f"--{name.replace('_', '-')} {value}"
                for name, value in given
                if value != ""
            )
            return " ".join(["apply" if event.applies else "query", *words])
    return event.kind


def _whose(agent: str) -> str:
    return f" (agent {one_line(agent)})" if agent else ""
