"""The daemon's lock: held for its whole life, with its process id inside."""

import fcntl
import os
import signal
import time
from contextlib import suppress

from .places import Places

GRACE_SECONDS = 8


def try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def open_lock(places: Places) -> int:
    places.secure_runtime()
    return os.open(places.lock, os.O_RDWR | os.O_CREAT, 0o600)


def stop_daemon(places: Places) -> bool:
    """Ends the daemon and waits until its servers are gone. False if none was running."""
    lock = open_lock(places)
    try:
        deadline, signalled = time.monotonic() + GRACE_SECONDS, 0
        while not try_lock(lock):
            pid = int(os.pread(lock, 20, 0) or 0)
            if signalled and pid != signalled:  # A new daemon has the lock: ours is gone.
                break
            if pid:
                with suppress(ProcessLookupError):
                    if not signalled:
                        os.kill(pid, signal.SIGTERM)
                        os.kill(pid, signal.SIGCONT)
                    elif time.monotonic() > deadline:
                        os.kill(pid, signal.SIGKILL)
                signalled = pid
            time.sleep(0.005)
        return bool(signalled)
    finally:
        os.close(lock)
