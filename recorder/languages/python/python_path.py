"""PYTHONPATH for servers, where it names folders whose code may not run yet.

A checker must see those folders, and most learn of them by running Python, which would import a
`sitecustomize.py` or `json.py` from there. So they are moved to another variable, from which
unimportable/sitecustomize.py puts them in `sys.path`, where nothing can be imported from them.
"""

import os
from collections.abc import Callable, Mapping

HELD_BACK = "LSPTAPE_PYTHONPATH"
_GUARD = os.path.join(os.path.dirname(os.path.abspath(__file__)), "unimportable")


def holding_back(env: Mapping[str, str], must_wait: Callable[[str], bool]) -> dict[str, str]:
    """The variables that keep Python from importing from the folders that `must_wait`."""
    given = folders_in(env)
    if not (held := [each for each in given if must_wait(each)]):
        return {}
    rest = (each for each in given if each not in held)
    return {"PYTHONPATH": os.pathsep.join([_GUARD, *rest]), HELD_BACK: os.pathsep.join(held)}


def folders_in(env: Mapping[str, str]) -> list[str]:
    """All that the user's PYTHONPATH names, held back or not."""
    values = filter(None, map(env.get, (HELD_BACK, "PYTHONPATH")))
    return [each or "." for value in values for each in value.split(os.pathsep) if each != _GUARD]


def put_first(env: Mapping[str, str], folders: list[str]) -> dict[str, str]:
    """The variable with further folders, which are held back if any others are."""
    name = HELD_BACK if _GUARD in env.get("PYTHONPATH", "") else "PYTHONPATH"
    return {name: os.pathsep.join([*folders, *filter(None, [env.get(name)])])}
