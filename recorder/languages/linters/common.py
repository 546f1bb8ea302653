"""What the linters' entries share."""

import glob
import os
import posixpath
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from msgspec.structs import replace

from ....replay.model.events import Json, Received
from ....replay.model.paths import upwards
from ...lsp.answering import own_server
from ...lsp.client import EventSink, ServerError, ServerRefusal
from ...lsp.diagnostics import Checker, CheckResult
from ...lsp.server import Server
from ...lsp.spec import Launch, ServerSpec, Site, Surroundings
from ...workspace.manifests import read_jsonc
from ...workspace.sources import read_if_possible
from ..typescript import TYPESCRIPT

SCRIPTS = TYPESCRIPT.languages | {".vue": "vue", ".svelte": "svelte", ".astro": "astro"}
NODE_INSTALLS = ("node_modules", "node_modules/.bin", "node_modules/.package-lock.json")


class LintChecker(Checker):
    """Fails with the cause where the command line would lint nothing.

    Given a broken configuration, a linter's server shows an error, and then lints by other rules.
    """

    def __init__(self, server: Server) -> None:
        super().__init__(server)
        self._complaint = ""

    def on_message(self, event: Received) -> None:
        match event.method, event.message.get("params"):
            case "window/showMessage", {"type": 1, "message": str(words)}:
                self._complaint = self._complaint or words

    async def ask(self, path: str, tape: EventSink) -> CheckResult:
        client = self.server.client
        try:
            result = await super().ask(path, tape)
            if not self._complaint:
                return result
            logged = "logs" in self._complaint and client.process.last_words(client.masked)
            cause = re.sub(r".*?\bERROR ", "", logged or client.masked(self._complaint), count=1)
        except ServerRefusal as error:
            cause = str(error).partition(": ")[2]
        raise ServerError(cause.replace(f"{client.workspace}/", ""))


def folders_with(names: tuple[str, ...], around: Surroundings) -> list[str]:
    """An instance's folder, those above it, and those in it that have a file of such a name."""
    prefix = f"{around.folder}/".lstrip("/")
    below = (path for path in around.files if path.endswith(names) and path.startswith(prefix))
    return [*dict.fromkeys([*upwards(around.folder), *sorted(map(posixpath.dirname, below))])]


def configs_of(
    spec: ServerSpec, around: Surroundings, bases: Callable[[Path], Iterable[Path]]
) -> list[Path]:
    """All that an instance may read: those above its folder and in it, and what they extend."""
    assert spec.linter
    folders = folders_with(spec.linter.names, around)
    found = [Path(each) for f in folders for each in spec.linter.configs(around.workspace, f)]
    for config in found:
        found += sorted({Path(os.path.realpath(each)) for each in bases(config)}.difference(found))
    return found


def json_bases(config: Path) -> list[Path]:
    named = read_jsonc(str(config)).get("extends")
    names = named if isinstance(named, list) else [named]
    folders = {config.parent, Path(os.path.realpath(config)).parent}
    return [f / name for f in folders for name in names if isinstance(name, str) and name != "//"]


def may_name(config: Path, code: str) -> bool:
    """Whether a JSON configuration matches the pattern `code`, or cannot be seen not to."""
    text = read_if_possible("/", str(config))
    if text is None:
        return config.exists()
    hides_bases = "extends" in text and not read_jsonc(str(config))
    return hides_bases or bool(re.search(rf"{code}|\\u00", text))


def is_broken_with(manifest: str, parsed: Json, sign: str) -> bool:
    """Whether a manifest could not be `parsed`, and its text matches the pattern `sign`."""
    return not parsed and bool(re.search(sign, read_if_possible("/", manifest) or ""))


def resting_on(spec: ServerSpec, configs: list[Path], cause: str | None = None) -> ServerSpec:
    """The linter, restarted by a change to these files, and kept from starting by a `cause`."""
    launches = tuple(replace(each, refusal=each.refusal or cause) for each in spec.launches)
    return replace(spec, launches=launches, rests_on=tuple(glob.escape(str(c)) for c in configs))


def served_by(module: str) -> Callable[[Launch, Site], Launch]:
    """A `Launch.fit` that puts one of lsptape's own servers in front of a linter."""

    def fit(launch: Launch, site: Site) -> Launch:
        server = *own_server(module), site.workspace, site.scratch
        return replace(launch, command=(*server, *launch.command))

    return fit
