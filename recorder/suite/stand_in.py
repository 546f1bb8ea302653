"""The process that a client starts in place of a served server: `stand_in.py SOCKET ARGUMENT…`.

It hands its streams to the process that holds the cassettes, and waits for an exit status. It runs
as a plain script with next to no imports, so that it starts in a few milliseconds.
"""

import _signal  # type: ignore[import-not-found]
import marshal
import os
import sys
from _socket import AF_UNIX, SCM_RIGHTS, SOL_SOCKET, socket

# The folder that `run` puts on PATH. A real server must not find it there.
STAND_INS = "lsptape-stand-ins"


def main() -> None:
    _signal.signal(_signal.SIGINT, _signal.SIG_DFL)
    address, *arguments = sys.argv[1:]
    start = marshal.dumps((os.getcwd(), dict(os.environ), arguments))
    streams = b"".join(stream.to_bytes(4, sys.byteorder) for stream in (0, 1, 2))
    host = socket(AF_UNIX)
    try:
        host.connect(address)
        host.sendmsg([len(start).to_bytes(4)], [(SOL_SOCKET, SCM_RIGHTS, streams)])
        host.sendall(start)
        os._exit(host.recv(1)[0])
    except (OSError, IndexError):
        sys.exit("lsptape: the test or the run that this server belongs to is over")


if __name__ == "__main__":
    main()
