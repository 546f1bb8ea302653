"""Whose each change on disk is.

What an edit tool reports is its agent's. So is what changes during the agent's command, unless git
brought it or another's edit tool reports it. Where the maker cannot be told, the change is that of
each who may be, but not for certain. Any other change is nobody's.
"""

from ..model.diagnostic import Verdict
from ..model.events import (
    OTHER_SESSION,
    Announced,
    Claimed,
    CommandEnded,
    CommandStarted,
    Decided,
    Touched,
)
from .decisions import decide_file
from .state import Agent, Command, OldText, OwnChange, State

# A checkout may bring thousands of files. So many get a verdict each.
MAX_EXPLAINED = 20


def on_announced(state: State, event: Announced) -> None:
    state.add_agent(event.agent).announced.update(dict.fromkeys(event.paths, state.seq))


def note_change(state: State, path: str) -> None:
    """Keeps the text that a change replaced, for each agent whose edit tool may have made it."""
    for agent in state.agents.values():
        if path in agent.old_texts:
            agent.rewritten.add(path)
        elif path in agent.announced and (previous := state.document(path).previous):
            agent.old_texts[path] = previous


def on_command_started(state: State, event: CommandStarted) -> None:
    command = Command({"": event.reflog, **event.nested})
    state.add_agent(event.agent).commands.setdefault(event.command, command)


def on_touched(state: State, event: Touched) -> None:
    for agent in state.agents.values():
        agent.rewritten |= agent.contested.keys() & event.paths
    running = [agent for agent in state.agents.values() if agent.commands]
    alone = len(running) == 1 and not event.shared
    for agent in running:
        for path in event.paths:
            for command in agent.commands.values():
                if path in command.touched:
                    agent.rewritten.add(path)
                command.touched[path] = alone and command.touched.get(path, True)
            if (previous := state.document(path).previous) and path not in agent.rewritten:
                agent.old_texts.setdefault(path, previous)


def touched_by(agent: Agent, command: str | None) -> dict[str, bool]:
    """The files that changed during one of the agent's commands or, with None, during any."""
    commands = (each for name, each in agent.commands.items() if command in (None, name))
    return {path: alone for each in commands for path, alone in each.touched.items()}


def lacks_old(state: State, name: str, path: str) -> bool:
    """Whether the tape lacks the text that a file had before the agent's tools changed it."""
    agent, document = state.agent(name), state.document(path)
    is_new_here = not document.previous and (document.unclaimed or not document.changed_at)
    return path not in agent.old_texts and (is_new_here or path in agent.rewritten)


def on_command_ended(state: State, event: CommandEnded) -> list[Decided]:
    agent, reported = state.add_agent(event.agent), event.command is not None
    touched = touched_by(agent, event.command)
    agent.commands = {k: v for k, v in agent.commands.items() if event.command not in (None, k)}
    others = (other.announced for other in state.agents.values() if other is not agent)
    announced = {*event.announced}.union(*others)
    from_git, merged = set(event.from_git), set(event.merged)

    for path, alone in touched.items():
        if path in from_git:
            _release(agent, path)
            for name in state.agents:
                _yield_latest(state, name, path)
        elif path in announced and reported:
            agent.contested[path] = None
        else:
            agent.unreported[path] = alone and reported and path not in merged
    if not reported:
        _lapse(agent)
    reason = "git brought its text from an existing commit, so the change is nobody's edit"
    return [
        decision
        for path in [path for path in touched if path in from_git][:MAX_EXPLAINED]
        for decision in decide_file(state, event.agent, path, Verdict.OUT_OF_SCOPE, reason)
    ]


def on_claimed(state: State, event: Claimed) -> None:
    claim(state, OTHER_SESSION, event.path)


def claim(state: State, maker: str, path: str) -> OwnChange:
    """Makes the file's latest change the maker's. It may have been checked before its report."""
    agent, document = state.agent(maker), state.document(path)
    certain = agent.unreported.pop(path, True)
    old = old_text(state, maker, path)
    if document.is_claimed and path in agent.old_texts:
        certain = False
    since = old.replaced_at if old and certain and path not in agent.rewritten else 0
    agent.announced.pop(path, None)
    _release(agent, path)
    if certain:
        state.changed_by[maker] = state.unclaimed.pop(path, state.seq)
        for name in state.agents.keys() - {maker}:
            _yield_latest(state, name, path)
    if document.unclaimed:
        document.unclaimed = not certain
        document.owners[maker] = certain
        for result in filter(document.is_current, document.results.values()):
            for finding in result.findings:
                if finding.seen_at > document.changed_at and finding.certain:
                    finding.add_owner(maker, certain)
    return OwnChange(old, certain, document.text, since)


def has_changed(state: State, maker: str, path: str) -> bool:
    """Whether an edit of the file, reported now, may have left it other than it was."""
    old = old_text(state, maker, path)
    return not (old and old.exact and old.text == state.document(path).text)


def old_text(state: State, maker: str, path: str) -> OldText | None:
    """What the file held before an edit of it that is reported now."""
    document = state.document(path)
    latest = OldText(document.text) if document.is_claimed else document.previous
    return state.agent(maker).old_texts.get(path, latest)


def _lapse(agent: Agent) -> None:
    """Takes up what no report came for: a hook may have failed, or a tool been interrupted."""
    written = [path for path in agent.announced if path in agent.old_texts]
    agent.unreported = dict.fromkeys([*written, *agent.contested], False) | agent.unreported
    agent.announced, agent.contested = {}, {}
    agent.rewritten &= agent.unreported.keys()
    agent.old_texts = {p: old for p, old in agent.old_texts.items() if p in agent.unreported}


def _release(agent: Agent, path: str) -> None:
    """Ends any claim that the agent's tools under way may have had to the file's changes."""
    agent.contested.pop(path, None)
    agent.old_texts.pop(path, None)
    agent.rewritten.discard(path)
    for command in agent.commands.values():
        command.touched.pop(path, None)


def _yield_latest(state: State, name: str, path: str) -> None:
    """Takes the file's latest change from an agent. Any earlier one may still be its own."""
    agent, document = state.agent(name), state.document(path)
    if path not in agent.rewritten:
        _release(agent, path)
    for command in agent.commands.values():
        if path in command.touched:
            command.touched[path] = False
    for sweep in agent.sweeps.values():
        if (change := sweep.changes.get(path)) and change.old:
            was_a_guess = not change.certain and change.old == document.previous
            if was_a_guess or change.old.text == document.text:
                del sweep.changes[path]
                document.owners.pop(name, None)
