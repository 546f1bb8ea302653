"""TypeScript and JavaScript: typescript-language-server, or else TypeScript 7's own server."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from ....replay.model.paths import upwards
from ...lsp.spec import Launch, ServerSpec, Surroundings
from ...workspace.imports import ImportStyle
from ...workspace.manifests import read_jsonc
from .dialects import COMPONENTS, exclusion
from .modules import IMPORT
from .native import NativeChecker
from .packages import NODE_MODULES
from .runtimes import is_for_node
from .trust import hold_back_typescript, own_typescript
from .tsconfig_files import CONFIG_NAMES, bases_of
from .tsserver import TsserverChecker

# typescript-language-server outlives its tsserver, and then answers everything with nothing.
TSSERVER_EXITED = r"\[tsserver\] Exited"
_NATIVE = re.compile(r"[7-9]|\d\d")
_PACKAGE_KEYS = ("name", "type", "main", "types", "typings", "typesVersions", "exports", "imports")


def one_root(workspace: str, project: str) -> str:
    """The outermost folder with the same TypeScript as the project: one server serves it all."""
    installs = {
        f: os.path.realpath(p)
        for f in upwards(project)
        if os.path.isdir(p := f"{workspace}/{f}/node_modules/typescript")
    }
    own = next(iter(installs.values()), None)
    return [folder for folder, install in installs.items() if install == own][-1] if own else ""


def adapt(spec: ServerSpec, around: Surroundings) -> ServerSpec:
    return hold_back_typescript(_for_own_typescript(spec, around), around)


def _for_own_typescript(spec: ServerSpec, around: Surroundings) -> ServerSpec:
    """TypeScript 7 serves itself, and an older one needs typescript-language-server. Given the
    other kind, either server would judge by its own version, whose defaults differ."""
    if spec.launches[0].is_users or not (package := own_typescript(around)):
        return spec
    if _NATIVE.match(version := _version(package)):
        native = TYPESCRIPT.launches[-1]
        command = os.path.realpath(package / "bin/tsc"), *native.command[1:]
        return replace(spec, launches=(replace(native, command=command),))
    refusal = f"the project has TypeScript {version}, which needs typescript-language-server"
    wrappers = tuple(each for each in spec.launches if each.checker is TsserverChecker)
    return replace(spec, launches=wrappers or (replace(spec.launches[0], refusal=refusal),))


def _version(package: Path) -> str:
    return str(read_jsonc(f"{package}/package.json").get("version"))


def _is_native(tsc: str) -> bool:
    return bool(_NATIVE.match(_version(Path(tsc).parents[1] / "typescript")))


def package_settings(name: str, text: str) -> object:
    with suppress(ValueError, AttributeError):
        return list(map(json.loads(text).get, _PACKAGE_KEYS)) if name == "package.json" else text
    return text


TYPESCRIPT = ServerSpec(
    "typescript",
    {
        **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
        **dict.fromkeys((".js", ".mjs", ".cjs"), "javascript"),
        ".tsx": "typescriptreact",
        ".jsx": "javascriptreact",
    },
    (
        Launch(
            ("typescript-language-server", "--stdio"),
            options={
                "disableAutomaticTypingAcquisition": True,
                "tsserver": {"useSyntaxServer": "never", "useClientFileWatcher": True},
            },
            wants_pushes=False,
            checks_unopened=True,
            checker=TsserverChecker,
            excludes=exclusion,
            fatal_log=TSSERVER_EXITED,
        ),
        Launch(
            ("tsc", "--lsp", "--stdio"),
            settings={
                "typescript": {
                    "disableAutomaticTypeAcquisition": True,
                    # Else an unused name that fails the build is only a warning.
                    "reportStyleChecksAsWarnings": False,
                }
            },
            # Each look at old texts leaves a whole program behind as garbage.
            env={"GOGC": "50"},
            hover_formats=("markdown",),
            checker=NativeChecker,
            excludes=exclusion,
            checks_unopened=True,
            finds_unsaved=True,
            can_serve=_is_native,
        ),
    ),
    install="npm i -g typescript-language-server typescript",
    within=is_for_node,
    markers=("tsconfig.json", "jsconfig.json", "package.json"),
    restart_triggers=("node_modules", "node_modules/@types", "node_modules/.package-lock.json"),
    adapt=adapt,
    adapts_to=CONFIG_NAMES,
    root=one_root,
    config_files=rf"{CONFIG_NAMES}|package\.json",
    setting=package_settings,
    extends=bases_of,
    packaging=NODE_MODULES,
    imported=(".json",),
    unread=COMPONENTS,
    linking_folders=r"(.*/)?node_modules(/@[^/]*)?",
    imports=ImportStyle(IMPORT, package_stems=("index",), bundles=(".js", ".mjs", ".cjs")),
    sample={"planted.ts": 'export const count: number = "one";\n'},
)
