"""SIGKILL at seeded random moments: 200 times for the daemon, 40 times for a proxy.

After each kill of the daemon, the database must be intact and no server left. At the end, the one
session must hold every answer that the agent got, number its events without a hole, and replay.
A proxy is killed during a thousand round trips a second, alone or with its recording process.
"""

import random
import sys

from lsptape.recorder.cli.output import table
from tests.store.kills import kill_daemons, kill_proxy
from tests.store.support import scratch_workspace


def main(kills=200):
    with scratch_workspace() as ws:
        told = kill_daemons(ws, int(kills))
    rows = [["daemon", str(kills), f"none of {told:,} answers", "none"]]
    chance = random.Random(1)
    for label, with_recorder in (("proxy", False), ("proxy and its recorder", True)):
        with scratch_workspace() as ws:
            lost = [
                kill_proxy(ws, f"run-{n}", chance.uniform(0.15, 0.4), with_recorder)
                for n in range(20)
            ]
        rows.append([label, str(len(lost)), f"the last {max(lost) * 1000:.0f} ms", "100 ms"])
    table(["Killed", "Times", "Lost, at worst", "Goal"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
