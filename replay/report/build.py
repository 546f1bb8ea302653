"""Puts the page together: its markup, style, scripts and data in one file."""

import base64
import gzip
import hashlib
from collections.abc import Callable, Iterable, Sequence
from importlib.resources import files
from typing import Any

import msgspec
from jinja2 import Environment, StrictUndefined

from ..explain.history import gather
from ..explain.summaries import duration
from ..explain.unchecked import last_loss
from ..model.events import ServerReady
from ..model.index import InMemory, Slice
from ..render.text import plural
from .diagnostics import details, list_row, unchecked_files
from .figures import figures
from .timeline import Timeline

# In order of dependence; together they are one module.
SCRIPTS = ("dom.js", "data.js", "view.js", "lanes.js", "list.js", "detail.js", "main.js")
# Details are compressed in boxes of this many, and a box is opened only when it is needed.
BOX_SIZE = 200

Track = Callable[[Sequence[Any], str], Iterable[Any]]


def build(tape: InMemory, track: Track = lambda items, label: items) -> str:
    """The page's HTML. `track` may show progress through the items that it is given."""
    entries = tape.entries
    diagnostics = gather(tape.select(Slice(("decided",))))
    histories = sorted([*diagnostics, *unchecked_files(tape)], key=lambda s: s.decisions[0].seq)
    timeline = Timeline(entries)
    explanations = [details(tape, history) for history in track(histories, "Explaining")]
    data = {
        "started": entries[0].at,
        "lanes": timeline.lanes,
        "events": timeline.columns,
        "lives": list(map(list_row, histories)),
        "boxSize": BOX_SIZE,
    }
    boxes = {
        f"{shelf}-{start // BOX_SIZE}": _box(items[start : start + BOX_SIZE])
        for shelf, items in (("event", list(timeline.details.values())), ("life", explanations))
        for start in track(range(0, len(items), BOX_SIZE), "Packing")
    }

    loss = last_loss(tape, "")
    ready = (entry.event for entry in entries if isinstance(entry.event, ServerReady))
    style, script = _source("style.css"), "\n".join(map(_source, SCRIPTS))
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters |= {"duration": duration, "plural": plural, "number": "{:,}".format}
    return environment.from_string(_source("page.html")).render(
        session=entries[0].event,
        length=entries[-1].at - entries[0].at,
        event_count=len(entries),
        servers={event.server: event.version for event in ready},
        loss=loss and loss[1].decided.reason,
        figures=figures(entries, diagnostics),
        lanes=timeline.lanes,
        style=style,
        script=script,
        style_hash=_hash(style),
        script_hash=_hash(script),
        # With no `<`, nothing in it can close its element.
        data=msgspec.json.encode(data).decode().replace("<", "\\u003c"),
        boxes=boxes,
    )


def _source(name: str) -> str:
    return files("lsptape.replay.report").joinpath("page", name).read_text("utf-8")


def _box(items: Sequence[Any]) -> str:
    return base64.b64encode(gzip.compress(msgspec.json.encode(items), 4, mtime=0)).decode()


def _hash(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
