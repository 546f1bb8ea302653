"""JSON, with the files that are known to allow comments, and with no schema fetched."""

from ..lsp.spec import Launch, ServerSpec
from . import css, templates

_JSON_WITH_COMMENTS = (
    "*.jsonc", "*[jt]sconfig*.json", "*tsconfig*/*.json", "typescript-config/*.json",
    ".vscode/*.json", ".zed/*.json", "*devcontainer*.json", "language-configuration.json",
    "*-color-theme.json", "*icon-theme.json", ".babelrc.json", "babel.config.json",
    "*eslintrc*.json", "*oxlintrc.json", ".oxfmtrc.json", ".markdownlint.json", ".mocharc.json",
    "*cspell.json", "*dprint.json", "api-extractor*.json", "deno.json", "jest.config.json",
    "pyrightconfig.json", "tsdoc.json", "tslint.json", "turbo.json", "typedoc.json", "angular.json",
    "nx.json", "rush.json", "config/rush/*.json", "renovate.json", "wrangler.json",
    "appsettings*.json", "launchSettings.json", "opencode.json", ".gemini/settings.json",
    "project.json", "lerna.json",
)  # fmt: skip


def exclusion(workspace: str, path: str, text: str) -> str | None:
    is_template = templates.has_front_matter(text) or templates.has_tags(text)
    return templates.CAUSE if is_template else None


JSON = ServerSpec(
    "json",
    {".json": "json", ".jsonc": "jsonc"},
    (
        Launch(
            ("vscode-json-language-server", "--stdio"),
            options={"handledSchemaProtocols": ["file"]},
            settings={"json": {"validate": {"enable": True}}},
            excludes=exclusion,
            false_alarms=("Warning: Trailing comma",),  # In plain JSON it is an error.
            fatal_log=css.GAVE_NO_RESULT,
        ),
    ),
    install="npm i -g vscode-langservers-extracted",
    dialects=dict.fromkeys(_JSON_WITH_COMMENTS, "jsonc"),
    language_of_bases="jsonc",
    independent=True,
    sample={"planted.json": '{ "count": }\n'},
)
