"""For a server that runs some of a project's files whenever it starts."""

import posixpath
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from ...replay.model.file_names import is_named
from ...replay.model.paths import upwards
from ..lsp.spec import ServerSpec, Surroundings


def refused_until_trusted(*names: str) -> Callable[[ServerSpec, Surroundings], ServerSpec]:
    """An `adapt` that keeps it from starting while such a file is in its project, or above."""

    def adapt(spec: ServerSpec, around: Surroundings) -> ServerSpec:
        inside, above = posixpath.join(around.folder, ""), set(upwards(around.folder))
        near = (p for p in around.files if p.startswith(inside) or posixpath.dirname(p) in above)
        code = (Path(around.workspace, path) for path in near if is_named(path, names))
        if cause := around.waiting_for_trust(code):
            return replace(spec, launches=tuple(replace(e, refusal=cause) for e in spec.launches))
        return spec

    return adapt
