"""Every command, in the order of `--help`. Each imports its heavy libraries only when it runs."""

from collections.abc import Callable
from typing import Annotated

import typer

from . import (
    admin,
    cassettes,
    demo,
    hosts,
    lint,
    log,
    prune,
    query,
    record,
    report,
    stats,
    verify,
    why,
)
from .output import as_a_command

app = typer.Typer(
    help="A language server's knowledge for coding agents: recorded, replayable and explained.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

PANELS: dict[str, list[Callable[..., object]]] = {
    "Start here": [demo.demo],
    "Use with an agent": [hosts.init, hosts.mcp, hosts.hook],
    "Ask language servers": [query.check, query.query, query.apply, query.edited, query.turn],
    "Ask why": [why.why, log.sessions, log.log, why.state, report.report, stats.stats],
    "Record and replay": [
        cassettes.export, cassettes.import_, cassettes.replay, verify.verify, lint.lint,
        record.run, record.serve, record.record, record.proxy,
    ],
    "Operate": [admin.status, admin.reload, admin.stop, admin.trust, admin.doctor, prune.prune],
}  # fmt: skip
for panel, commands in PANELS.items():
    for command in commands:
        app.command(command.__name__.rstrip("_"), rich_help_panel=panel)(command)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"lsptape {version('lsptape')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def run() -> None:
    with as_a_command():
        app(prog_name="lsptape")
