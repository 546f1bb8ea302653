"""What lsptape adds to a warm query, over a standing connection to the daemon.

The same question goes in turn to lsptape and to a second copy of the same server, asked directly.
The table has the median time of each and their difference. lsptape's time includes storing the
request, the reply and the output in the log; the bare server's includes decoding its reply.
The large project is real code: the Python files of the packages installed beside lsptape.
Usage: python -m tests.benchmarks.query [ROUNDS]
"""

import statistics
import sys
import sysconfig
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

from lsptape.replay.model.operations import OPERATIONS
from tests.benchmarks.contenders import BareServer
from tests.languages.projects import PYTHON, TYPESCRIPT
from tests.support.workspace import Workspace

WARM_UP_ROUNDS = 5
ASKED = ("hover", "goToDefinition", "findReferences", "documentSymbol")


def installed_packages():
    folder = Path(sysconfig.get_path("purelib"))
    sources = (path for path in folder.rglob("*.py") if path.parent != folder)
    return {str(path.relative_to(folder)): path.read_bytes() for path in sources}


def timed(function, *arguments):
    began = time.perf_counter()
    function(*arguments)
    return (time.perf_counter() - began) * 1000


def compare(ws, bare, operation, place, rounds):
    path, line, character = place
    params = {"textDocument": {"uri": bare.uri}, "context": {"includeDeclaration": True}}
    params["position"] = {"line": line - 1, "character": character - 1}
    request = OPERATIONS[operation].method, params
    pairs = [
        (timed(bare.ask, request), timed(ws.query, operation, path, line, character))
        for _ in range(WARM_UP_ROUNDS + rounds)
    ]
    result = bare.ask(request)[0]["result"]
    place = {"path": str(bare.path), "line": line, "character": character}
    answer = ws.ask("query", arguments={"operation": operation, **place})
    assert result and answer["status"] == 0 and not answer["text"].startswith("No "), answer
    alone, through = map(statistics.median, zip(*pairs[WARM_UP_ROUNDS:], strict=True))
    print(
        f"  {operation:16} {len(result) if isinstance(result, list) else 1:7} {alone:9.2f} "
        f"{through:10.2f} {through - alone:8.2f} {through / alone:6.1f}x",
        flush=True,
    )


def report(server, language, files, path, name, rounds):
    with TemporaryDirectory(prefix="lsptape-benchmark-") as folder:
        ws = Workspace(Path(folder))
        ws.install(server)
        ws.seed(files)
        lines = enumerate(ws.read(path).split("\n"), 1)
        place = next((path, n, text.index(name) + 1) for n, text in lines if f" {name}(" in text)
        ws.query("diagnostics", path)
        bare = BareServer(ws, SimpleNamespace(target=path, language=SimpleNamespace(name=language)))
        print(f"\n{server}, {len(files):,} files: `{name}` in {path}")
        print(f"  {'operation':16} results server ms lsptape ms added ms  ratio")
        for operation in ASKED:
            compare(ws, bare, operation, place, rounds)
        bare.close()
        ws.close()


def main(rounds=40):
    rounds, large = int(rounds), installed_packages()
    report(
        "typescript-language-server",
        "typescript",
        TYPESCRIPT.files,
        "src/shapes.ts",
        "measure",
        rounds,
    )
    report("pyright-langserver", "python", PYTHON.files, "shapes.py", "measure", rounds)
    for server in ("ty", "pyright-langserver"):
        report(server, "python", large, "rich/segment.py", "Segment", rounds)


if __name__ == "__main__":
    main(*sys.argv[1:])
