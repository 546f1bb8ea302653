"""Zig: zls, which finds what `zig ast-check` does. It runs `build.zig` to learn the modules."""

from msgspec.structs import replace

from ..lsp.spec import Launch, ServerSpec, Site
from .waiting import refused_until_trusted


def cache_outside(launch: Launch, site: Site) -> Launch:
    return replace(launch, env=launch.env | {"ZIG_LOCAL_CACHE_DIR": site.scratch})


ZIG = ServerSpec(
    "zig",
    {".zig": "zig"},
    (Launch(("zls",), options={"enable_build_on_save": False}, fit=cache_outside, needs="zig"),),
    install="brew install zls, or take the one that matches your zig from zigtools.org",
    markers=("build.zig",),
    adapt=refused_until_trusted("build.zig"),
    adapts_to=r"build\.zig",
    is_tested=False,
    sample={"planted.zig": "const count: u32 = ;\n"},
)
