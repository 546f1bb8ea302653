"""Which files a tape has text of, and how much of each a cassette or a report may hold."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress

from msgspec import ValidationError

from ..model import events
from ..model.events import Event, Json
from ..protocol.diagnostics import read_diagnostics
from ..protocol.positions import split_lines
from .placeholders import WITHHELD
from .rewrites import Rewrites

_LINE = re.compile(r"([^\r\n]*)(\r\n?|\n|(?<=[^\r\n])\Z)")
_ALL_BUT_SEPARATORS = re.compile("[^\u2028\u2029]+")


class Contents:
    """A file that the session edited or asked about is kept whole, if it is among any `only`.

    Any other keeps the lines that its diagnostics point at.
    """

    def __init__(self, tape: Iterable[Event] = (), only: Collection[str] | None = None) -> None:
        # Every file that something is said of.
        self.paths: set[str] = set()
        self._only = only
        self._whole: set[str] = set()
        self._texts: dict[str, str] = {}
        self._needed: dict[str, set[str]] = defaultdict(set)
        # For a file with several texts, a number for each line, so that those stay unlike.
        self._numbers: dict[str, dict[str, int]] = {}
        self._rewrites = Rewrites()
        for event in tape:
            self.add(event)

    @property
    def whole(self) -> list[str]:
        return sorted(self._texts.keys() & self._whole)

    @property
    def excerpts(self) -> list[str]:
        return sorted(self._texts.keys() - self._whole)

    def add(self, event: Event) -> None:
        self._rewrites.add(event)
        if path := getattr(event, "path", None):
            self.paths.add(path)
        match event:
            case events.Received(path=str(path)) if path not in self._whole:
                self._need_lines(path, event.message)
            case events.Checked(path=path, added=added) if path not in self._whole:
                for message in added:
                    self._need_lines(path, message)
            case (
                events.Seen(path=path, text=str(text))
                | events.Sent(
                    path=str(path), message={"params": {"textDocument": {"text": str(text)}}}
                )
            ):
                if self._texts.get(path, text) != text:
                    self._numbers.setdefault(path, {})
                self._texts[path] = text
            case events.Edit(paths=paths) | events.Check(paths=paths):
                self._keep_whole(paths)
            case events.Query(path=str(path)) | events.Opened(path=path):
                self._keep_whole([path])
            case events.Finished(lines=lines):
                self.paths.update(lines)

    def withheld(self, path: str, text: str, masked: str) -> str:
        """What is kept of a file's `text`, given that with its secrets `masked`."""
        if path in self._whole:
            return masked
        needed, numbers = self._needed[path], self._numbers.get(path)

        def kept(match: re.Match[str]) -> str:
            line = text[match.start() : match.end(1)]
            if line in needed:
                return match[0]
            number = "" if numbers is None else numbers.setdefault(line, len(numbers) + 1)
            # To tsserver, those are line breaks.
            return f"{WITHHELD}{number}{_ALL_BUT_SEPARATORS.sub('', line)}{match[2]}"

        return _LINE.sub(kept, masked)

    def without_repeats(self, event: Event, hide: Callable[[str], str]) -> Event:
        """Applies `hide` to the lines that a proposed edit only repeats of a file left alone."""
        return self._rewrites.hidden(event, self._whole, hide)

    def _keep_whole(self, paths: list[str]) -> None:
        self._whole.update(path for path in paths if self._only is None or path in self._only)

    def _need_lines(self, path: str, message: Json) -> None:
        text = self._texts.get(path, "")
        with suppress(ValidationError):  # It is about something else.
            if found := read_diagnostics([message], text, "utf-32", "/", ""):
                numbers = {number for each in found for number in (each.line, each.end_line)}
                lines = enumerate(split_lines(text), start=1)
                self._needed[path].update(line for number, line in lines if number in numbers)
