"""`go.mod` and `go.work`. gopls cannot be asked about one, so module_server.py runs `go`."""

from msgspec.structs import replace

from ...lsp.answering import own_server
from ...lsp.diagnostics import DiskChecker
from ...lsp.spec import Launch, ServerSpec, Surroundings
from .. import templates
from . import GO, OFFLINE, outside_its_group


def exclusion(workspace: str, path: str, text: str) -> str | None:
    return templates.CAUSE if templates.has_tags(text) else None


def with_go(spec: ServerSpec, around: Surroundings) -> ServerSpec:
    server = own_server(f"{__package__}.module_server")
    launches = (
        Launch((*server, *each.command), env=OFFLINE, excludes=exclusion, checker=DiskChecker)
        for each in spec.launches
    )
    return replace(outside_its_group(spec, around), launches=tuple(launches))


GO_MOD = ServerSpec(
    "gomod",
    {},
    (Launch(("go",)),),
    install="Go, from go.dev/dl or your system's packages",
    names={"go.mod": "go.mod", "go.work": "go.work"},
    markers=GO.markers,
    root=GO.root,
    adapt=with_go,
    adapts_to=r"go\.work",
    variables=GO.variables,
    independent=True,
    sample={"go.mod": "module planted\n\nplanted\n"},
)
