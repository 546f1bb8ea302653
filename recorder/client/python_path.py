"""Keeps modules of a workspace on PYTHONPATH from standing in for those that lsptape imports."""

import os
import sys

_INSTALLED_IN = os.path.abspath(f"{__file__}/../../../..")


def entries(value: str | None) -> list[str]:
    """The folders in a PYTHONPATH, as Python reads it: an empty name is the current folder."""
    return [os.path.abspath(each) for each in value.split(os.pathsep)] if value else []


def outside(workspace: str, value: str | None) -> list[str]:
    """The folders in a PYTHONPATH, less those of the workspace that lsptape is not installed in."""
    return [
        each
        for each in entries(value)
        if each == _INSTALLED_IN
        or each.startswith(f"{sys.prefix}/lib")
        or not f"{os.path.realpath(each)}/".startswith(f"{workspace}/")
    ]


def is_needed() -> bool:
    """Whether lsptape itself is found through PYTHONPATH."""
    return _INSTALLED_IN in entries(os.environ.get("PYTHONPATH"))


def leave_out_workspace() -> None:
    """Takes the workspace off `sys.path`. Servers and test commands still get the variable."""
    given, before = entries(value := os.environ.get("PYTHONPATH")), sys.path[:]
    sys.path.sort(key=given.__contains__)  # The standard library comes first for the next import.
    from .places import find_workspace

    unwanted = set(given).difference(outside(find_workspace("."), value))
    sys.path[:] = [each for each in before if each not in unwanted]
