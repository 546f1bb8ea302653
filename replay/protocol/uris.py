"""One identity per file, however a server spells its URI."""

import posixpath
from functools import lru_cache
from urllib.parse import quote, unquote

from ..model.events import Json

# A pattern for what stands before the path of a file's URI.
FILE_SCHEME = r"file:(?://(?:localhost)?(?=/))?"


def to_uri(root: str, path: str) -> str:
    return "file://" + quote(posixpath.join(root, path).rstrip("/"))


@lru_cache(maxsize=4096)
def to_path(root: str, uri: str) -> str:
    """A URI's path, relative when inside `root`. A URI that names no file stays as it is."""
    if not uri.startswith("file:"):
        return uri
    spelled = uri.removeprefix("file:").removeprefix("//localhost")
    return relative(root, posixpath.normpath("/" + unquote(spelled).lstrip("/")))


def to_absolute(uri: str) -> str:
    return posixpath.join("/", to_path("/", uri))


def relative(root: str, absolute: str) -> str:
    return absolute.removeprefix(root.rstrip("/") + "/")


def is_inside(path: str) -> bool:
    return not path.startswith("/")


def document_uri(message: Json) -> str | None:
    """The URI of the one file that a request or notification is about, if any."""
    match message.get("params"):
        case {"textDocument": {"uri": str(uri)}} | {"uri": str(uri)}:
            return uri
    return None


def subject(root: str, message: Json) -> str | None:
    uri = document_uri(message)
    return None if uri is None else to_path(root, uri)
