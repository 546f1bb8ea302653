"""The entry point. Commands that run at every step or test skip Typer, which is slow to import."""

import gc
import os
import sys

_SERVE_FLAGS = {"--repeat", "--stdio"}


def main() -> None:
    gc.disable()
    if "PYTHONPATH" in os.environ:
        from ..client.python_path import leave_out_workspace

        leave_out_workspace()
    # Each short cut leaves by `os._exit`: tidying the interpreter up takes as long as a call.
    match sys.argv[1:]:
        case ["hook", *arguments] if {"--help", "-h"}.isdisjoint(arguments):
            from ..hosts import hook

            try:
                hook.run(arguments)
            finally:
                os._exit(0)
        case ["proxy", "--", *server] if server:
            _proxy(server, os.environ.get("LSPTAPE_SESSION"))
        case ["proxy", "--session", name, "--", *server] if server:
            _proxy(server, name)
        case ["serve", cassette, *flags] if cassette[:1] != "-" and {*flags} <= _SERVE_FLAGS:
            from .serve_stdio import serve_cassette

            os._exit(serve_cassette(cassette, repeat="--repeat" in flags))
        case ["status", *flags] if flags in ([], ["--json"]):
            from .output import as_a_command
            from .status_output import print_status

            with as_a_command():
                print_status(as_json=bool(flags))
                sys.stdout.flush()
            os._exit(0)
        case ["edited" | "turn" | "check" | "query" | "apply" as command, *arguments]:
            from . import fast_path

            if (parameters := fast_path.parse(command, arguments)) is not None:
                os._exit(fast_path.run(command, **parameters))

    from .app import run

    # Imports and long sessions make many objects and little garbage, which would be rescanned.
    gc.set_threshold(200_000)
    gc.enable()
    try:
        run()
    finally:
        gc.freeze()  # Spares the interpreter a last collection.


def _proxy(server: list[str], session: str | None) -> None:
    from ..proxy.relay import run

    gc.enable()
    run(server, session)
