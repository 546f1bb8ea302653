"""What to say when no server can answer, each with its next step."""

import json

from ..lsp.spec import extension
from .config import Config

DISABLED = "LSP is off for this session (LSPTAPE_DISABLE is set). Unset it to use language servers."
NO_SERVERS = (
    "No language server is installed. `lsptape doctor` says how to install one; "
    "then run `lsptape reload`."
)


def not_ready(server: str, seconds: float) -> str:
    return f"LSP is not ready: {server} is still starting after {seconds:g} s. Try again shortly."


def no_server(config: Config, path: str) -> str:
    suffix = extension(path)
    if not suffix:
        return (
            f"No language server covers {path}: servers are chosen by extension, and it has none."
        )
    for spec in config.missing:
        if spec.covers(path):
            step = f"Install it ({spec.install})" if spec.install else "Install it"
            return (
                f"No language server for {suffix} files: {spec.launches[0].command[0]} is not on "
                f"PATH. {step}, then run `lsptape reload`."
            )
    name = suffix[1:]
    entry = {name: {"command": "SERVER", "args": [], "extensionToLanguage": {suffix: name}}}
    return (
        f"No language server covers {suffix} files. Add {json.dumps(entry)} to "
        f"{config.places.home}/lsp.json, or to the workspace's .lsptape/lsp.json (then "
        "`lsptape trust`), and run `lsptape reload`."
    )
