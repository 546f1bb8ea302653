"""The proxy and an export in one, leaving nothing in the workspace's log."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from ...replay.cassette.format import protect
from ...replay.cassette.masking import Machine
from ..client.places import Places, find_workspace
from .relay import FORWARDED_SIGNALS

_PROXY = "import sys; from lsptape.recorder.proxy.relay import run; run(sys.argv[1:])"


def record(command: list[str], cassette: Path, machine: Machine) -> int:
    """Records a server's run into a cassette. Returns its exit status, as a shell would."""
    protect(cassette)
    with TemporaryDirectory(prefix="lsptape-record-") as folder:
        places = Places(find_workspace("."), os.path.realpath(folder))
        proxy = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROXY, *command],
            env=os.environ | {"LSPTAPE_HOME": places.home},
        )
        for number in FORWARDED_SIGNALS:
            signal.signal(number, lambda number, _: proxy.send_signal(number))
        # Slow to import, so done while the session runs: a client will not wait long at its end.
        from ...replay.cassette.export import export
        from ..store.log import Log

        status = proxy.wait()
        if os.path.exists(places.log):  # Else the server never ran, and the proxy has said why.
            export(Log(Path(places.log)).tape(None), cassette, machine)
    return status if status >= 0 else 128 - status
