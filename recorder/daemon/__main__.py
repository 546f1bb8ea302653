"""`python -m lsptape.recorder.daemon WORKSPACE HOME` exits once a daemon is listening."""

import os
import socket
import sys
import time

from ..client.control import open_lock, take_log_lock, try_lock
from ..client.places import Places
from ..client.renames import claim_log


def _is_listening(places: Places) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(places.socket) == 0


def main() -> None:
    places = Places(*sys.argv[1:])
    lock = open_lock(places)
    while not try_lock(lock):  # Another daemon is starting, serving or leaving.
        if _is_listening(places):
            return
        time.sleep(0.01)
    os.ftruncate(lock, 0)

    listening, announce = os.pipe()
    if os.fork():
        os.close(announce)
        os.read(listening, 1)
        return
    os.close(listening)
    os.setsid()
    os.write(lock, b"%d" % os.getpid())
    claim_log(places)
    take_log_lock(places)

    from .listener import serve

    serve(places, lock, on_listening=lambda: os.close(announce))
    os._exit(0)  # All is stored; a scan still under way in its thread need not finish.


main()
