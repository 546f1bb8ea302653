"""`lsptape doctor`. The trials themselves are in recorder/doctor.py."""

import json
from typing import Annotated

import msgspec
import typer

from ...replay.errors import UsageError
from ...replay.render.text import one_line
from ..doctor import Outcome, examine, examine_hooks, examine_log
from ..lsp.spec import ServerSpec
from ..servers.config import Config
from .options import AsJson
from .output import Tone, say, say_warnings, working
from .status_output import surveyed

_TONES: dict[str, Tone] = {
    "ok": "good",
    "unproven": "warn",
    "outdated": "warn",
    "failed": "bad",
    "missing": "dim",
}


def doctor(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="SERVER", help="Only these, such as python.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Try each server on a planted error, and check the hooks and the log.

    The workspace's own languages come first. A missing server is listed with
    the command that installs it.

    Exit 1: something failed, or a server that you named is missing.
    """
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
        outcome = _try(spec, config)
        outcome.files = counts[spec.name]
        outcomes.append(outcome)
        if not as_json:
            _print(outcome, width)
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
            _print(outcome, width)
        say_warnings(config.problems)

    verdicts = {outcome.verdict for outcome in outcomes}
    lacks = "missing" in verdicts and (names or len(verdicts) == 1)
    failed = any(outcome.verdict == "failed" for outcome in (*outcomes, *others))
    raise typer.Exit(1 if failed or lacks or config.problems else 0)


def _try(spec: ServerSpec, config: Config) -> Outcome:
    if spec in config.missing or (spec.linter and spec.launches[0].refusal):
        cause = config.waiting.get(spec.name, f"{spec.launches[0].command[0]} is not on PATH")
        outcome = Outcome(spec.name, "missing", cause, spec.install and f"Install: {spec.install}")
    else:
        with working(f"Trying {spec.name}"):
            outcome = examine(spec, config)
    if not spec.is_tested:
        outcome.detail += " (not run by lsptape's tests)"
    return outcome


def _print(outcome: Outcome, width: int) -> None:
    name = one_line(outcome.name).ljust(width)
    verdict = outcome.verdict.ljust(8), _TONES[outcome.verdict]
    say(f"{name}  ", verdict, f"  {one_line(outcome.detail)}")
    if outcome.advice:
        say((f"{' ' * (len(name) + 12)}{one_line(outcome.advice)}", "dim"))
