"""TypeScript and JavaScript in a Deno project: `deno lsp`. All other such files are Node's."""

import asyncio
import glob
import os
import posixpath
import re
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import unquote

from msgspec.structs import replace

from ...replay.model.events import Json
from ...replay.model.paths import upwards
from ...replay.protocol.positions import split_lines, without_bom
from ...replay.render.text import one_line
from ..lsp.client import EventSink, Excluded
from ..lsp.diagnostics import CHECK_SECONDS, Checker, CheckResult
from ..lsp.server import Server
from ..lsp.spec import Launch, ServerSpec, Surroundings, merged
from ..workspace.disk import Change
from ..workspace.manifests import read_jsonc
from ..workspace.tree import Kind
from .typescript import TYPESCRIPT
from .typescript.runtimes import DENO_CONFIGS, is_for_deno, members_of
from .typescript.tsconfig_files import names_in

_SELECTION = "textDocument/selectionRange"
_NOT_DOWNLOADED = ("no-cache", "not-installed-jsr", "not-installed-npm")
# Given an empty module, it reads only the settings. With these it neither downloads nor writes.
_INERT = "--no-remote", "--no-npm", "--node-modules-dir=manual", "--vendor=false"
# What it says of the settings themselves, and not of the packages that they name.
_FAULT = re.compile(
    r"^TS(?:5\d{3}|6046|2307(?=.*'file:.*\n +at .*\.jsonc?:)) \[ERROR\]: (.*)"
    r"|^error: (?!Type checking failed|(?s:.*)--no-)((?s:.*))",
    re.MULTILINE,
)
# What stands before and after the name in an `import()` that is a call, and no type.
_GAP = r"(?:\s|/\*(?:(?!\*/).)*\*/|//[^\n]*\n)*+"
_CALL_START = re.compile(rf"(\btypeof\s+)?\bimport(?:\.\w+)?\s*\({_GAP}\Z", re.S)
_TYPE_END = re.compile(r"""(["'`]).*?\1[^()]*\)\s*\.\s*+(?!(?:then|catch|finally)\b)""")
_SETTINGS = {
    "enable": True,
    "lint": False,
    "cacheOnSave": False,
    "suggest": {"imports": {"autoDiscover": False}},
}


class DenoChecker(Checker):
    def __init__(self, server: Server) -> None:
        super().__init__(server)
        self._admitted: set[tuple[str, EventSink]] = set()
        # By folder with settings: what Deno has against them.
        self._faults: dict[str, asyncio.Task[str | None]] = {}
        # The files that those settings name: import maps and locks, and types.
        self._read: set[str] = set()
        self._types: set[str] = set()

    def _fault(self, folder: str) -> str | None:
        """With settings that stop `deno check`, the server goes on as if there were none."""
        site = self.server.site
        os.makedirs(site.scratch, mode=0o700, exist_ok=True)
        (empty := Path(site.scratch, "empty.ts")).touch()
        # Only `check` reads `exclude`, and only a module in a member's folder gets its options.
        for command, module in (("check",), str(empty)), (("run", "--check", "--ext=ts"), "-"):
            said = self._run(folder, *command, *_INERT, "--frozen", module)
            if "lockfile is out of date" in said:  # No fault: `deno check` would update it.
                said = self._run(folder, *command, *_INERT, "--no-lock", module)
            if found := _FAULT.search(said):
                words = unquote(found[1] or found[2]).replace("file://", "")
                if re.fullmatch(r"[^/]* at line \d+ column \d+\s*", words):  # It names no file.
                    words = f"the import map: {words}"
                words = words.replace(f"{site.workspace}/", "")
                return one_line(self.server.client.masked(words), 250)
        return None

    def _run(self, folder: str, *arguments: str) -> str:
        return subprocess.run(
            (self.server.launch.command[0], *arguments),
            cwd=os.path.join(self.server.site.workspace, folder),
            env={**self.server.env, "NO_COLOR": "1", "RUST_BACKTRACE": "0"},
            input=b"",
            capture_output=True,
        ).stderr.decode(errors="replace")

    async def admit(self, path: str, text: str) -> None:
        """The server calls a file clean that its config excludes, and selects nothing in it."""
        site = self.server.site
        holders = (f for f in upwards(posixpath.dirname(path)) if _configs(site.workspace, f))
        folder = next(holders, os.path.relpath(site.project, site.workspace))
        if folder not in self._faults:
            self._note_named_files(folder)
            self._faults[folder] = asyncio.create_task(asyncio.to_thread(self._fault, folder))
        if fault := await asyncio.shield(self._faults[folder]):
            raise Excluded(f"Deno refuses its settings: {fault}")
        client, documents = self.server.client, self.server.documents
        start = {"line": 0, "character": 0}
        about = {"textDocument": {"uri": documents.uri(path)}, "positions": [start]}
        tape = next(iter(self.server.holders(path)), client.own)
        if (path, tape) not in self._admitted:  # Each tape needs the answer.
            with documents.borrowed(path, text):
                ranges = await client.request(_SELECTION, about, tape, CHECK_SECONDS)
            if ranges.result is None:
                raise Excluded("deno.json excludes it")
            self._admitted.add((path, tape))

    async def ask(self, path: str, tape: EventSink) -> CheckResult:
        """The server's findings, less those that Deno's command line would not give."""
        result = await super().ask(path, tape)
        found = result.diagnostics
        kept = [each for each in found if self._counts(each, path)]
        return result if kept == found else result.corrected(kept)

    def _counts(self, diagnostic: Json, path: str) -> bool:
        server = self.server
        match diagnostic:
            case {"source": "deno-lint"} if not server.launch.is_users:
                folders = upwards(posixpath.dirname(path))
                configs = (c for folder in folders for c in _configs(server.site.workspace, folder))
                return any(isinstance(read_jsonc(each).get("lint"), dict) for each in configs)
            case {"source": "deno", "code": code, "range": {"start": start}}:
                document = server.documents.open.get(path)
                text = without_bom(document.sent or "") if document else ""
                return code in _NOT_DOWNLOADED or not _is_imported_at_run_time(text, start)
        return True

    def misjudgement(self, path: str, diagnostics: list[Json]) -> str | None:
        """`deno check` would download these."""
        if lacking := [each for each in diagnostics if each.get("code") in _NOT_DOWNLOADED]:
            return f"{lacking[0].get('message')} Run `deno install`, or `deno check` on it"
        return None

    def misses(self, change: Change) -> bool:
        """It takes in changed settings only after a pause."""
        if change.path in self._read or (
            change.path in self._types and change.kind != Kind.CHANGED
        ):
            return True
        is_refused = any(f.done() and (f.exception() or f.result()) for f in self._faults.values())
        may_mend = is_refused and change.path.endswith((".json", ".jsonc"))
        return not change.ignored and (may_mend or self.server.spec.sources.configures(change.path))

    def _note_named_files(self, folder: str) -> None:
        for holder in upwards(folder):
            for settings in map(read_jsonc, _configs(self.server.site.workspace, holder)):
                for paths, named in (
                    (
                        self._read,
                        names_in([settings.get("importMap"), settings.get("lock")], "path"),
                    ),
                    (self._types, names_in(settings.get("compilerOptions"), "types")),
                ):
                    paths.update(posixpath.normpath(posixpath.join(holder, n)) for n in named)


