"""The brief waits for linters. One is waited for only if it is likely to answer in time."""

from ...replay.fold import owed
from .checks import CheckTask, Subject, without
from .sweeps import Sweeps

# The longest waits. A linter whose last check took half of one does not get it.
EDIT_SECONDS, STEP_SECONDS = 0.5, 1.0


async def wait_for_linters(
    sweeps: Sweeps,
    agent: str,
    tasks: dict[Subject, CheckTask],
    deadline: float,
    seconds: float,
    files: list[str] | None = None,
) -> None:
    """Waits for the linters' tasks, and then for their sweeps, which tell new findings from old.

    Given `files`, it waits for the sweeps only if those have a finding that may be either.
    """
    state, took = sweeps.session.state, sweeps.checks.seconds_taken
    others = {spec.name for spec in sweeps.session.config.servers}
    others.update(name for name in took if took[name] >= seconds / 2)
    await sweeps.checks.settle(quick := without(others, tasks), deadline)
    late = {instance.spec.name for (_, instance), task in quick.items() if not task.done()}
    needs_sweeps = files is None or owed.is_suspect(state, agent, files)
    if needs_sweeps and not await sweeps.wait(agent, "edited", deadline, others):
        late |= {server for _, server in owed.sweeps(state, agent)} - others
    took.update(dict.fromkeys(late, seconds / 2))
