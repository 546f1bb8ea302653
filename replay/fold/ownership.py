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
    agent = state.add_agent(event.agent)
    for path in event.paths:
        agent.announced[path] = state.seq
        if (document := state.document(path)).changed_at:
            agent.old_texts.setdefault(path, OldText(document.text))


def on_command_started(state: State, event: CommandStarted) -> None:
    state.add_agent(event.agent).commands.setdefault(event.command, Command(event.reflog))


def on_touched(state: State, event: Touched) -> None:
    running = [agent for agent in state.agents.values() if agent.commands]
    alone = len(running) == 1 and not event.shared
    for agent in running:
        for path in event.paths:
            for command in agent.commands.values():
                command.touched[path] = alone and command.touched.get(path, True)
            if previous := state.document(path).previous:
                agent.old_texts.setdefault(path, previous)


def touched_by(agent: Agent, command: str | None) -> dict[str, bool]:
    """The files that changed during one of the agent's commands or, with None, during any."""
    commands = (each for name, each in agent.commands.items() if command in (None, name))
    return {path: alone for each in commands for path, alone in each.touched.items()}


def on_command_ended(state: State, event: CommandEnded) -> list[Decided]:
    agent, reported = state.add_agent(event.agent), event.command is not None
    touched = touched_by(agent, event.command)
    agent.commands = {k: v for k, v in agent.commands.items() if event.command not in (None, k)}
    others = (other.announced for other in state.agents.values() if other is not agent)
    announced, from_git, merged = (
        {*event.announced}.union(*others),
        {*event.from_git},
        {*event.merged},
    )

    for path, alone in touched.items():
        if path in from_git:
            _disown(state, path)
        elif path in announced and reported:
            agent.contested[path] = None
        else:
            agent.unreported[path] = alone and reported and path not in merged
    if not reported:
        _lapse(state, agent)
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
    old = agent.old_texts.pop(path, document.previous)
    if document.changed_at and not document.unclaimed:  # It has no change left to claim.
        old = OldText(document.text)
    agent.announced.pop(path, None)
    for other in state.agents.values():
        if certain or other is agent:
            _release(other, path)
        for sweep in other.sweeps.values() if other is not agent else ():
            if change := sweep.changes.get(path):
                if certain and not change.certain and change.changed_at == document.changed_at:
                    del sweep.changes[path]  # It was a guess, and wrong.
                change.certain = False  # Its old text would take this change back too.

    if certain:
        state.changed_by[maker] = state.unclaimed.pop(path, state.seq)
    if document.unclaimed:
        document.unclaimed = not certain
        kept = {name: sure for name, sure in document.owners.items() if sure or not certain}
        document.owners = kept | {maker: certain}
        for result in filter(document.is_current, document.results.values()):
            for finding in result.findings:
                if finding.seen_at > document.changed_at and finding.certain:
                    finding.owners, finding.certain = finding.owners | {maker}, certain
    return OwnChange(old, certain, document.changed_at)


def _lapse(state: State, agent: Agent) -> None:
    """Takes up what no report came for: a hook may have failed, or a tool been interrupted."""
    for path, announced_at in agent.announced.items():
        if state.unclaimed.get(path, 0) > announced_at:
            agent.unreported.setdefault(path, False)
    agent.unreported = dict.fromkeys(agent.contested, False) | agent.unreported
    agent.announced, agent.contested = {}, {}
    agent.old_texts = {p: old for p, old in agent.old_texts.items() if p in agent.unreported}


def _release(agent: Agent, path: str) -> None:
    """Ends any claim that the agent's tools under way may have had to the latest change."""
    agent.contested.pop(path, None)
    agent.old_texts.pop(path, None)
    for command in agent.commands.values():
        command.touched.pop(path, None)


def _disown(state: State, path: str) -> None:
    """Forgets every agent's change to a file whose text git has replaced."""
    for agent in state.agents.values():
        _release(agent, path)
        for sweep in agent.sweeps.values():
            sweep.changes.pop(path, None)
