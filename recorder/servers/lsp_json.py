"""Reading config files, and the entries of `lsp.json`. Each problem is one line for the user."""

import json
import os
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from ...replay.errors import LsptapeError
from ...replay.model.events import Json
from ..languages import BUILT_IN, launch_for
from ..lsp.spec import Launch, ServerSpec

MAX_CONFIG_BYTES = 1024 * 1024

_Text = Annotated[str, Meta(min_length=1)]


class BadConfig(LsptapeError):
    def __init__(self, path: Path, cause: object) -> None:
        super().__init__(f"{path} is not applied: {cause}")


class _Entry(Struct, rename="camel"):
    command: _Text
    extension_to_language: dict[str, _Text] = {}
    filename_to_language: dict[_Text, _Text] = {}
    args: list[str] = []
    env: dict[str, str] = {}
    initialization_options: Any = None
    settings: Json = {}
    startup_timeout: Annotated[float, Meta(gt=0)] = 30_000
    max_restarts: Annotated[int, Meta(ge=0)] = 3
    workspace_folder: str | None = None
    pull_only: bool = False


def read_config(path: Path) -> bytes:
    """The bytes of a config file; empty if there is none."""
    try:
        if not path.exists():
            return b""
        if not path.is_file() or path.stat().st_size > MAX_CONFIG_BYTES:
            raise BadConfig(path, "it is not a regular file of at most 1 MiB")
        return path.read_bytes()
    except OSError as error:
        raise BadConfig(path, error.strerror) from None


def parse_object(path: Path, content: bytes) -> Json:
    try:
        parsed = json.loads((content.strip() and content) or "{}")
        msgspec.json.encode(parsed)  # Refuses what could be neither sent nor stored.
    except (ValueError, RecursionError) as error:
        cause = f"it is not valid JSON, which has no comments or trailing commas: {error}"
        raise BadConfig(path, cause) from None
    if not isinstance(parsed, dict):
        raise BadConfig(path, "it must hold a JSON object")
    return parsed


def parse_servers(path: Path, content: bytes) -> tuple[dict[str, ServerSpec], list[str]]:
    """The good entries, and what is wrong with the rest."""
    specs, problems = {}, []
    for name, value in parse_object(path, content).items():
        if name == "$schema":
            continue
        if value is False:  # It takes the place of the server of that name, and serves nothing.
            specs[name] = ServerSpec(name, {}, (Launch(("false",)),))
            continue
        try:
            given = {k: v for k, v in msgspec.convert(value, Json).items() if v is not None}
            specs[name] = _spec(name, msgspec.convert(given, _Entry, strict=False))
        except msgspec.ValidationError as error:
            problems.append(f"{path}: entry {name!r} is skipped: {error}")
            continue
        if unknown := [key for key in given if key not in _Entry.__struct_encode_fields__]:
            keys = ", ".join(map(repr, unknown))
            problems.append(f"{path}: entry {name!r} is used without the unknown {keys}")
    return specs, problems


def _spec(name: str, entry: _Entry) -> ServerSpec:
    languages = {_suffix(key): language for key, language in entry.extension_to_language.items()}
    if not languages and not entry.filename_to_language:
        raise msgspec.ValidationError(
            "missing required field `extensionToLanguage` or `filenameToLanguage`"
        )
    if "\0" in entry.command + (entry.workspace_folder or ""):
        raise msgspec.ValidationError("a path holds a NUL character")
    # A known program keeps its quirks, but none of its built-in configuration.
    known = launch_for((entry.command, *entry.args))
    launch = replace(
        known,
        pull_only=known.pull_only or entry.pull_only,
        options=entry.initialization_options,
        settings=entry.settings,
        env={},
        greetings=(),
        has_folder=True,
        fit=None,
    )
    # Where projects start and how files import each other belong to the language, not the server.
    kin = (spec for spec in BUILT_IN if spec.languages.keys() & languages.keys())
    return replace(
        next(kin, ServerSpec(name, languages, ())),
        name=name,
        languages=languages,
        names=entry.filename_to_language,
        ceded=(),
        within=None,
        launches=(launch,),
        install="",
        is_tested=True,
        env=entry.env,
        startup_seconds=entry.startup_timeout / 1000,
        max_restarts=entry.max_restarts,
        folder=entry.workspace_folder and os.path.expanduser(entry.workspace_folder),
    )


def _suffix(key: str) -> str:
    """The extension that a key means: `.rb`, for `rb`, `*.rb` and `.RB` too."""
    name = key.strip().lower().lstrip("*.")
    if not name or any(character in name for character in "./*, "):
        raise msgspec.ValidationError(
            f"{key!r} is not a single extension, such as '.rb'; names go in `filenameToLanguage`"
        )
    return f".{name}"
