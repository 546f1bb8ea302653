"""The few questions put to git. Where git is missing or fails, the answer is empty."""

import io
import os
import subprocess
from collections.abc import Collection, Iterable, Mapping

TIMEOUT_SECONDS = 5


def ask(
    root: str, *arguments: str, given: bytes = b"", env: Mapping[str, str] | None = None
) -> bytes | None:
    # A repository's own config could name a program as its fsmonitor.
    command = ["git", "-c", "core.fsmonitor=false", "-C", root, *arguments]
    try:
        done = subprocess.run(
            command, input=given, capture_output=True, timeout=TIMEOUT_SECONDS, env=env
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return done.stdout if done.returncode == 0 else None


def ignored(
    root: str, paths: Collection[str], *options: str, env: Mapping[str, str] | None = None
) -> list[str]:
    if not paths or not os.path.exists(f"{root}/.git"):
        return []
    given = b"\0".join(map(os.fsencode, paths))
    found = ask(root, "check-ignore", "-z", "--stdin", *options, given=given, env=env) or b""
    return [os.fsdecode(path) for path in found.split(b"\0") if path]


def head(root: str) -> bytes | None:
    return ask(root, "rev-parse", "HEAD")


def staged(root: str, paths: Collection[str]) -> dict[str, bytes]:
    """The content of those of the files that git's index has."""
    given = b"".join(b":./%b\n" % os.fsencode(path) for path in paths)
    output = io.BytesIO((paths and ask(root, "cat-file", "--batch", given=given)) or b"")
    contents = {}
    for path in paths:
        if not (header := output.readline()).endswith(b"missing\n") and header:
            contents[path] = output.read(int(header.split()[-1]) + 1)[:-1]
    return contents


def lines(root: str, *arguments: str, given: Iterable[str] = ()) -> list[str]:
    """The output of a command that reads and prints one item a line."""
    data = os.fsencode("".join(f"{line}\n" for line in given))
    return os.fsdecode(
        ask(root, "-c", "core.quotePath=false", *arguments, given=data) or b""
    ).splitlines()


def is_tracked(root: str, path: str) -> bool:
    return bool(ask(root, "--literal-pathspecs", "ls-files", "--", path))
