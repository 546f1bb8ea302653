"""Ruby: ruby-lsp, which finds syntax errors."""

from msgspec.structs import replace

from ..lsp.spec import Launch, ServerSpec, Site
from .waiting import refused_until_trusted


def own_bundle(launch: Launch, site: Site) -> Launch:
    """Unless a Gemfile is named, it writes one in `.ruby-lsp/`, and installs its gems."""
    return replace(launch, env=launch.env | {"BUNDLE_GEMFILE": f"{site.project}/Gemfile"})


RUBY = ServerSpec(
    "ruby",
    {".rb": "ruby", ".rake": "ruby", ".gemspec": "ruby"},
    (Launch(("ruby-lsp",), options={"formatter": "none", "linters": []}, fit=own_bundle),),
    install="gem install ruby-lsp",
    markers=("Gemfile",),
    adapt=refused_until_trusted("Gemfile", "gems.rb", "addon.rb", ".rubocop.yml"),
    adapts_to=r"Gemfile|gems\.rb|addon\.rb|\.rubocop\.yml",
    restart_triggers=("Gemfile.lock",),
    is_tested=False,
    sample={"planted.rb": "def count(\n"},
)
