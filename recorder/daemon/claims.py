"""Telling a session which changes may be its own, and which are another's."""

from ...replay.fold.ownership import touched_by
from ...replay.model import events
from ...replay.model.file_names import named_like_a_secret
from ...replay.protocol.uris import is_inside
from .session import LiveSession


def followed(session: LiveSession, paths: list[str]) -> list[str]:
    """The files that some server reads, apart from those that are opened only on request."""
    return [
        p
        for p in paths
        if is_inside(p) and session.config.concerned(p) and not named_like_a_secret(p)
    ]


def at_stake(session: LiveSession) -> set[str]:
    """The files that changed during the session's commands, and that have no owner yet."""
    agents = session.state.agents.values()
    return {path for agent in agents for path in (*touched_by(agent, None), *agent.contested)}


def touch(session: LiveSession, paths: list[str], shared: bool) -> None:
    """Tells a session that files changed during its command; if `shared`, another's ran too."""
    if sources := followed(session, paths):
        session.tape.record(events.Touched(sources, shared))


def claim(session: LiveSession, paths: list[str]) -> None:
    """Tells a session that another made these changes, where it might take one for its own."""
    unowned = at_stake(session)
    for path in paths:
        if path in unowned or session.tracks(path):
            session.tape.record(events.Claimed(path))
