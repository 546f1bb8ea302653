"""The servers and rules in force: built in, then the home's files, then the workspace's."""

import json
import os
import re
import shlex
import shutil
import sysconfig
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from recorder.client.places import Places
from recorder.servers.catalogue import BUILT_IN
from recorder.servers.spec import Launch, ServerSpec
from recorder.servers.trust import is_trusted, workspace_config
from replay.errors import UsageError
from replay.model.events import Configured, Json, Probe
from replay.model.settings import Rules


class _Entry(Struct, rename="camel"):
    command: Annotated[str, Meta(min_length=1)]
    extension_to_language: Annotated[dict[str, str], Meta(min_length=1)]
    args: list[str] = []
    env: dict[str, str] = {}
    initialization_options: Any = None
    settings: Json = {}
    startup_timeout: Annotated[float, Meta(gt=0)] = 30_000
    max_restarts: Annotated[int, Meta(ge=0)] = 3
    workspace_folder: str | None = None


class Config:
    """`servers` keeps only the launches that PATH has; `missing` has those with none."""

    def __init__(self, places: Places, env: Mapping[str, str]) -> None:
        self.places = places
        self.env = env
        self.problems: list[str] = []
        self.servers: list[ServerSpec] = []
        self.missing: list[ServerSpec] = []
        self.rules = Rules()
        self._probes: list[Probe] = []

        specs = {spec.name: spec for spec in BUILT_IN}
        own, shared = Path(places.home, "lsp.json"), workspace_config(places)
        specs |= self._read_servers(own)
        if shared != own and shared.exists():
            if is_trusted(places):
                specs |= self._read_servers(shared)
            else:
                self.problems.append(
                    ".lsptape/lsp.json names programs to run, and is not applied until the user "
                    "reviews it and runs `lsptape trust`"
                )
        for folder in dict.fromkeys((own.parent, shared.parent)):
            self._read_rules(folder / "rules.json")
        for spec in specs.values():
            self._probe(self._overridden(spec))

    def event(self) -> Configured:
        return Configured(self.rules, self._probes)

    def covering(self, path: str) -> list[ServerSpec]:
        return [spec for spec in self.servers if spec.covers(path)]

    def _read_object(self, path: Path) -> Json:
        try:
            content = json.loads(path.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except (OSError, ValueError, RecursionError) as error:
            self.problems.append(f"{path} is not applied: {error}")
            return {}
        if isinstance(content, dict):
            return content
        self.problems.append(f"{path} is not applied: it must hold a JSON object")
        return {}

    def _read_servers(self, path: Path) -> dict[str, ServerSpec]:
        specs = {}
        for name, value in self._read_object(path).items():
            try:
                specs[name] = _spec(name, msgspec.convert(value, _Entry))
            except msgspec.ValidationError as error:
                self.problems.append(f"{path}: entry {name!r} is skipped: {error}")
        return specs

    def _read_rules(self, path: Path) -> None:
        for key, value in self._read_object(path).items():
            try:
                self.rules = self.rules.changed({key: value})
            except UsageError as error:
                self.problems.append(f"{path}: {error}")

    def _overridden(self, spec: ServerSpec) -> ServerSpec:
        variable = f"LSPTAPE_{re.sub(r'[^A-Z0-9]', '_', spec.name.upper())}_CMD"
        try:
            command = tuple(shlex.split(self.env.get(variable, "")))
        except ValueError as error:
            self.problems.append(f"{variable} is not applied: {error}")
            return spec
        if not command:
            return spec
        # A known program keeps its quirks, wherever it is.
        names = {os.path.basename(word) for word in command}
        known = (each for each in spec.launches if os.path.basename(each.command[0]) in names)
        return replace(spec, launches=(replace(next(known, Launch(command)), command=command),))

    def _probe(self, spec: ServerSpec) -> None:
        found, missing = [], []
        for launch in spec.launches:
            if program := self._which(launch.command[0], spec):
                found.append(replace(launch, command=(program, *launch.command[1:])))
            else:
                missing.append(launch.command[0])
        self._probes.append(Probe(spec.name, [list(f.command) for f in found], missing, spec.env))
        if found:
            self.servers.append(replace(spec, launches=tuple(found)))
            return
        self.missing.append(spec)
        if spec not in BUILT_IN:
            self.problems.append(f"server {spec.name!r} cannot start: {missing[0]} was not found")

    def _which(self, program: str, spec: ServerSpec) -> str | None:
        if "/" in program:
            return shutil.which(os.path.join(self.places.root, os.path.expanduser(program)))
        # A relative entry would let a cloned repository supply the program.
        search = spec.env.get("PATH", self.env.get("PATH", ""))
        folders = [folder for folder in search.split(os.pathsep) if os.path.isabs(folder)]
        if program == "ty":
            folders.append(sysconfig.get_path("scripts"))
        return shutil.which(program, path=os.pathsep.join(folders))


def _spec(name: str, entry: _Entry) -> ServerSpec:
    languages = {
        "." + suffix.lower().lstrip("*."): language
        for suffix, language in entry.extension_to_language.items()
    }
    # Where projects start and how files import each other belong to the language, not the server.
    kin = next((spec for spec in BUILT_IN if spec.languages.keys() & languages.keys()), None)
    launch = Launch((entry.command, *entry.args), entry.initialization_options, entry.settings)
    return ServerSpec(
        name,
        languages,
        (launch,),
        markers=kin.markers if kin else (),
        imports=kin.imports if kin else None,
        env=entry.env,
        startup_seconds=entry.startup_timeout / 1000,
        max_restarts=entry.max_restarts,
        folder=entry.workspace_folder,
    )
