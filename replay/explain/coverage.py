"""What a session's sweeps say of a file that they put on no tape."""

from ..model.diagnostic import Verdict
from ..model.events import OTHER_FILES, Edit, Swept
from ..model.file_names import extension, is_named
from ..model.index import Indexed, backwards

UNFINISHED = "the check of what the latest edit can affect has not ended"


def coverage_of(tape: Indexed, path: str, first: int, last: int) -> tuple[Verdict, str, int] | None:
    """The verdict of the latest sweep between two events, with its reason and its event."""
    suffix, latest = extension(path), None
    ended: set[tuple[str, str]] = set()
    unfinished: dict[str, int] = {}
    for entry in backwards(tape, "swept", "edit", first=first, last=last):
        match entry.event:
            case Edit(agent=agent, concerns=concerns):
                for server, paths in concerns.items():
                    if (agent, server) not in ended:
                        unfinished.setdefault(server, entry.seq)
                        if suffix in map(extension, paths):
                            return _unfinished(unfinished[server])
            case Swept(stage="rest") as swept:
                ended.add((swept.agent, swept.server))
                latest = latest or entry.seq
                if suffix in swept.extensions or is_named(path, swept.names):
                    if swept.server in unfinished:
                        return _unfinished(unfinished[swept.server])
                    return *_verdict(swept, path), entry.seq
    reason = "this session has no record of an edit of it, or of any file that it can depend on"
    return (Verdict.UNAFFECTED, reason, latest) if latest and not unfinished else None


def _verdict(swept: Swept, path: str) -> tuple[Verdict, str]:
    misses = (miss for miss in swept.missed if path in miss.paths or OTHER_FILES in miss.paths)
    if miss := next(misses, None):
        return Verdict.NOT_REACHED, miss.reason
    above = (folder for folder in swept.projects if path.startswith(f"{folder}/".lstrip("/")))
    if not swept.projects.get(max(above, key=len, default=""), True):
        return Verdict.UNAFFECTED, "its project holds or imports none of the edited files"
    reason = f"every {swept.server} file of its project that git does not ignore was checked"
    return Verdict.UNHARMED, f"{reason} after the latest edit, which added no problem to it"


def _unfinished(edit: int) -> tuple[Verdict, str, int]:
    return Verdict.NOT_REACHED, UNFINISHED, edit
