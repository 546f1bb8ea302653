"""From the start of a server's process to its reply to `initialize`: pyright, and its cassette.

The cassette is of a short session with pyright. The contenders take turns, 20 times each, and the
figures are medians. `run`'s stand-in is timed inside one `run`.
"""

import statistics
import subprocess
import sys
import time
from tempfile import TemporaryDirectory

from tests.cassette.plain_client import Client
from tests.support.programs import LSPTAPE, require

ROUNDS = 20
PYRIGHT = "pyright-langserver"


def session(command, folder):
    began = time.perf_counter()
    client = Client(command, folder)
    seconds = time.perf_counter() - began
    client.send(method="initialized", params={})
    assert "int" in client.hover("int", "a.py")["value"]
    client.end()
    return seconds


def compare(folder, pyright, cassette):
    contenders = {
        "pyright": [pyright, "--stdio"],
        "serve": [LSPTAPE, "serve", cassette],
        "run": [PYRIGHT, "--stdio"],
    }
    rounds = [[session(each, folder) for each in contenders.values()] for _ in range(ROUNDS)]
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    for name, median in zip(contenders, medians, strict=True):
        print(f"| {name} | {median * 1000:.0f} ms | {medians[0] / median:.1f}x |")


def main():
    pyright = require(PYRIGHT)
    with TemporaryDirectory() as folder:
        cassette = f"{folder}/{PYRIGHT}-00000000.jsonl"
        session([LSPTAPE, "record", cassette, "--", pyright, "--stdio"], folder)
        inner = [sys.executable, "-m", __spec__.name, folder, pyright, cassette]
        subprocess.run(
            [LSPTAPE, "run", "--dir", folder, "--server", PYRIGHT, "--", *inner], check=True
        )


if __name__ == "__main__":
    compare(*sys.argv[1:]) if sys.argv[1:] else main()
