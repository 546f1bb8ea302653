"""The process that a client starts in place of a recorded server.

`python -m lsptape.recorder.suite.spooler FOLDER COMMAND…` leaves its run in a new folder there.
"""

import fcntl
import json
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp

from ..client.places import find_workspace
from ..proxy.record import relay_into
from ..proxy.spool import Spool
from .stand_in import STAND_INS

SPOOL = "spool"
# The file with the user's own variables for git. A suite may give its server another HOME.
GIT_ENV = "git.json"
_MASKS = Path(".lsptape", "masks.txt")


def main() -> None:
    folder, *command = sys.argv[1:]
    if "PATH" in os.environ:
        search = os.environ["PATH"].split(os.pathsep)
        os.environ["PATH"] = os.pathsep.join(e for e in search if not e.endswith(STAND_INS))
    start = Path(mkdtemp(dir=folder))
    (start / _MASKS).parent.mkdir()
    with suppress(FileNotFoundError, NotADirectoryError):  # The project may be gone by the export.
        shutil.copyfile(find_workspace(".") / _MASKS, start / _MASKS)
    with open(start / "new", "a+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)  # Held until the run is whole.
        recording = Spool(file.fileno(), command, json.loads(Path(folder, GIT_ENV).read_bytes()))
        (start / "new").rename(start / SPOOL)
        relay_into(recording, command)


if __name__ == "__main__":
    main()
