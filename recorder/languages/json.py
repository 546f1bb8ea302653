"""JSON, with the files that are known to allow comments, and with no schema fetched."""

from ..lsp.spec import Launch, ServerSpec

_JSON_WITH_COMMENTS = (
    "*.jsonc", "tsconfig*.json", "jsconfig*.json", "*.tsconfig.json", "tsconfig/*.json",
    ".vscode/*.json",
    ".zed/*.json", "devcontainer.json", ".devcontainer.json", ".babelrc.json", "babel.config.json",
    ".eslintrc.json", ".oxlintrc.json", "api-extractor.json", "deno.json", "pyrightconfig.json",
    "tslint.json", "turbo.json", "typedoc.json",
)  # fmt: skip

JSON = ServerSpec(
    "json",
    {".json": "json", ".jsonc": "jsonc"},
    (
        Launch(
            ("vscode-json-language-server", "--stdio"),
            options={"handledSchemaProtocols": ["file"]},
            settings={
                "json": {
                    "validate": {"enable": True},
                    "schemas": [
                        {
                            "fileMatch": list(_JSON_WITH_COMMENTS),
                            "schema": {"allowTrailingCommas": True},
                        }
                    ],
                }
            },
        ),
    ),
    install="npm i -g vscode-langservers-extracted",
    dialects=dict.fromkeys(_JSON_WITH_COMMENTS, "jsonc"),
    independent=True,
    sample={"planted.json": '{ "count": }\n'},
)
