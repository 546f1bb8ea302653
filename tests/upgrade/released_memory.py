"""Run by the release's Python: prints what its fold knew as heard, as each cassette went on."""

import json
import sys
from pathlib import Path


def heard(state):
    """The diagnostics and warnings that count as told, in a form that both releases share."""
    told = [
        [agent_name, path, each.line, each.character, each.message]
        for agent_name, agent in state.agents.items()
        for path, view in agent.views.items()
        for each in view.told
    ]
    return [sorted(told), sorted(name for name, text in state.warnings.items() if text is None)]


def history(cassette, state, advance):
    """What is heard before each input, and at the end."""
    moments = []
    for entry in cassette:
        if entry.event.kind not in ("offered", "decided"):
            moments.append(heard(state))
        advance(state, entry)
    return [*moments, heard(state)]


def main():
    from replay.fold.state import State  # noqa: I001 (these are the release's packages)
    from replay.fold.step import step
    from replay.tape.cassette import Cassette

    def advance(state, entry):
        if entry.event.kind not in ("offered", "decided"):
            step(state, entry.event)

    json.dump({p: history(Cassette(Path(p)), State(), advance) for p in sys.argv[1:]}, sys.stdout)


if __name__ == "__main__":
    main()
