"""What a cassette must not give away about this machine."""

import getpass
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ...replay.cassette.masking import Machine
from ..workspace.private_files import maybe_ignored, private_files
from .masks import compiled_mask, mask_files, read_masks
from .places import Places


def this_machine(masks: Iterable[str] = (), places: Places | None = None) -> Machine:
    """What an export must hide: home, user, `masks`, those in each `masks.txt`, private files."""
    places = places or Places.of()
    patterns = [compiled_mask(mask, "--mask") for mask in masks]
    patterns += [pattern for file in mask_files(places) for pattern in read_masks(file)]
    user = ""
    with suppress(KeyError, OSError):  # In a container, a user may have no name.
        user = getpass.getuser()

    def present(root: str) -> str:
        """The workspace may have been renamed since."""
        return root if os.path.isdir(root) else places.root

    return Machine(
        *(os.path.realpath(Path.home()), user, tuple(patterns), os.environ),
        lambda root, named: private_files(present(root), named),
        lambda root, values: maybe_ignored(present(root), values),
    )
