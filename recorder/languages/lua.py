"""Lua: lua-language-server."""

import fnmatch
import posixpath
import re
from pathlib import Path

from msgspec.structs import replace

from ...replay.model.diagnostic import ERROR
from ...replay.model.events import Json
from ...replay.model.file_names import is_named
from ...replay.model.paths import holds, upwards
from ...replay.protocol.sync import PULL
from ..lsp.barrier import BarrierChecker
from ..lsp.client import EventSink, Response
from ..lsp.diagnostics import CHECK_SECONDS
from ..lsp.spec import Excluding, Launch, ServerSpec, Site, Surroundings, merged
from ..workspace.disk import Change
from ..workspace.imports import ImportStyle
from ..workspace.manifests import read_jsonc
from ..workspace.sources import read_if_possible
from ..workspace.tree import Kind

_CONFIGS = (".luarc.json", ".luarc.jsonc")
# What the common hosts and test runners define. A project's own list replaces this one.
_GLOBALS = (
    "vim", "love", "ngx", "hs", "mp", "redis", "KEYS", "ARGV", "jit", "bit", "unpack",
    "describe", "it", "pending", "setup", "teardown", "before_each", "after_each", "spy", "stub",
)  # fmt: skip
# Files that show a host with hundreds of names, some in Lua's own tables: build tools, games.
_HOSTS = (
    "premake*.lua", "xmake.lua", "genie.lua", "*.toc", "game.project", "mod.conf", "fxmanifest.lua",
)  # fmt: skip
# So many undefined globals in one file are a host's, rather than slips.
_MANY_GLOBALS = 3
_LUAU_FILES = (".luaurc", "default.project.json")  # The second is Rojo's, for Roblox.
_LUAU_MODE = r"--!(?:strict|nonstrict|nocheck|native)\b"
_LUACHECK_GLOBALS = r"globals\s*=\s*\{([^}]*)"


class LuaChecker(BarrierChecker):
    async def barrier(self, path: str, tape: EventSink) -> Response:
        """With `--preview` it takes a pull, checks the file, pushes, and answers with nothing."""
        about = {"textDocument": {"uri": self.server.documents.uri(path)}}
        return await self.server.client.request(PULL, about, tape, CHECK_SECONDS)

    def misjudgement(self, path: str, diagnostics: list[Json]) -> str | None:
        undefined = (each for each in diagnostics if each.get("code") == "undefined-global")
        names = [*dict.fromkeys(re.findall(r"`(\w+)`", str([e["message"] for e in undefined])))]
        has_error = any(each.get("severity") == ERROR for each in diagnostics)
        lists = (Path(self.server.client.root, each) for each in self.server.spec.markers)
        if len(names) < _MANY_GLOBALS or has_error or any(map(Path.exists, lists)):
            return None
        return f"its host may define {', '.join(names[:5])}; a .luarc.json can list such globals"

    def misses(self, change: Change) -> bool:
        """Its own watcher would tell it, but only after a while."""
        return change.kind is Kind.DELETED and self.server.spec.covers(change.path)

    def on_changes(self, changes: list[Change], version: int) -> None:
        """Until that watcher has seen a new file, the server knows it only while it is open."""
        for change in changes:
            if change.kind is Kind.CREATED and change.text and self.server.spec.covers(change.path):
                self.server.documents.borrow(change.path, change.text)


def adapt(spec: ServerSpec, around: Surroundings) -> ServerSpec:
    """A plugin rewrites the sources for the server, which misjudges them without it."""
    project = Path(around.workspace, around.folder)
    configs = [each for each in map(project.joinpath, _CONFIGS) if _has_plugin(each)]
    cause = around.waiting_for_trust(configs)
    lists = re.findall(_LUACHECK_GLOBALS, read_if_possible(str(project), ".luacheckrc") or "")
    given = {"globals": [*_GLOBALS, *re.findall(r"\w+", " ".join(lists))]}
    if not any(map(Path.exists, map(project.joinpath, _CONFIGS))):
        # Its Lua and libraries are unknown.
        given["disable"] = ["deprecated", "unsupport-symbol", "undefined-doc-name"]
        own = (path for path in around.files if holds(around.folder, path) or not around.folder)
        if not lists and any(is_named(path, _HOSTS) for path in own):
            given["disable"] += ["undefined-global", "undefined-field"]

    def fitted(launch: Launch) -> Launch:
        if not launch.is_users:
            launch = replace(
                launch, settings=merged(launch.settings, {"Lua": {"diagnostics": given}})
            )
        if cause:
            options = merged(launch.options, {"trustByClient": False})
            return replace(launch, options=options, excludes=Excluding(cause), withheld=cause)
        trusting = merged(launch.options, {"trustByClient": True})
        return replace(launch, options=trusting) if configs else launch

    return replace(spec, launches=tuple(map(fitted, spec.launches)))


def _has_plugin(config: Path) -> bool:
    """A setting's name may be written whole, or as nested objects."""
    return bool(re.search(r"[.']plugin': (?!''|None|\[])", str(read_jsonc(str(config)))))


def with_own_folders(launch: Launch, site: Site) -> Launch:
    """It would write its logs and definitions where it is installed, and add the libraries that
    it detects to a `.luarc.json` that allows it. Only a file that its command names outranks that.
    """
    overrides = Path(site.scratch, "overrides.json")
    overrides.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    overrides.write_text('{"workspace.checkThirdParty": "Disable"}')
    flags = ["--preview", f"--logpath={site.scratch}/log", f"--metapath={site.scratch}/meta"]
    if not any(word.startswith("--configpath") for word in launch.command):
        flags.append(f"--configpath={overrides}")
    return replace(launch, command=(*launch.command, *flags))


def exclusion(workspace: str, path: str, text: str) -> str | None:
    folders = (Path(workspace, each) for each in upwards(posixpath.dirname(path).strip("/")))
    is_luau = re.match(_LUAU_MODE, text) or any(
        (folder / name).exists() for folder in folders for name in _LUAU_FILES
    )
    return "it is Luau, whose syntax the server does not know" if is_luau else None


LUA = ServerSpec(
    "lua",
    {".lua": "lua"},
    (
        Launch(
            ("lua-language-server",),
            # A sweep asks about the other files.
            settings={"Lua": {"diagnostics": {"workspaceDelay": -1}}},
            excludes=exclusion,
            fit=with_own_folders,
            reads_on_open=True,
            checker=LuaChecker,
        ),
    ),
    install="brew install lua-language-server, or conda install -c conda-forge lua-language-server",
    markers=(*_CONFIGS, ".luacheckrc"),
    restart_triggers=(*_CONFIGS, ".luacheckrc"),
    adapt=adapt,
    adapts_to="|".join([r"\.luarc\.jsonc?", *map(fnmatch.translate, _HOSTS)]),
    config_files=r"\.luarc\.jsonc?",
    imports=ImportStyle(re.compile(r"\brequire\b.*"), package_stems=("init",)),
    sample={"planted.lua": "local count = = 1\n"},
)
