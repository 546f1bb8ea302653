"""Vue takes two servers.

The TypeScript server, with Vue's plugin, finds type errors and navigates. The Vue server adds what
is wrong with a template or a style; bridge.py connects the two.
"""

import os
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from lsptape.recorder.languages.spec import ServerSpec

PLUGIN = "@vue/typescript-plugin"


def join_halves(servers: dict[str, ServerSpec]) -> dict[str, ServerSpec]:
    """`servers`, with `.vue` files given to the TypeScript server too if Vue's is among them."""
    vue = next((spec for spec in servers.values() if spec.launches[0].asks_tsserver), None)
    if vue is None or partner_among(servers.values()):
        return servers
    typescript, location = servers.get("typescript"), _plugin_location(vue.launches[0].command[0])
    if location and typescript and typescript.launches[0].takes_plugins:
        host, *others = typescript.launches
        plugins = [{"name": PLUGIN, "location": location, "languages": ["vue"]}]
        launches = replace(host, options=host.options | {"plugins": plugins}), *others
        languages = typescript.languages | vue.languages
        return servers | {"typescript": replace(typescript, languages=languages, launches=launches)}
    lacking = "the built-in typescript-language-server" if location else PLUGIN
    return servers | {vue.name: replace(vue, blind=f"type errors in Vue files need {lacking}")}


def partner_among(servers: Iterable[ServerSpec]) -> ServerSpec | None:
    """The TypeScript server, if it has been given `.vue` files."""
    return next((s for s in servers if s.name == "typescript" and ".vue" in s.languages), None)


def _plugin_location(program: str) -> str | None:
    """Where Node would find the plugin from the Vue server, whose version it must match."""
    starts = Path(os.path.realpath(program)), Path(program)
    folders = (folder for start in starts for folder in start.parents)
    return next((str(f) for f in folders if os.path.isdir(f / "node_modules" / PLUGIN)), None)
