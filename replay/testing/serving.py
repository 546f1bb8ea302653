"""Playback on a pair of byte streams."""

from io import BufferedIOBase

from lsptape.replay.errors import LsptapeError
from lsptape.replay.protocol.framing import FrameReader, FrameTooLarge, Noise, frame
from lsptape.replay.testing.serve import Playback

PARSE_ERROR = -32700


def serve(playback: Playback, source: BufferedIOBase, sink: BufferedIOBase) -> int:
    """Returns the exit status, once the client says `exit` or hangs up."""
    reader = FrameReader()
    while data := source.read1():
        try:
            items = reader.feed(data)
        except FrameTooLarge as error:
            raise LsptapeError(f"the client sent {error}") from None
        for item in items:
            if isinstance(item, Noise):
                problem = {"code": PARSE_ERROR, "message": f"lsptape serve: {item.cause}"}
                sink.write(frame({"jsonrpc": "2.0", "id": None, "error": problem}))
            else:
                sink.writelines(map(frame, playback.receive(item)))
            sink.flush()
            if playback.exit_status is not None:
                return playback.exit_status
    return 0
