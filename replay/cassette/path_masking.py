"""Moves the recording machine's paths to `/workspace`, and to named roots under `/external`."""

import posixpath
import re
from collections.abc import Iterable
from functools import cached_property
from urllib.parse import quote, unquote

from ..model.paths import holds
from ..protocol.libraries import EXTERNAL, in_named_root
from ..protocol.uris import FILE_SCHEME

WORKSPACE = "/workspace"

_SYSTEM_FOLDERS = "home Users root tmp private var opt usr nix mnt srv snap Library Applications"
# Not the middle of a relative path, a glob or a URL; but a compiler's `-I/usr/include` counts.
_START = r"(?:(?<![\w.~/@*)}-])|(?<=-[IL])|(?<=-isystem))"
_END = r"(?![\w-]|\.\w)"
_REST = r"""(?:/[^\s"'`<>()\[\],:;]*)?"""
# Whatever folder it starts in, this is a path.
_PACKAGES = r"(?:/[\w.@+-]{1,99}+){1,20}/(?:node_modules|site-packages)(?=/)"


class PathMasker:
    """Learn every folder first. Outside a named root a file keeps its name, but not its folder."""

    def __init__(self, root: str, home: str, user: str) -> None:
        self._root = root.rstrip("/")
        self._home = home.rstrip("/")
        self._user = user
        self._tops = set(_SYSTEM_FOLDERS.split())
        self._folders: dict[str, str] = {}
        self._workspace_folders: dict[str, str] = {}
        self.learn([f"{self._root}/", f"{self._home}/"])

    def learn(self, paths: Iterable[str]) -> None:
        """Notes these paths' top folders: text that starts with one is a path, and no route."""
        self._tops |= {p.split("/")[1] for p in paths if p.startswith("/") and p.count("/") > 1}
        self._tops -= {""}

    def learn_workspace_folders(self, folders: Iterable[str]) -> None:
        """A client's further folders become named roots."""
        for folder in folders:
            name = f"{EXTERNAL}/folder-{len(self._workspace_folders) + 2}"
            self._workspace_folders.setdefault(folder, name)

    @cached_property
    def own_places(self) -> re.Pattern[str]:
        """The workspace and the home folder, plain or percent-encoded, even twice."""
        places = [place for place in (self._root, self._home) if place not in ("", WORKSPACE)]
        spellings = [
            # One as short as `/app` may also be a piece of an innocent path.
            (_START if place.count("/") == 1 else "") + "".join(map(_spellings, place))
            for place in sorted(places, key=len, reverse=True)
        ]
        return re.compile(f"(?:{'|'.join(spellings) or '(?!)'}){_END}")

    @cached_property
    def _mention(self) -> re.Pattern[str]:
        tops = "|".join(map(re.escape, sorted(self._tops)))
        place = rf"{self.own_places.pattern}|{_START}/(?:{tops}){_END}|{_START}{_PACKAGES}"
        return re.compile(rf"""(?:file://)?(?:{place}){_REST}|file:///[^\s"'`<>)\]]+""")

    def in_text(self, text: str) -> str:
        if text.startswith("file:/") and len(text.split()) == 1:
            return self._uri(text)
        return self._mention.sub(self._mentioned, text) if "/" in text or "%" in text else text

    def in_spaced_folders(self, text: str) -> str:
        """Moves the folders met so far that have a space, at which `in_text` would stop."""
        for folder in sorted((f for f in self._folders if " " in f), key=len, reverse=True):
            text = text.replace(f"{folder}/", f"{self._folders[folder]}/")
        return text

    def path(self, path: str) -> str:
        if not path.startswith("/") or path.startswith(EXTERNAL + "/"):
            return path
        if holds(self._root, path):
            return WORKSPACE + path.removeprefix(self._root)
        if named := self._named(path):
            return named
        folder, name = posixpath.split(path)
        is_above = any(own.startswith(path + "/") for own in (self._root, self._home + "/"))
        if is_above or name == self._user:
            folder, name = path, ""
        moved = self._folders.setdefault(folder, f"{EXTERNAL}/{len(self._folders) + 1}")
        return f"{moved}/{name}"

    def _named(self, path: str) -> str | None:
        """The path under a named root, unless what it keeps would give the user away."""
        named = in_named_root(path)
        for folder, root in self._workspace_folders.items():
            if holds(folder, path):
                named = root + path.removeprefix(folder)
        if named is None or self._user in filter(None, named.split("/")[3:]):
            return None
        return None if self.own_places.search(named) else named

    def _mentioned(self, match: re.Match[str]) -> str:
        if match[0].startswith("file:"):
            return self._uri(match[0])
        is_plain = match[0].startswith(self._root + "/") or match[0] == self._root
        return self.path(match[0] if is_plain else unquote(unquote(match[0])))

    def _uri(self, uri: str) -> str:
        """What is kept keeps its spelling: to a server, a URI may be part of an opaque id."""
        address, mark, fragment = uri.partition("#")
        _, scheme, spelled = re.split(f"({FILE_SCHEME})", address, maxsplit=1)
        spellings = {unquote(name): name for name in spelled.split("/")}
        names = self.path("/" + unquote(spelled).lstrip("/")).rstrip("/").split("/")
        moved = "/".join(spellings.get(name) or quote(name) for name in names)
        return scheme + moved + "/" * address.endswith("/") + mark + fragment


def _spellings(character: str) -> str:
    if character.isascii() and character.isalnum():
        return character
    encoded = "".join(f"%(?:25)?{byte:02X}" for byte in character.encode(errors="replace"))
    return f"(?:{re.escape(character)}|(?i:{encoded}))"
