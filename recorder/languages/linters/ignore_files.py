"""Files in the syntax of `.gitignore`, which a linter reads whatever git tracks."""

import posixpath

from ....replay.model.paths import upwards
from ...workspace.sources import read_if_possible


def is_listed(workspace: str, path: str, names: tuple[str, ...]) -> bool:
    """A later one of the `names` outranks an earlier, and then a nearer file one further up."""
    from ....replay.testing.ignore_rules import is_ignored, parse_rules  # `status` need not wait.

    way = [posixpath.normpath(f"{workspace}/{each}") for each in upwards(path)][::-1]
    texts = [(f, read_if_possible(f, name) or "") for name in names for f in way[:-1]]
    for depth, entry in enumerate(way[1:], 1):
        above = (each for each in texts if each[0] in way[:depth])
        rules = [rule for folder, text in above for rule in parse_rules(folder, text)]
        if is_ignored(entry, entry != way[-1], rules):
            return True
    return False
