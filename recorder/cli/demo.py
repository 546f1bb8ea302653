"""`lsptape demo`: the whole idea, on a real server, in a scratch folder."""

import os
import shlex
import shutil
import sysconfig
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from ..client.control import stop_daemon
from ..client.places import Places
from .app import app_for

FILE = "shop.py"
WORKING = """\
def total(prices: list[int]) -> int:
    return sum(prices)


bill: int = total([4, 5])
"""
BROKEN = WORKING.replace("bill: int", "bill: str")


def demo() -> None:
    """Record a short real session, export it, replay it and ask why.

    It runs in a scratch folder, and changes nothing of yours.
    """
    with _scratch_workspace():
        Path(FILE).write_text(WORKING)
        _show("An agent looks around. A real server (ty) answers, and all of it goes on tape.")
        _run("query", "findReferences", FILE, "--symbol", "total")
        _run("turn")

        _show("It changes `bill: int` to `bill: str`, and hears of the error with its edit.")
        Path(FILE).write_text(BROKEN)
        _run("edited", FILE)

        _show("The next turn is silent: the agent knows already. Then it mends the file.")
        _run("turn")
        Path(FILE).write_text(WORKING)
        _run("edited", FILE)

        _show("The session becomes a cassette, which replays with the server stopped.")
        _run("export", "demo.jsonl")
        _run("stop")
        _run("replay", "demo.jsonl")

        _show("The cassette can say why the agent heard what it did.")
        _run("why", f"{FILE}:5", "--cassette", "demo.jsonl")


@contextmanager
def _scratch_workspace() -> Iterator[None]:
    """With a home of its own, so that the user's config and logs play no part."""
    ty = shutil.which("ty", path=sysconfig.get_path("scripts")) or "ty"
    for name in [name for name in os.environ if name.startswith("LSPTAPE_")]:
        del os.environ[name]
    with TemporaryDirectory(prefix="lsptape-demo-") as scratch:
        Path(scratch, "shop", ".git").mkdir(parents=True)
        os.environ["LSPTAPE_HOME"] = f"{scratch}/home"
        os.environ["LSPTAPE_PYTHON_CMD"] = shlex.join([ty, "server"])
        with chdir(f"{scratch}/shop"):
            try:
                yield
            finally:
                stop_daemon(Places.of())


def _show(text: str) -> None:
    typer.secho(f"\n# {text}", bold=True, color=False if os.environ.get("NO_COLOR") else None)


def _run(*arguments: str) -> None:
    print(f"$ lsptape {shlex.join(arguments)}", flush=True)
    if status := app_for(arguments)(list(arguments), standalone_mode=False):
        raise typer.Exit(status)
