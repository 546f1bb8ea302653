"""The entry point. Commands that run at every agent step skip Typer, which is slow to import."""

import gc
import os
import sys

# The options of each command that has a short cut.
_OPTIONS = {
    "edited": ("--session",),
    "turn": ("--session",),
    "check": ("--session",),
    "query": ("--session", "--symbol", "--query"),
}


def main() -> None:
    gc.disable()
    # Each short cut leaves by `os._exit`: tidying the interpreter up takes as long as a call.
    match sys.argv[1:]:
        case ["hook", *arguments] if "--help" not in arguments:
            from lsptape.recorder.hosts import hook

            try:
                hook.run(arguments)
            finally:
                os._exit(0)
        case ["proxy", "--", *server] if server:
            _proxy(server, os.environ.get("LSPTAPE_SESSION"))
        case ["proxy", "--session", name, "--", *server] if server:
            _proxy(server, name)
        case [command, *arguments] if command in _OPTIONS:
            if (status := _run_plain(command, arguments)) is not None:
                os._exit(status)

    from lsptape.recorder.cli.app import run

    gc.enable()
    run()


def _run_plain(command: str, arguments: list[str]) -> int | None:
    """None for any call but a plainly right one: help and usage errors are Typer's."""
    from lsptape.recorder.cli import fast_path

    words, options, rest = [], {}, iter(arguments)
    for argument in rest:
        if argument in _OPTIONS[command] and (value := next(rest, None)):
            options[argument[2:]] = value
        elif argument.startswith("-"):
            return None
        else:
            words.append(argument)
    match command, words:
        case "edited", [_, *_]:
            return fast_path.edited(words, **options)
        case "check", [_, *_]:
            return fast_path.check(words, **options)
        case "turn", []:
            return fast_path.turn(**options)
        case "query", [operation, *place] if len(place) <= 3:
            if all(number.isdecimal() for number in place[1:]):
                line, character = [*map(int, place[1:]), None, None][:2]
                file = place[0] if place else None
                return fast_path.query(operation, file, line, character, **options)
    return None


def _proxy(server: list[str], session: str | None) -> None:
    from lsptape.recorder.proxy.relay import run

    gc.enable()
    run(server, session)
