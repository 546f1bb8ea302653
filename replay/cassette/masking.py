"""Takes the recording machine and its secrets out of a tape's events."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import lru_cache, partial
from itertools import chain
from typing import NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

from ..model import events
from ..model.events import Event, Output
from ..protocol.sync import other_folders
from ..protocol.uris import to_absolute
from .contents import Contents
from .literals import Literals
from .path_masking import PathMasker
from .private_values import PrivateValues
from .secrets import Secrets, is_a_word, spellings
from .strings import Is, map_strings
from .telling_names import Dialect, dialect_of

E = TypeVar("E", bound=Event)


class Machine(NamedTuple):
    """What the exporting side knows that the tape does not.

    `private_files` takes a workspace and some paths. It gives the text on disk of those that git
    ignores, and of the workspace's other private files. `maybe_ignored` takes a workspace and some
    values, and gives those that may stand in no file of it but one that git ignores.
    """

    home: str = ""
    user: str = ""
    patterns: tuple[re.Pattern[str], ...] = ()
    env: Mapping[str, str] = {}
    private_files: Callable[[str, Collection[str]], Mapping[str, str]] = lambda root, paths: {}
    maybe_ignored: Callable[[str, list[str]], Collection[str]] = lambda root, values: ()


_MAX_CARRIED = 4096
_CUT = "…"
_LOGGED_PATH = re.compile(r"(?<![\w.~/@*)}-])(?:/[\w.@-]+){3}")
_LAST_WORD = re.compile(r"(?<!\S)\S+\Z")


class Masker:
    """Reads all of `tape` to learn what to hide; `mask` then hides it in each event.

    Given the tape's `contents`, it also withholds the lines of files that the session left alone.
    """

    def __init__(
        self, tape: Iterable[Event], machine: Machine, contents: Contents | None = None
    ) -> None:
        tape = iter(tape)
        first = next(tape)
        root = first.root if isinstance(first, events.Started) else ""
        paths = contents.paths if contents else set()
        on_disk = machine.private_files(root, paths)
        names = {name.partition(".")[0] for path in paths for name in path.split("/")}
        self.secrets = Secrets(machine.patterns, names)
        self.private = PrivateValues(on_disk.keys(), self.secrets.placeholder)
        self._literals = Literals(self.secrets.placeholder)
        self._contents = contents
        self._paths = PathMasker(root, machine.home, machine.user)
        for place in (root, machine.home):  # Servers name their logs and caches after a path.
            for joiner in "_-" if place.count("/") > 1 else "":
                self.secrets.add(place.replace("/", joiner))
        self._user = re.compile(rf"\b{re.escape(machine.user)}\b" if machine.user else "(?!)")
        self._places = [place.rstrip("/") for place in (root, machine.home) if place]
        self._stderr = ""
        # A tape repeats itself: each text is in `seen`, and again in `didChange`.
        self._learn_string = _remembering(self._learn_from)
        self._hide = _remembering(self._hidden)
        if not is_a_word(machine.user):
            self.secrets.add(machine.user)
        self.secrets.learn_environment(machine.env)
        for path, text in on_disk.items():
            self.private.learn(path, text)
        self._named: set[str] = set()
        for event in chain([first], tape):
            if not isinstance(event, Output):  # It says nothing that the inputs do not.
                self._learn(event)
        self._literals.settle(partial(machine.maybe_ignored, root), tuple(self._places))

    def mask(self, event: E) -> E:
        kept: Event = event
        if self._contents:
            kept = self._contents.without_repeats(kept, self.secrets.placeholder)
        if isinstance(kept, events.Finished) and kept.lines:
            kept = replace(kept, lines=dict(map(self._masked_lines, kept.lines.items())))
        fields = map_strings(kept, partial(self._hide, getattr(event, "path", None) or ""))
        return msgspec.convert(fields, type(event))

    def mask_path(self, path: str) -> str:
        return self._hide("", path, Is.PATH)

    def hides_a_value(self, path: str, text: str) -> bool:
        """Whether a file with this text has anything to mask."""
        return self.private.is_private(path) or self._in_source(text) != text

    def mask_rendered(self, text: str, about: str | None = None) -> str:
        """Masks lsptape's own text, where a secret may be escaped, joined up or cut short.

        Unless it is `about` one file, it may be about any that the tape names.
        """
        text = self.private.mask_prose(text, *(self._named if about is None else [about]))
        *cut, rest = self.secrets.mask_respelled(text).split(_CUT)
        wholes = [*self.secrets.values, *self._places] if cut else []
        spelled = [spelling for whole in wholes for spelling in spellings(whole)]
        first, *others = *(_without_beginnings(piece, spelled) for piece in cut), rest
        # A cut in the middle of a message leaves an end too, which is a beginning in a mirror.
        mirrored = [spelling[::-1] for spelling in spelled]
        ends = (_without_beginnings(piece[::-1], mirrored)[::-1] for piece in others)
        text = _CUT.join([first, *ends])
        return self._hide("", self._paths.in_spaced_folders(text), Is.PROSE)

    def _learn(self, event: Event) -> None:
        match event:
            case events.Configured(servers=servers):
                for server in servers:
                    self.secrets.learn_environment(server.env, configured=True)
                    self.secrets.learn_arguments(chain.from_iterable(server.commands))
            case events.ServerStarted(command=command):
                self.secrets.learn_arguments(command)
            case events.Sent(method="initialize", message=message):
                self._paths.learn_workspace_folders(other_folders(message))
            case events.Finished(lines=lines):
                for path, cited in lines.items():
                    self._learn_string(path, "\n".join(cited.values()), Is.FILE)
            case events.Stderr(text=text):  # A secret may straddle two reads.
                self.secrets.learn(joined := self._stderr + text)
                self._stderr = joined[-_MAX_CARRIED:].rpartition("\n")[2]
        map_strings(event, partial(self._learn_string, getattr(event, "path", None) or ""))

    def _learn_from(self, path: str, text: str, what: Is) -> str:
        self._named.add(path)
        if what is Is.SECRET:
            self.secrets.add(text)
        elif what in (Is.PATH, Is.ENV):
            self._paths.learn([text])
        elif what is Is.FILE and self.private.is_private(path):
            self.private.learn(path, text)
        elif text.startswith("file:/"):
            self._paths.learn([to_absolute(text)])
        elif what is Is.LOG:
            self._paths.learn(_LOGGED_PATH.findall(text))
        elif what is Is.FILE:
            self._literals.learn_public(text)
        elif what is Is.PROSE:
            self._literals.learn_said(text)
        if what in (Is.FILE, Is.SOURCE) and path:
            given = self.secrets.learn(text, dialect := dialect_of(path))
            if dialect is not Dialect.CODE:  # An outline of settings shows each bare value.
                self.private.keep_from_prose(path, given)
        else:
            self.secrets.learn(text, Dialect.TEXT if what is Is.LOG else Dialect.PROSE)
        return text

    def _hidden(self, path: str, text: str, what: Is) -> str:
        """A string of an event that is about the file `path`, if any."""
        match what:
            case Is.SECRET | Is.ENV:
                return self.secrets.placeholder(text)
            case Is.FILE:
                is_private = self.private.is_private(path)
                masked = self._in_source(self.private.mask_file(path, text) if is_private else text)
                return self._contents.withheld(path, text, masked) if self._contents else masked
            case Is.SOURCE:
                return self._in_source(self.private.mask_prose(text, path))
            case Is.PATH if text.startswith("/"):
                return self.secrets.mask(self._paths.path(text))
            case Is.PROSE | Is.LOG if not text.startswith("file:/"):
                text = self.private.mask_prose(self._literals.mask(text), path)
        text = self.secrets.mask(self._paths.in_text(text))
        return self._user.sub("user", text) if what is Is.LOG else text

    def _in_source(self, text: str) -> str:
        if "%" in text or any(place in text for place in self._places):  # The pattern is slow.
            text = self._paths.own_places.sub(lambda own: self.secrets.placeholder(own[0]), text)
        return self.private.mask_source(self.secrets.mask(text))

    def _masked_lines(self, item: tuple[str, dict[int, str]]) -> tuple[str, dict[int, str]]:
        """The lines that an answer cites, which the tape has without the rest of their file."""
        path, lines = item
        if not self.private.is_private(path):
            return item
        masked = (self.private.mask_file(path, line) for line in lines.values())
        return path, {
            number: self.private.mask_prose(line, path)
            for number, line in zip(lines, masked, strict=True)
        }


def _remembering(change: Callable[[str, str, Is], str]) -> Callable[[str, str, Is], str]:
    """The larger the texts, the fewer are kept. A sweep sends all the edited ones again."""
    by_size = [lru_cache(min(max(2**25 >> bits, 16), 2**16))(change) for bits in range(64)]
    return lambda path, text, what: by_size[len(text).bit_length()](path, text, what)


def _without_beginnings(text: str, wholes: Iterable[str]) -> str:
    """Drops the last word of a text that was cut, and those that may begin one of `wholes`."""
    text = _LAST_WORD.sub("", text)
    beginnings = (whole[: space.end()] for whole in wholes for space in re.finditer(r"\s", whole))
    return text.removesuffix(max(filter(text.endswith, beginnings), key=len, default=""))
