"""Puts the page together: its markup, style, scripts and data in one file."""

import base64
import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib.resources import files
from typing import Any

import msgspec
from jinja2 import Environment, StrictUndefined

from ..explain.history import History, gather
from ..explain.stats.tally import KINDS, Tally
from ..explain.summaries import CHANNELS, duration
from ..explain.unchecked import last_loss
from ..model.events import Offered, ServerReady
from ..model.index import InMemory, Slice
from ..render.text import plural, some
from .causes import Changes
from .chunks import CHUNK_SIZE, Section
from .diagnostics import Explainer, file_history, list_row
from .figures import Figures
from .timeline import Detail, Timeline

# In order of dependence; together they are one module.
SCRIPTS = (
    *("dom.js", "data.js", "search.js", "view.js", "address.js"),
    *("lanes.js", "list.js", "detail.js", "main.js"),
)

Track = Callable[[Sequence[Any], str], Iterable[Any]]


def build(tape: InMemory, track: Track = lambda items, label: items) -> Iterator[str]:
    """The page's HTML, piece by piece. `track` may show progress through the items it is given."""
    entries, tally = tape.entries, Tally(tape.select(Slice(KINDS)))
    diagnostics = gather(tape.select(Slice(("decided",))))
    figures = Figures(tally, diagnostics)
    histories = [*diagnostics, *(file_history(tape, file) for file in figures.unchecked)]
    histories.sort(key=lambda history: history.decisions[0].seq)
    has_sweeps = any(tape.select(Slice(("swept",))))
    timeline = Timeline(track(entries, "Listing"), entries[0].at, has_sweeps)
    sections = _sections(tape, tally, timeline, track(histories, "Explaining"))
    offers = ((e.seq, e.event) for e in tape.select(Slice(("offered",))))
    data = {
        "started": entries[0].at,
        "lanes": timeline.lanes,
        "lives": list(map(list_row, histories)),
        "unheard": [n for n, o in offers if isinstance(o, Offered) and o.call in tally.unheard],
        "chunkSize": CHUNK_SIZE,
    }

    loss = last_loss(tape, "")
    ready = (entry.event for entry in entries if isinstance(entry.event, ServerReady))
    style, script = _source("style.css"), "\n".join(map(_source, SCRIPTS))
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters |= {"duration": duration, "number": "{:,}".format}
    environment.filters |= {"plural": plural, "some": some}
    return environment.from_string(_source("page.html")).generate(
        session=entries[0].event,
        length=entries[-1].at - entries[0].at,
        event_count=len(entries),
        servers={event.server: event.version for event in ready},
        loss=loss and loss[1].decided.reason,
        figures=figures,
        channels=CHANNELS,
        lanes=timeline.lanes,
        style=style,
        script=script,
        style_hash=_hash(style),
        script_hash=_hash(script),
        # With no `<`, nothing in it can close its element.
        data=msgspec.json.encode(data).replace(b"<", b"\\u003c").decode(),
        sections=sections,
    )


def _sections(
    tape: InMemory, tally: Tally, timeline: Timeline, histories: Iterable[History]
) -> dict[str, Section]:
    changes, lives, events, columns = Changes(tape), Section(), Section(), Section()
    columns.add(timeline.columns)
    explainer = Explainer(tape, tally.lifetimes.by_id, changes)
    for row, history in enumerate(histories):
        lives.add(explainer.details(row, history))
    for seq in timeline.columns.seq:
        detail = timeline.details.get(seq) or Detail()
        if change := changes.by_number.get(seq):
            detail.diff, detail.effects = change.rows, list(explainer.effects[seq].values())
        events.add(detail)
    raw = {"raw": timeline.raw.events, "text": timeline.raw.texts}
    return {"columns": columns, "life": lives, "event": events, **raw}


def _source(name: str) -> str:
    return files("lsptape.replay.report").joinpath("page", name).read_text("utf-8")


def _hash(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
