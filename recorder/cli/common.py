"""Options and look-ups that several commands share."""

import gc
import getpass
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...replay.errors import UsageError
from ..client.log import open_log
from ..client.masks import compiled_mask, mask_files, read_masks
from ..client.places import Places

if TYPE_CHECKING:
    from ...replay.cassette.masking import Machine
    from ...replay.model.events import Entry

SessionOption = Annotated[
    str | None,
    typer.Option("--session", metavar="NAME", envvar="LSPTAPE_SESSION", help="The session to use."),
]
CassettePath = Annotated[Path, typer.Argument(metavar="CASSETTE")]
CassetteFile = Annotated[
    Path | None,
    typer.Option("--cassette", metavar="FILE", help="Read this cassette instead of the log."),
]
Masks = Annotated[
    list[str] | None,
    typer.Option("--mask", metavar="REGEX", help="Also mask what this matches, or its group."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]

SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


def amount(text: str | None, units: Mapping[str, int], example: str) -> int | None:
    """An option's number with its unit, such as `12h`, in the smallest of `units`."""
    if text is None:
        return None
    found = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) ?([a-z]*)", text.strip().lower())
    if not found or (found[2] not in units and float(found[1])):
        raise UsageError(f"{text!r} is not a number with a unit, such as {example}")
    return int(float(found[1]) * units.get(found[2], 0))


@contextmanager
def without_gc() -> Iterator[None]:
    """For work that makes millions of objects and no cycles, which the collector would rescan."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def open_tape(session: str | None, cassette: Path | None) -> "Iterable[Entry]":
    from ...replay.cassette.format import Cassette
    from ...replay.cassette.proxy_events import with_outputs

    return with_outputs(Cassette(cassette) if cassette else open_log(Places.of()).tape(session))


def this_machine(masks: Iterable[str] = (), places: Places | None = None) -> "Machine":
    """What an export must hide: home, user, `masks`, those in each `masks.txt`, private files."""
    from ...replay.cassette.masking import Machine
    from ..workspace.private_files import maybe_ignored, private_files

    places = places or Places.of()
    patterns = [compiled_mask(mask, "--mask") for mask in masks]
    patterns += [pattern for file in mask_files(places) for pattern in read_masks(file)]
    user = ""
    with suppress(KeyError, OSError):  # In a container, a user may have no name.
        user = getpass.getuser()

    def present(root: str) -> str:
        """The workspace may have been renamed since."""
        return root if os.path.isdir(root) else places.root

    return Machine(
        *(os.path.realpath(Path.home()), user, tuple(patterns), os.environ),
        lambda root, named: private_files(present(root), named),
        lambda root, values: maybe_ignored(present(root), values),
    )
