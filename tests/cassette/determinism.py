"""Replays `cassettes/` under varying hash seed, locale and time zone, with nothing on PATH.

python -m tests.cassette.determinism [RUNS]
"""

import subprocess
import sys
from itertools import cycle, islice

from tests.support.programs import LSPTAPE
from tests.support.workspace import CASSETTES

LOCALES = ("C", "C.UTF-8", "tr_TR.UTF-8", "de_DE.ISO-8859-1", "POSIX")
ZONES = ("UTC0", "NPT-5:45", "PST8PDT", "LINT-14")


def outcomes(runs):
    """The distinct ones: exit status, transcripts and report."""
    found = set()
    for seed, (locale, zone) in enumerate(islice(zip(cycle(LOCALES), cycle(ZONES)), runs)):
        env = {"PATH": "", "PYTHONHASHSEED": str(seed), "LC_ALL": locale, "TZ": zone}
        done = subprocess.run(
            [LSPTAPE, "replay", CASSETTES, "--print"], env=env, capture_output=True
        )
        found.add((done.returncode, done.stdout, done.stderr))
    return found


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 100
    statuses = [status for status, *_ in outcomes(runs)]
    print(f"{runs} runs gave {len(statuses)} distinct outcome(s), with exit status {statuses}")
    sys.exit(statuses != [0])
