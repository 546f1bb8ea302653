"""`lsptape hook`, for its help. main.py takes a host's call straight to hosts/hook.py."""

from ..hosts.hook import run
from .options import HostName


def hook(host: HostName) -> None:
    """Read a host's hook event on stdin, and print what its model should hear.

    `lsptape init` has a host run this. It always exits 0.
    """
    run([host])
