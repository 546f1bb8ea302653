"""Stopping the daemon, and the two locks that it holds for its whole life.

The one beside its socket has its process id. The one beside its log outlasts a cleaning of /tmp.
"""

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


def take_log_lock(places: Places) -> int | None:
    """Takes the log's lock, within a deadline: a daemon that has another /tmp never lets go."""
    try:
        lock = os.open(places.log_lock, os.O_RDWR | os.O_CREAT, 0o600)
        deadline = time.monotonic() + GRACE_SECONDS
        while not try_lock(lock) and time.monotonic() < deadline:
            time.sleep(0.005)
    except OSError:  # Then nobody has a log there.
        return None
    return lock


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
        if not signalled and (log_lock := take_log_lock(places)):
            os.close(log_lock)
        return bool(signalled)
    finally:
        os.close(lock)
