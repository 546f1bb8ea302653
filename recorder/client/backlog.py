"""Keeping a report that the daemon did not take. It takes it up at the session's next request."""

import json

from .places import Places, digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# What these say would be lost for good. Any other request can be asked again.
_REPORTS = ("edited", "shell_started", "shell_finished", "compacted")


def suffix(session: str) -> str:
    return f".{digest(session)}.json"


def keep(places: Places, request: "dict[str, Any]") -> None:
    if request["op"] in _REPORTS:
        from pathlib import Path

        from ..store.files import make_private_folder

        draft = Path(places.backlog, request["id"])
        make_private_folder(draft.parent)
        draft.write_text(json.dumps(request))
        draft.rename(f"{draft}{suffix(request['session'])}")
