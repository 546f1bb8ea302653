"""`serve`, once its arguments are read. It imports little, as a test waits for it to start."""

import gc
import os
import sys
from collections.abc import Mapping
from pathlib import Path

from ...replay.cassette.format import Cassette
from ...replay.errors import LsptapeError
from ...replay.testing.choosing import Pool
from ...replay.testing.faults import NO_FAULTS, Faults
from ...replay.testing.playback import Options, Start
from ...replay.testing.recording import read_recordings
from ...replay.testing.serve import Connection


def serve_cassette(
    cassette: Path | str,
    server: str | None = None,
    require_played: bool = False,
    repeat: bool = False,
    faults: Faults = NO_FAULTS,
    maps: Mapping[str, str] | None = None,
) -> int:
    """Returns the exit status."""
    try:
        pool = Pool(read_recordings(Cassette(Path(cassette)), server))
        faults.check(pool.methods)
    except LsptapeError as error:
        print(f"lsptape: {error}", file=sys.stderr, flush=True)
        return error.exit_code
    gc.freeze()
    gc.enable()
    options = Options(repeat, faults, maps or {})
    start = Start(os.getcwd(), os.environ, excludes=_excludes)
    status = Connection(pool, options, start, streams=(0, 1, 2)).serve()
    unplayed = pool.unplayed() if require_played else []
    for line in unplayed:
        print(f"lsptape serve: {line}", file=sys.stderr)
    return 1 if unplayed else status


def _excludes(repository: str) -> str:
    from ..workspace import git

    return git.excludes(repository)
