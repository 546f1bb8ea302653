"""Which Rust files a `cargo check` leaves out. It says nothing of those, as of sound ones."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress

from ....replay.model.events import Json
from ....replay.protocol.positions import split_lines
from ....replay.protocol.shapes import listed
from ....replay.protocol.uris import to_path
from ...lsp.client import ServerRefusal
from ...lsp.diagnostics import CHECK_SECONDS
from ...lsp.server import Server
from ...workspace.disk import Change
from ...workspace.manifests import read_toml
from ...workspace.sources import read_if_possible

_IN_NO_CRATE = "it is in no crate: no `mod` declares it, or only under a `cfg` that is off"
_INACTIVE = "all its code is under a `cfg` that is off"
_TARGET_FOLDERS = {"bin": "src/bin", "example": "examples", "test": "tests", "bench": "benches"}

_COMMENTS = r"(?:\s|//.*|/\*(?s:.*?)\*/)*+"
_STARTS_WITH_CFG = re.compile(rf"(?:{_COMMENTS}#!?\[[^]]*\])*?{_COMMENTS}#!?\[\s*cfg")
# What is left of a file that has no items.
_NO_CODE = re.compile(rf"(?:{_COMMENTS}#!\[[^]]*\])*{_COMMENTS}")
# The lines that can take a file into a crate, or out of it.
_DECLARATION = re.compile(r"^(?:.*\b(?:mod\b|cfg|path\s*=)|\w+!).*", re.MULTILINE)


class Crates:
    """Follows a file's `mod` declarations up to the root of a target, as the server sees them."""

    def __init__(self, server: Server) -> None:
        self._server = server
        # The server takes long over its first answer after an edit, so these are kept.
        self._built: set[str] = set()
        self._exclusions: dict[str, str | None] = {}

    def on_changes(self, changes: list[Change]) -> None:
        changed = {change.path for change in changes}
        # A new table: an answer that is on its way goes into the old one.
        self._exclusions = {p: cause for p, cause in self._exclusions.items() if p not in changed}
        for path, _, before, text, *_ in changes:
            declared = [_DECLARATION.findall(each) for each in (before, text) if each is not None]
            if len(declared) < 2 or declared[0] != declared[1] or not path.endswith(".rs"):
                self.forget()

    def forget(self) -> None:
        self._built, self._exclusions = set(), {}

    async def exclusion(self, path: str) -> str | None:
        """Why no build checks the file, if none does."""
        if path not in (known := self._exclusions):
            with suppress(ServerRefusal):
                known[path] = await self._why_unbuilt(path, ()) or await self._why_inactive(path)
        return known.get(path)

    async def _why_unbuilt(self, path: str, children: tuple[str, ...]) -> str | None:
        if path in (built := self._built):
            return None
        cause: str | None = _IN_NO_CRATE
        for parent in await self._parents(path):
            if parent.endswith("Cargo.toml"):
                cause = self._lacking_features(parent, path)
            elif parent not in children:
                cause = await self._why_unbuilt(parent, (*children, path))
            if cause is None:
                built.add(path)
                break
        return cause

    async def _parents(self, path: str) -> list[str]:
        """The files that declare a module; or, for the root of a target, its manifest."""
        client, uri = self._server.client, self._server.documents.uri(path)
        params = {"textDocument": {"uri": uri}, "position": {"line": 0, "character": 0}}
        reply = await client.request("experimental/parentModule", params, client.own, CHECK_SECONDS)
        uris = (each.get("targetUri") or each["uri"] for each in listed(reply.result))
        return [to_path(client.workspace, each) for each in uris]

    async def _why_inactive(self, path: str) -> str | None:
        text = read_if_possible(self._server.client.workspace, path) or ""
        if not _STARTS_WITH_CFG.match(text):
            return None
        active = list(split_lines(text))
        pulled = await self._server.checker.ask(path, self._server.client.own)
        spans = [each["range"] for each in pulled.diagnostics if each["code"] == "inactive-code"]
        for span in spans:
            first, last = span["start"]["line"], span["end"]["line"]
            active[first : last + 1] = [""] * (last + 1 - first)
        return _INACTIVE if spans and _NO_CODE.fullmatch("\n".join(active)) else None

    def _lacking_features(self, manifest_path: str, root: str) -> str | None:
        """Cargo skips a target whose `required-features` are off. The server takes it anyway."""
        manifest = read_toml(posixpath.join(self._server.client.workspace, manifest_path))
        source = posixpath.relpath(f"/{root}", f"/{posixpath.dirname(manifest_path)}")
        required = set(_required_features(manifest, source))
        lacking = ", ".join(sorted(required - self._features(manifest, required)))
        return f"cargo builds it only with features that are off: {lacking}" if lacking else None

    def _features(self, manifest: Json, required: set[str]) -> set[str]:
        """The features of a crate that are on: by default, or by the server's options."""
        launch = self._server.launch
        options = launch.settings.get("rust-analyzer") or launch.options
        sections = (options.get(name) or {} for name in ("cargo", "check"))
        chosen = {key: value for each in sections for key, value in each.items() if value}
        if chosen.get("features") == "all":
            return required
        own = f"{manifest.get('package', {}).get('name')}/"
        features = [each.removeprefix(own) for each in chosen.get("features", ())]
        features += [] if chosen.get("noDefaultFeatures") else ["default"]
        for name in features:
            implied = {*manifest.get("features", {}).get(name, ()), name.partition("/")[0]}
            features += implied.difference(features)
        return set(features)


def _required_features(manifest: Json, source: str) -> Iterator[str]:
    for kind, folder in _TARGET_FOLDERS.items():
        for target in manifest.get(kind, ()):
            name = target.get("name")
            usual = [f"{folder}/{name}.rs", f"{folder}/{name}/main.rs"]
            if kind == "bin" and name == manifest.get("package", {}).get("name"):
                usual.append("src/main.rs")
            if source in ([posixpath.normpath(target["path"])] if "path" in target else usual):
                yield from target.get("required-features", ())
