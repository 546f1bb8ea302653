"""Kotlin: its compiler judges, and kotlin-language-server navigates. server.py joins the two."""

import asyncio
import os
import re
import shlex
from pathlib import Path

import msgspec
from msgspec.structs import replace

from ....replay.model.events import Json
from ....replay.model.paths import holds
from ...lsp.answering import own_server
from ...lsp.spec import Launch, ServerSpec, merged
from ..jvm.checker import BuildChecker, built_language, quoting
from ..jvm.tools import UTF8_NAMES
from . import toolchain
from .compiler import Build
from .spelling import plain_name

# The server runs a file with one of these names, wherever it finds one.
_RUNS = re.compile(r"pom\.xml|build\.gradle(\.kts)?|(kls-classpath|kotlinLspClasspath)(\.\w+)?")
_SETTINGS = {
    # Its findings are dropped, so it need not compile a file until it is asked about it.
    "diagnostics": {"debounceTime": 10**9},
}
_COMPILER_PLUGIN = re.compile(r"serialization|compose|all-?open|no-?arg|parcelize|lombok", re.I)
_NOT_FOUND = re.compile(r"Unresolved reference:? '?(\w+)")
_NEEDS_FLAGS = re.compile(r"UNSUPPORTED.*|OPT_IN_(USAGE|OVERRIDE).*|INLINE_FROM_HIGHER_PLATFORM")
_CLASH = re.compile(r".*REDECLARATION|CONFLICTING_OVERLOADS|DUPLICATE_CLASS_NAMES")


class KotlinChecker(BuildChecker):
    async def before_start(self) -> None:
        await super().before_start()
        launch, site = self.server.launch, self.server.site
        self._tools = await asyncio.to_thread(
            toolchain.find, self.sets, launch.command[0], site.env
        )
        sets = [self._tools.with_library(each) for each in self.sets]
        build = Path(site.scratch, "build.json")
        build.write_bytes(msgspec.json.encode(Build(sets, self._tools, f"{site.scratch}/compiled")))
        built = {output for each in sets for output in each.outputs}
        libraries = dict.fromkeys(e for each in sets for e in each.classpath if e not in built)
        arguments = str(build), site.project, plain_name(site.project, site.runtime)
        self.server.launch = replace(
            self._navigating(launch, [*filter(os.path.exists, libraries)]),
            command=(*own_server(f"{__name__}.server"), *arguments, *launch.command),
            wrapped=launch.program,
        )

    def _navigating(self, launch: Launch, libraries: list[str]) -> Launch:
        """Shows the server only source folders and a ready classpath, so that it runs no build."""
        scratch = Path(self.server.site.scratch)
        runnable = [each for each in self.files if _RUNS.fullmatch(os.path.basename(each))]
        roots = (root for each in self.sets for root in each.sources)
        folders = [root for root in roots if not any(holds(root, each) for each in runnable)]
        (empty := scratch / "empty").mkdir(exist_ok=True)
        (scratch / "kls_database.db").unlink(missing_ok=True)  # It would keep the old classpath.
        script = scratch / "kotlin-language-server/classpath"
        script.parent.mkdir(exist_ok=True)
        classpath = os.pathsep.join([str(empty), *libraries])
        script.write_text(f"#!/bin/sh\necho {shlex.quote(classpath)}\n")
        script.chmod(0o700)
        return replace(
            launch,
            folders=tuple(folders or [str(empty)]),
            options=merged(launch.options or {}, {"storagePath": str(scratch)}),
            settings=merged(launch.settings, {"kotlin": _SETTINGS}),
            env=launch.env | UTF8_NAMES | {"XDG_CONFIG_HOME": str(scratch)},
        )

    def misjudgement(self, path: str, diagnostics: list[Json]) -> str | None:
        if not diagnostics:
            return None
        own, codes = self.set_of(path), [str(each.get("code")) for each in diagnostics]
        if own.module and any(map(_NEEDS_FLAGS.fullmatch, codes)):
            return quoting(diagnostics, "the build may give the compiler flags that allow it")
        if not own.module and len(own.sources) > 1 and any(map(_CLASH.fullmatch, codes)):
            return quoting(diagnostics, "no build says which folders are compiled together")
        if plugin := _COMPILER_PLUGIN.search(own.settings):
            return quoting(diagnostics, f"the compiler lacks the build's {plugin[0]} plugin")
        if cause := self._tools.shortfall or self.unseen_code(path, (".kt", ".java")):
            return quoting(diagnostics, cause)
        names = {n for each in diagnostics for n in _NOT_FOUND.findall(str(each.get("message")))}
        return self.unseen_name(path, names)


KOTLIN = built_language(
    ServerSpec(
        "kotlin",
        {".kt": "kotlin"},
        (
            Launch(
                ("kotlin-language-server",),
                checks_unopened=True,
                finds_unsaved=True,
                reads_on_open=True,  # Else navigation from other files does not see a new one.
                checker=KotlinChecker,
            ),
        ),
        install="brew install kotlin-language-server, "
        "or conda install -c conda-forge kotlin-language-server openjdk=21",
        imported=(".java",),
        sample={"Planted.kt": 'val count: Int = "one"\n'},
    )
)
