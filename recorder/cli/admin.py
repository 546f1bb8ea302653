"""`status`, `reload`, `stop`, `trust` and `doctor`: looking after the daemon and its servers."""

import json
import shlex
from typing import TYPE_CHECKING, Annotated

import typer

from ...replay.errors import UsageError
from ...replay.render.text import one_line
from ..client.control import stop_daemon
from ..client.places import Places
from .common import AsJson
from .output import say, working
from .status import TONES, current_config, show_problems, show_status, surveyed, tell_daemon

if TYPE_CHECKING:
    from ..doctor import Outcome
    from ..servers.config import Config


def status(as_json: AsJson = False) -> None:
    """Show each server's state, root and last failure, what waits for trust, and the log's size."""
    show_status(as_json)


def reload() -> None:
    """Read config and PATH again, and shut the servers down. New ones start at first use."""
    _reload(current_config())


def trust(
    revoke: Annotated[bool, typer.Option("--revoke", help="Withdraw the approval.")] = False,
) -> None:
    """Let servers run this workspace's own code, and the programs in its .lsptape/lsp.json."""
    from ..servers import trust as records
    from ..servers.lsp_json import parse_servers, read_config

    places = Places.of()
    path = records.workspace_config(places)
    if revoke:
        records.revoke(places)
        _say_trust(places, False)
    else:
        specs, _ = parse_servers(path, content := read_config(path))
        records.trust_code(places)
        _say_trust(places, True)
        if content:
            records.trust_config(places, content)
            say(("Trusted", "good"), f" {path}, which runs:")
        for spec in (each for each in specs.values() if each.languages or each.names):
            words = [*map("=".join, spec.env.items()), *spec.launches[0].command]
            say(one_line(f"  {spec.name}: {shlex.join(words)}"))
    _reload(current_config())


def trust_with_init(host: str, remove: bool) -> None:
    """Whoever sets an agent to work in a workspace means to run that workspace's code."""
    from ..servers import trust as records

    places = Places.of()
    was_untrusted = records.is_untrusted_code(places, places.root)
    (records.revoke if remove else records.trust_code)(places, f"init-{host}")
    if was_untrusted != records.is_untrusted_code(places, places.root):
        _say_trust(places, was_untrusted)
        tell_daemon(places, "reload")


def name_missing_servers() -> None:
    """Names the workspace's languages that lack a server, each with how to install that."""
    by_hint: dict[str, list[str]] = {}
    for spec in surveyed()[1].lacking():
        by_hint.setdefault(spec.install or "see lsp.json", []).append(spec.name)
    if by_hint:
        say("\nThis workspace has files with no server yet. Install it, then run `lsptape reload`:")
    for hint, names in by_hint.items():
        say(one_line(f"  {', '.join(names)}: {hint}"))


def _say_trust(places: Places, is_trusted: bool) -> None:
    if is_trusted:
        what = "servers may run its build scripts, macros and plugins"
        say(("Trusted", "good"), one_line(f" {places.root}: {what}."))
    else:
        say(one_line(f"{places.root} is no longer trusted."))


def doctor(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[SERVER]...", help="Only these.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Try each server on a planted error, and check the hooks and the log. Exit 1 on a fault."""
    import msgspec

    from ..doctor import Outcome, examine, examine_hooks, examine_log

    config, survey = surveyed()
    every = [*config.servers, *config.missing, *map(survey.as_installed, config.linters)]
    known = [spec.name for spec in every]
    if unknown := [name for name in names or () if name not in known]:
        raise UsageError(f"no server is named {unknown[0]!r}; there are {', '.join(known)}")

    outcomes, width = list[Outcome](), max(map(len, known))
    specs = [spec for spec in every if spec.name in (names or known)]
    counts = {spec.name: survey.count(spec) for spec in specs}
    for spec in sorted(specs, key=lambda spec: -counts[spec.name]):
        if not (as_json or names or counts[spec.name]) and outcomes and outcomes[-1].files:
            say(("\nNot in this workspace:", "dim"))
        if spec in config.missing or (spec.linter and spec.launches[0].refusal):
            cause = config.waiting.get(spec.name, f"{spec.launches[0].command[0]} is not on PATH")
            outcome = Outcome(
                spec.name, "missing", cause, spec.install and f"Install: {spec.install}"
            )
        else:
            with working(f"Trying {spec.name}"):
                outcome = examine(spec, config)
        outcome.files = counts[spec.name]
        if not spec.is_tested:
            outcome.detail += " (not run by lsptape's tests)"
        outcomes.append(outcome)
        if not as_json:
            _show_outcome(outcome, width)
    hooks, log = examine_hooks(config.places), examine_log(config.places)
    others = [] if names else [*hooks, log]
    if as_json:
        found = {"servers": outcomes, "hooks": hooks, "log": log, "problems": config.problems}
        report = msgspec.to_builtins(found)
        print(json.dumps(report, indent=2))
    else:
        if others:
            say("")
        for outcome in others:
            _show_outcome(outcome, width)
        show_problems(config.problems)

    verdicts = {outcome.verdict for outcome in outcomes}
    lacks = "missing" in verdicts and (names or len(verdicts) == 1)
    failed = any(outcome.verdict == "failed" for outcome in (*outcomes, *others))
    raise typer.Exit(1 if failed or lacks or config.problems else 0)


def stop() -> None:
    """End the daemon and its servers, and return when they are gone."""
    say("Stopped." if stop_daemon(Places.of()) else "Not running.")


def _reload(config: "Config") -> None:
    tell_daemon(config.places, "reload")
    names = ", ".join(spec.name for spec in config.servers) or "none; see `lsptape doctor`"
    say(one_line(f"Reloaded. Servers: {names}"))
    show_problems(config.problems)


def _show_outcome(outcome: "Outcome", width: int) -> None:
    name = one_line(outcome.name).ljust(width)
    verdict = outcome.verdict.ljust(8), TONES[outcome.verdict]
    say(f"{name}  ", verdict, f"  {one_line(outcome.detail)}")
    if outcome.advice:
        say((f"{' ' * (len(name) + 12)}{one_line(outcome.advice)}", "dim"))
