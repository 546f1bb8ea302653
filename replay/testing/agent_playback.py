"""An agent's cassette in place of the daemon: each recorded call gets its answer again."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import cache
from math import inf

from msgspec import Struct
from msgspec.structs import replace

from ..cassette.placeholders import PLACEHOLDER, is_masked_form
from ..cassette.player import rederive
from ..errors import UsageError
from ..model import events
from ..model.events import Checksums, Entry, Json, Offered
from .choosing import Miss, no_match
from .dependencies import Dependencies, language_of
from .matching import parameter_differences, plain_text, text_differences
from .project import ProjectFiles
from .recorded_disk import differing, file_change


class RecordedCall(Struct, eq=False):
    """A call, from the event that began it to the one that answered it."""

    question: Json
    paths: list[str]
    began: int
    ended: int
    # The text of each of its files by then. None: it is gone.
    texts: dict[str, str | None] = {}
    # The checksums of the project's files by then, if the recording has any.
    disk: Checksums | None = None
    answer: Offered | None = None
    # What an `apply` made of its files.
    writes: dict[str, str | None] = {}

    @property
    def is_a_query(self) -> bool:
        return bool(self.question["kind"] == "query")


def question(event: events.Event) -> Json | None:
    """What a call asks. None if the event is no call of an agent on the Python API."""
    match event:
        case events.Edit():
            fields: Json = {"paths": sorted(set(event.paths))}
        case events.Turn():
            fields = {"stopping": event.stopping}
        case events.Query():
            return {"kind": "apply" if event.applies else "query", **event.arguments}
        case events.Compacted():
            return {"kind": event.kind}
        case _:
            return None
    return {"kind": event.kind, **fields, "read_only": event.read_only}


def _paths(asked: Json) -> list[str]:
    return list(asked.get("paths") or filter(None, [asked.get("path")]))


def checksums_for(asked: Json, project: ProjectFiles, known: Collection[str]) -> Checksums:
    """The checksums of all files in a call's languages: an edit is followed through them all."""
    project.expire()
    dependencies = Dependencies(project, known)
    documents: Iterable[str | None] = {language_of(p): p for p in _paths(asked)}.values() or [None]
    sources = {path for document in documents for path in dependencies.sources(document)}
    return project.checksums(sources | dependencies.settings(sources & {*project.files}))


