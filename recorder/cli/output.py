"""How commands print: colour and tables on a terminal, plain text in a pipe.

Whatever is printed here stays text: escapes are taken out, and Rich's markup is never read.
"""

import io
import os
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal, TypeVar

from ...replay.errors import LsptapeError
from ...replay.render.text import one_line, printable
from ..client.connection import DaemonError

if TYPE_CHECKING:
    from rich.console import Console

Tone = Literal["plain", "strong", "dim", "good", "warn", "bad", "accent"]
Span = str | tuple[str, Tone]
T = TypeVar("T")

# Work that ends sooner shows no progress, and never pays for importing Rich.
QUIET_SECONDS = 0.5

_SGR = {"strong": 1, "dim": 2, "good": 32, "warn": 33, "bad": 31, "accent": 36}
_DIFF_TONES: dict[str, Tone] = {"+": "good", "-": "bad", "@": "accent"}


def say(*spans: Span) -> None:
    """Prints the spans side by side: `say(("same", "good"), " calc.jsonl")`."""
    print("".join(map(_painted, spans)))


def say_error(error: object) -> None:
    print(f"lsptape: {error}", file=sys.stderr, flush=True)


def say_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        say(("Warning: ", "warn"), one_line(warning))


def say_diff(lines: Iterable[str]) -> None:
    for line in lines:
        say((line, _DIFF_TONES.get(line[:1], "plain")))


def say_json(value: object) -> None:
    import msgspec

    print(msgspec.json.encode(value).decode())


def table(headers: Sequence[str], rows: Iterable[Sequence[Span]]) -> None:
    """Prints a table. On a terminal, cells wrap to fit; in a pipe, a row is one line."""
    cells = [[(one_line(text), tone) for text, tone in map(_split, row)] for row in rows]
    if not sys.stdout.isatty():
        lines = [list(headers), *([text for text, _ in row] for row in cells)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        for line in lines:
            print("  ".join(map(str.ljust, line, widths)).rstrip())
        return

    from rich import box
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, border_style="dim")
    for header in headers:
        grid.add_column(header, overflow="fold")
    for row in cells:
        grid.add_row(*(Text.from_ansi(_painted(cell)) for cell in row))
    _console(stderr=False).print(grid)


def progress(items: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    """Yields `items`. If that takes a while, a terminal shows a bar on stderr until it is done."""
    remaining = iter(items)
    if sys.stderr.isatty():
        started = time.monotonic()
        for done, item in enumerate(remaining, start=1):
            yield item
            if time.monotonic() - started > QUIET_SECONDS:
                yield from _tracked(remaining, label, done, total)
    yield from remaining


@contextmanager
def working(label: str) -> Iterator[None]:
    """A spinner on a terminal's stderr, for a wait of unknown length."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.text import Text

    with _console(stderr=True).status(Text(label)):
        yield


@contextmanager
def as_a_command() -> Iterator[None]:
    """Ends the program with one line, and the error's exit status, on an error that is foreseen."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        yield
    except (LsptapeError, DaemonError) as error:
        say_error(error)
        sys.exit(getattr(error, "exit_code", 1))
    except BrokenPipeError:  # The reader has seen enough.
        os._exit(0)


def _tracked(items: Iterator[T], label: str, done: int, total: int | None) -> Iterator[T]:
    from rich.markup import escape
    from rich.progress import Progress

    console = _console(stderr=True)
    with Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        yield from bar.track(items, total, completed=done, description=escape(label))


def _has_colour() -> bool:
    wanted = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return wanted and sys.stdout.isatty()


def _split(span: Span) -> tuple[str, Tone]:
    return (span, "plain") if isinstance(span, str) else span


def _painted(span: Span) -> str:
    text, tone = _split(span)
    if not text.isprintable():
        text = printable(text + "\n")  # It drops one final newline.
    return f"\x1b[{_SGR[tone]}m{text}\x1b[0m" if tone in _SGR and _has_colour() else text


def _console(stderr: bool) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, color_system=None if os.environ.get("NO_COLOR") else "auto")
