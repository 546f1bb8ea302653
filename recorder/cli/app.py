"""The list of commands. Each is the function of its name, in the file of its name."""

import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from keyword import iskeyword
from typing import Annotated

import typer

from .output import as_a_command

PANELS = {
    "Start here": {
        "demo": "See a session recorded, replayed and explained.",
        "init": "Set up an agent: claude, codex, gemini or opencode.",
        "doctor": "Try each language server, and say what to install.",
    },
    "Ask language servers": {
        "check": "Show the diagnostics of files.",
        "query": "Find definitions, uses and types, or preview an edit.",
        "apply": "Rename a symbol, move a file or make a quick fix.",
    },
    "Look into a session": {
        "why": "Tell why the agent heard of a diagnostic, or did not.",
        "sessions": "List the recorded sessions.",
        "log": "List a session's events.",
        "state": "Show what is delivered, pending and open at any event.",
        "report": "Write a session as one HTML page.",
        "stats": "Sum up many sessions.",
    },
    "Keep a session as a cassette": {
        "export": "Write a session to a cassette.",
        "import": "Bring a cassette into the log.",
        "replay": "Play cassettes with no server, and show what changed.",
        "verify": "Play a cassette on live servers, and show what changed.",
    },
    "Test an LSP client or server": {
        "run": "Run a test suite with its server recorded or served.",
        "record": "Run a server, and record it to a cassette.",
        "proxy": "Run a server, and record it to the log.",
        "serve": "Act as the server that a cassette recorded.",
        "lint": "Check a cassette's traffic against the protocol.",
    },
    "Look after a workspace": {
        "status": "Show the servers, the daemon and the log.",
        "trust": "Let servers run this workspace's own code.",
        "reload": "Read the settings again, and restart the servers.",
        "stop": "End the daemon and its servers.",
        "prune": "Delete sessions from the log.",
    },
    "Called by an agent": {
        "hook": "Handle one of a host's hook events.",
        "mcp": "Serve the lsp and lsp_edit tools over MCP.",
        "edited": "Report changed files, and print what they broke.",
        "turn": "Print what the model is due to hear.",
    },
}
COMMANDS = [name for panel in PANELS.values() for name in panel]


def app_for(arguments: Sequence[str]) -> typer.Typer:
    """Imports only the command that the arguments name. The others are there to be listed."""
    app = typer.Typer(
        help="A language server's knowledge for coding agents: recorded, replayable and explained.",
        epilog="`lsptape COMMAND --help` has each command's options and exit statuses.",
        callback=_options,
        context_settings={"help_option_names": ["--help", "-h"]},
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    chosen = next(filter(COMMANDS.__contains__, arguments), None)
    for panel, summaries in PANELS.items():
        for name, summary in summaries.items():
            command = _load(name) if name == chosen else lambda: None
            app.command(name, short_help=summary, rich_help_panel=panel)(command)
    return app


def run() -> None:
    with as_a_command():
        app_for(sys.argv[1:])(prog_name="lsptape")


def _load(name: str) -> Callable[..., object]:
    name += "_" if iskeyword(name) else ""
    command: Callable[..., object] = getattr(import_module(f".{name}", __package__), name)
    return command


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"lsptape {version('lsptape')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass
