"""The few questions put to git. Where git is missing or fails, the answer is empty."""

import os
import subprocess
from collections.abc import Collection, Mapping

TIMEOUT_SECONDS = 3


def _git(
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
    found = _git(root, "check-ignore", "-z", "--stdin", *options, given=given, env=env) or b""
    return [os.fsdecode(path) for path in found.split(b"\0") if path]


def head(root: str) -> bytes | None:
    return _git(root, "rev-parse", "HEAD")


def staged(root: str, path: str) -> bytes | None:
    return _git(root, "cat-file", "blob", f":./{path}")


def is_tracked(root: str, path: str) -> bool:
    return bool(_git(root, "--literal-pathspecs", "ls-files", "--", path))
