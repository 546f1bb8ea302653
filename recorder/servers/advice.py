"""What to say when no server can answer, each with its next step."""

import json
import posixpath

from ..workspace.file_types import file_type
from .config import Config

DISABLED = "LSP is off for this session (LSPTAPE_DISABLE is set). Unset it to use language servers."
NO_SERVERS = (
    "No language server is installed. `lsptape doctor` says how to install one; "
    "then run `lsptape reload`."
)


def not_ready(server: str, seconds: float) -> str:
    return f"LSP is not ready: {server} is still starting after {seconds:g} s. Try again shortly."


def no_server(config: Config, path: str) -> str:
    suffix, name = file_type(config.places.root, path), posixpath.basename(path)
    files = f"{suffix or name} files"
    for spec in config.missing:
        if spec.covers(path):
            if cause := config.waiting.get(spec.name):
                return f"No language server for {files}: {cause}."
            step = f"Install it ({spec.install})" if spec.install else "Install it"
            return (
                f"No language server for {files}: {spec.launches[0].command[0]} is not on "
                f"PATH. {step}, then run `lsptape reload`."
            )
    language = (suffix or name).lstrip(".").lower()
    key = "extensionToLanguage" if suffix else "filenameToLanguage"
    entry = {language: {"command": "SERVER", "args": [], key: {suffix or name: language}}}
    return (
        f"No language server covers {files}. Add {json.dumps(entry)} to "
        f"{config.places.home}/lsp.json, or to the workspace's .lsptape/lsp.json (then "
        "`lsptape trust`), and run `lsptape reload`."
    )
