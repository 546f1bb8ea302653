"""What `status` prints. It needs no Typer, which is slow to import."""

import json
import os
import shlex
from typing import TYPE_CHECKING, Any

from ...replay.render.text import one_line
from ..client.connection import DaemonError, tell_daemon
from ..client.places import Places
from .output import Span, Tone, say, say_warnings, table

if TYPE_CHECKING:
    from ..servers.config import Config
    from ..servers.survey import Survey

_TONES: dict[str, Tone] = {"stopped": "dim", "starting": "warn", "running": "good", "error": "bad"}


def print_status(as_json: bool) -> None:
    config, survey = surveyed()

    from ..daemon.status import overview

    try:
        daemon = tell_daemon(config.places, "status")
    except DaemonError as error:
        daemon = None
        config.problems.append(str(error))
    report = overview(config, survey, daemon and daemon["data"])
    if as_json:
        print(json.dumps(report, indent=2))
    else:
        _print(report)


def surveyed() -> tuple["Config", "Survey"]:
    """The workspace's config and survey. Git lists the files while the languages are imported."""
    from concurrent.futures import ThreadPoolExecutor

    from ..workspace.listing import list_files

    with ThreadPoolExecutor(1) as thread:
        files = thread.submit(list_files, Places.of().root)

        from ..servers.config import Config

        config = Config(Places.of(), os.environ)

    from ..servers.survey import Survey

    return config, Survey(config, files.result())


def _print(report: dict[str, Any]) -> None:
    root, daemon, log = report["workspace"], report["daemon"], report["log"]
    say(("Workspace  ", "dim"), one_line(root))
    say(("Daemon     ", "dim"), f"running (pid {daemon['pid']})" if daemon else "not running")
    say(("Log        ", "dim"), f"{one_line(log['path'])} ({log['bytes'] / 1e6:.1f} MB)\n")
    rows: list[list[Span]] = [
        [
            row["name"],
            (row["state"], _TONES[row["state"]]),
            os.path.relpath(row["root"], root),
            shlex.join([os.path.basename(row["command"][0]), *row["command"][1:]]),
            (row["last_failure"] or "", "bad"),
        ]
        for row in report["servers"]
    ]
    if rows:
        table(["Server", "State", "Root", "Command", "Last failure"], rows)
    if missing := ", ".join(each["name"] for each in report["missing"]):
        say(("\nNot installed: ", "dim"), one_line(missing), (" (see `lsptape doctor`)", "dim"))
    for each in report["waiting"]:
        say(("Waiting: ", "warn"), one_line(f"{', '.join(each['servers'])}: {each['cause']}"))
    say_warnings([*report["problems"], *filter(None, [log["trouble"]])])
