"""YAML, with the common custom tags allowed, and with no schema fetched."""

from ..lsp.spec import Launch, ServerSpec

# Of CloudFormation, GitLab, Ansible, Compose and others. An unknown tag is reported as an error.
_YAML_TAGS = (
    "And", "Base64", "Cidr", "Condition", "Equals", "FindInMap", "GetAtt", "GetAZs", "If",
    "ImportValue", "Join", "Not", "Or", "Ref", "Select", "Split", "Sub", "Transform",
    "ENV", "include", "override", "reference", "reset", "secret", "unsafe", "vault",
)  # fmt: skip

YAML = ServerSpec(
    "yaml",
    {".yaml": "yaml", ".yml": "yaml"},
    (
        Launch(
            ("yaml-language-server", "--stdio"),
            settings={
                "yaml": {
                    "hoverSchemaSource": False,
                    "schemaStore": {"enable": False},
                    "customTags": [
                        f"!{tag} {kind}"
                        for tag in _YAML_TAGS
                        for kind in ("scalar", "sequence", "mapping")
                    ],
                },
                "[yaml]": {"editor.tabSize": 2},
            },
            pushes_once=True,
            greetings=("yaml/registerContentRequest",),
        ),
    ),
    install="npm i -g yaml-language-server",
    independent=True,
    sample={"planted.yaml": "count: 1\ncount: 2\n"},
)