class AgentPlayback:
    """Answers are derived with today's rules. Calls that overlapped may come in any order."""

    def __init__(self, tape: Iterable[Entry], name: str) -> None:
        self.name = name
        self._entries = list(rederive(tape))
        match self._entries[0].event:
            case events.Started(role="agent", root=root):
                self.root = root
            case _:
                raise UsageError(f"{name} is a client's cassette, and holds no agent's calls")
        self._steps: list[RecordedCall] = []
        self._played: set[RecordedCall] = set()
        self._versions: dict[str, list[str | None]] = defaultdict(list)
        self._calls: dict[int, RecordedCall] = {}
        # An `apply` is on tape as a query that announces its files, and then as an edit of them.
        self._applying: RecordedCall | None = None
        self._announced: list[str] = []
        # The latest of each file that any call depended on.
        self.checksums: Checksums = {}
        for entry in self._entries:
            self._on_entry(entry)

    def _on_entry(self, entry: Entry) -> None:
        match event := entry.event:
            case events.Seen(path=path, text=text):
                self._versions[path].append(text and plain_text(text))
            case events.Announced(paths=paths) if self._applying and not self._applying.answer:
                self._announced = paths
            case events.Edit(paths=paths) if self._applying and paths == self._announced:
                self._calls[event.call], self._applying = self._applying, None
                self._calls[event.call].paths = paths
            case Offered(call=call) if call in self._calls:
                self._on_answer(self._calls[call], event, entry.seq)
            case _ if asked := question(event):
                self._steps.append(step := RecordedCall(asked, _paths(asked), entry.seq, entry.seq))
                self._calls[getattr(event, "call", 0)] = step
                if (news := getattr(event, "checksums", None)) is not None:
                    step.disk = self.checksums = self.checksums | news
                if asked["kind"] == "apply":
                    self._applying, self._announced = step, []

    def _on_answer(self, step: RecordedCall, answer: Offered, seq: int) -> None:
        versions = {path: self._versions[path] for path in step.paths if self._versions[path]}
        if step.answer:
            step.writes = {path: texts[-1] for path, texts in versions.items()}
            step.texts = {path: texts[-2] for path, texts in versions.items() if len(texts) > 1}
            answer = replace(answer, text=f"{step.answer.text}\n{answer.text}".rstrip())
        else:
            step.texts = {path: texts[-1] for path, texts in versions.items()}
        step.answer, step.ended = answer, seq

    @property
    def tape_so_far(self) -> list[Entry]:
        """The events before the first call that is still to come."""
        reached = max((step.began for step in self._played), default=0)
        later = (step.began for step in self._steps if step.began > reached)
        return self._entries[: min(later, default=len(self._entries) + 1) - 1]

    def unplayed(self) -> list[str]:
        left = [step for step in self._steps if step not in self._played]
        return [f"never played: {self._cite(step)}" for step in left]

    def play(
        self, asked: Json, project: ProjectFiles, read: Callable[[str], str | None]
    ) -> RecordedCall:
        """The recording of a call. `read` gives a file's text on disk. Raises `Miss`."""
        due, read = self._due(), cache(read)
        checksums = checksums_for(asked, project, self.checksums) if self.checksums else {}

        @cache
        def differences(step: RecordedCall) -> list[str]:
            return self._differences(step, asked, read) or self._changes(step, checksums, read)

        for step in due:
            if not differences(step):
                if step.writes and (absent := set(step.paths) - step.writes.keys()):
                    raise Miss(f"{self._cite(step)} changed {min(absent)}, whose text is not there")
                self._played.add(step)
                return step
        if not due:
            raise Miss(f"this {asked['kind']} comes after the last call of {self.name}")
        kin = [step for step in due if step.question["kind"] == asked["kind"]]
        if not kin:
            raise Miss(f"no {asked['kind']} was recorded here; next is {self._cite(due[0])}")
        nearest = min(kin, key=lambda step: (step.question != asked, len(differences(step))))
        raise Miss(no_match(f"this {asked['kind']}", self._cite(nearest), differences(nearest)))

    def _due(self) -> list[RecordedCall]:
        """The calls that may come now. A query may come, also again, between the same others."""
        ordered = [step for step in self._steps if not step.is_a_query]
        after = max((step.began for step in ordered if step in self._played), default=0)
        before = min((step.ended for step in ordered if step not in self._played), default=inf)
        due = [step for step in self._steps if after <= step.ended and step.began <= before]
        again = [step for step in due if step in self._played and step.is_a_query]
        return [step for step in due if step not in self._played] + again

    def _differences(
        self, step: RecordedCall, asked: Json, read: Callable[[str], str | None]
    ) -> list[str]:
        found = list(parameter_differences(step.question, asked, "call"))
        # Of the earlier calls' files, one may be in the midst of a change that overlaps this call.
        # So it may have a later text, but no earlier one.
        played = sorted(self._played, key=lambda each: each.ended)
        last = {path: text for each in played for path, text in (each.texts | each.writes).items()}
        allowed = {p: self._versions[p][self._versions[p].index(t) :] for p, t in last.items()}
        allowed |= {path: [text] for path, text in step.texts.items()}
        for path, texts in allowed.items():
            now = (text := read(path)) and plain_text(text)
            if not any(_is_same(then, now) for then in texts):
                if texts[-1] is None or now is None:
                    found.append(f"{path} is {'gone' if now is None else 'there'}, and was not")
                else:
                    found += text_differences({path: texts[-1]}, {path: now})
        return found

    def _changes(
        self, step: RecordedCall, now: Checksums, read: Callable[[str], str | None]
    ) -> list[str]:
        """A file that some call names may be written early, with any text that is on tape."""
        named = {path for each in self._steps for path in each.paths}

        def is_on_tape(path: str) -> bool:
            text = (text := read(path)) and plain_text(text)
            return text is None or any(_is_same(then, text) for then in self._versions[path])

        found = sorted(differing([] if step.disk is None else [step.disk], now))
        return [file_change(p, *pair) for p, pair in found if not (p in named and is_on_tape(p))]

    def _cite(self, step: RecordedCall) -> str:
        what = " ".join([step.question.get("operation") or step.question["kind"], *step.paths])
        return f"{what}, event #{step.began} of {self.name}"


def _is_same(recorded: str | None, live: str | None) -> bool:
    return recorded is live if recorded is None or live is None else is_masked_form(recorded, live)


def as_on_disk(text: str, before: list[str]) -> str:
    """A recorded text with the line endings and the secrets of the files that it comes from."""
    own = [line for each in before for line in plain_text(each).split("\n")]
    lines = (
        next((each for each in own if is_masked_form(line, each)), line)
        if PLACEHOLDER.search(line)
        else line
        for line in text.split("\n")
    )
    first = before[0] if before else ""
    return "\ufeff" * first.startswith("\ufeff") + ("\r\n" if "\r\n" in first else "\n").join(lines)
