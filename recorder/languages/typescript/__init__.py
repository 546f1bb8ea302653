"""TypeScript and JavaScript: typescript-language-server, or else TypeScript 7's own server."""

import json
import os
from contextlib import suppress

from ...lsp.spec import Launch, ServerSpec
from ...workspace.imports import ImportStyle
from ...workspace.tree import upwards
from .checkers import IMPORT, NativeChecker, TsserverChecker
from .trust import hold_back_typescript
from .tsconfig_files import CONFIG_NAMES

# typescript-language-server outlives its tsserver, and then answers everything with nothing.
TSSERVER_EXITED = r"\[tsserver\] Exited"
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
            hover_formats=("markdown",),
            checker=NativeChecker,
            checks_unopened=True,
            finds_unsaved=True,
        ),
    ),
    install="npm i -g typescript-language-server typescript",
    markers=("tsconfig.json", "jsconfig.json", "package.json"),
    restart_triggers=("node_modules", "node_modules/@types", "node_modules/.package-lock.json"),
    adapt=hold_back_typescript,
    adapts_to=CONFIG_NAMES,
    root=one_root,
    config_files=rf"{CONFIG_NAMES}|package\.json",
    setting=package_settings,
    imported=(".json",),
    linking_folders=r"(.*/)?node_modules(/@[^/]*)?",
    imports=ImportStyle(IMPORT, package_stems=("index",)),
    sample={"planted.ts": 'export const count: number = "one";\n'},
)
