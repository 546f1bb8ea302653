"""What `status` reports: the daemon's instances, and what a new session would find."""

from pathlib import Path
from typing import TYPE_CHECKING

from ...replay.model.events import Json
from ..lsp.spec import ServerSpec
from ..servers.config import Config
from ..servers.survey import Survey
from ..store.files import log_bytes

if TYPE_CHECKING:  # The pool imports SQLAlchemy, which `status` should not wait for.
    from ..servers.pool import Pool


def instance_rows(pool: "Pool") -> list[Json]:
    rows = []
    for instance in pool:
        row = _row(instance.spec, instance.root) | {"state": instance.state}
        if instance.server:
            if not instance.spec.linter:  # lsptape may have put a server in front of a linter.
                row["command"] = list(instance.server.launch.command)
            row["version"] = instance.server.version or None
        if instance.running:
            row["pid"] = instance.running.client.process.pid
        rows.append(row | {"last_failure": instance.last_failure or instance.spec.blind})
    return rows


def overview(config: Config, survey: Survey, daemon: Json | None) -> Json:
    """All that `status` shows. `daemon` is the running daemon's answer, if there is one."""
    places, used = config.places, daemon["servers"] if daemon else []
    names = {row["name"] for row in used}
    unused = [_row(spec, places.root) for spec in config.servers if spec.name not in names]
    started = {(row["name"], row["root"]) for row in used}
    missing = [*config.missing, *survey.missing_linters()]
    for spec, folder in survey.linters:
        root = str(Path(places.root, folder))
        if not (spec.launches[0].refusal or (spec.name, root) in started):
            unused.append(_row(spec, root))
    return {
        "workspace": places.root,
        "daemon": daemon and {"pid": daemon["pid"]},
        "servers": sorted([*used, *unused], key=lambda row: (row["name"], row["root"])),
        "missing": [
            {"name": spec.name, "command": spec.launches[0].command[0], "install": spec.install}
            for spec in missing
        ],
        "waiting": [
            {"servers": names, "cause": cause} for cause, names in survey.waiting().items()
        ],
        "problems": config.problems,
        "log": {
            "path": places.log,
            "bytes": log_bytes(Path(places.log)),
            "trouble": daemon and daemon.get("log_trouble"),
        },
    }


def _row(spec: ServerSpec, root: str) -> Json:
    return {
        "name": spec.name,
        "state": "stopped",
        "root": root,
        "extensions": [*spec.languages, *spec.names],
        "command": list(spec.launches[0].command),
        "version": None,
        "pid": None,
        "last_failure": spec.blind,
    }