def _is_imported_at_run_time(text: str, start: Json) -> bool:
    """Whether the module's name at a place is given to `import()`, which `deno check` lets fail."""
    lines = split_lines(text)
    # For these findings alone, Deno counts columns in characters.
    offset = sum(len(each) + 1 for each in lines[: start["line"]]) + start["character"]
    call = _CALL_START.search(code := "\n".join(lines), 0, offset)
    return bool(call and not call[1] and not _TYPE_END.match(code, offset))


def _configs(workspace: str, folder: str) -> list[str]:
    return [*filter(os.path.exists, (f"{workspace}/{folder}/{name}" for name in DENO_CONFIGS))]


def adapt(spec: ServerSpec, around: Surroundings) -> ServerSpec:
    """Lints where the project or a member has rules for that. Their plugins load at the start."""
    files = (p for p in around.cloned_files() if posixpath.basename(p) in DENO_CONFIGS)
    rules = {
        config: lint
        for config in (Path(around.workspace, path) for path in files)
        if isinstance(lint := read_jsonc(str(config)).get("lint"), dict)
    }
    refusal = around.waiting_for_trust(each for each in rules if rules[each].get("plugins"))
    lint = {"lint": any(Path(around.workspace, around.folder) in each.parents for each in rules)}
    launches = (
        each if each.is_users else replace(each, settings=merged(each.settings, {"deno": lint}))
        for each in spec.launches
    )
    cache = glob.escape(_cache(around.env))
    return replace(
        spec,
        launches=tuple(replace(each, refusal=refusal) for each in launches),
        rests_on=(f"{cache}/remote/*/*", f"{cache}/npm/*"),
    )


def _cache(env: Mapping[str, str]) -> str:
    usual = "Library/Caches" if sys.platform == "darwin" else ".cache"
    caches = env.get("XDG_CACHE_HOME") or f"{env.get('HOME')}/{usual}"
    return env.get("DENO_DIR") or f"{caches}/deno"


def outermost(workspace: str, project: str) -> str:
    """One server holds a Deno workspace with all its members."""
    holders = (each for each in upwards(project) if members_of(workspace, each))
    return next(holders, project)


DENO = ServerSpec(
    "deno",
    TYPESCRIPT.languages,
    (
        Launch(
            ("deno", "lsp"),
            options=_SETTINGS,
            settings={"deno": _SETTINGS},
            env={"DENO_NO_UPDATE_CHECK": "1", "NO_COLOR": "1"},
            hover_formats=("markdown",),
            reads_on_open=True,
            checker=DenoChecker,
        ),
    ),
    install="npm i -g deno",
    within=is_for_deno,
    markers=DENO_CONFIGS,
    root=outermost,
    restart_triggers=("deno.lock", "node_modules", "vendor"),
    adapt=adapt,
    adapts_to=r"deno\.jsonc?",
    variables="DENO_DIR|XDG_CACHE_HOME|JSR_URL|NPM_CONFIG_REGISTRY",
    config_files=rf"deno\.jsonc?|import_map\.json|{TYPESCRIPT.config_files}",
    setting=TYPESCRIPT.setting,
    imported=TYPESCRIPT.imported,
    linking_folders=TYPESCRIPT.linking_folders,
    imports=TYPESCRIPT.imports,
    sample={"planted.ts": TYPESCRIPT.sample["planted.ts"], "deno.json": "{}\n"},
)
