"""`lsptape record`."""

from ..client.machine import this_machine
from ..proxy.record import record as record_server
from .options import CassettePath, Masks, ServerCommand


def record(
    cassette: CassettePath,
    command: ServerCommand,
    mask: Masks = None,
) -> None:
    """Run a language server for any client, and write a cassette when it exits.

    Give the client this in place of the server's command:

    lsptape record session.jsonl -- pyright-langserver --stdio
    """
    record_server(command, cassette, this_machine(mask or ()))
