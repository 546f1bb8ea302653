"""The built-in servers. Settings here keep each off the network, and quick to ask."""

import posixpath

from msgspec.structs import replace

from lsptape.recorder.languages import python
from lsptape.recorder.languages.spec import Launch, ServerSpec
from lsptape.recorder.servers import roots
from lsptape.recorder.workspace import imports

_EXTRACTED = "npm i -g vscode-langservers-extracted"
_CLANGD_FILES = ("compile_commands.json", "compile_flags.txt", ".clangd")
_JSON_WITH_COMMENTS = (
    "*.jsonc",
    "tsconfig*.json",
    "jsconfig*.json",
    "*.tsconfig.json",
    ".vscode/*.json",
    ".zed/*.json",
    "devcontainer.json",
    ".devcontainer.json",
    ".babelrc.json",
    "babel.config.json",
    ".eslintrc.json",
    ".oxlintrc.json",
    "api-extractor.json",
    "deno.json",
    "pyrightconfig.json",
    "tslint.json",
    "turbo.json",
    "typedoc.json",
)
# Of CloudFormation, GitLab, Ansible, Compose and others. An unknown tag is reported as an error.
_YAML_TAGS = (
    "And", "Base64", "Cidr", "Condition", "Equals", "FindInMap", "GetAtt", "GetAZs", "If",
    "ImportValue", "Join", "Not", "Or", "Ref", "Select", "Split", "Sub", "Transform",
    "ENV", "include", "override", "reference", "reset", "secret", "unsafe", "vault",
)  # fmt: skip

TYPESCRIPT = ServerSpec(
    "typescript",
    {
        **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
        **dict.fromkeys((".js", ".mjs", ".cjs"), "javascript"),
        ".tsx": "typescriptreact",
        ".jsx": "javascriptreact",
    },
    (
        Launch(
            ("typescript-language-server", "--stdio"),
            options={
                "disableAutomaticTypingAcquisition": True,
                "tsserver": {"useSyntaxServer": "never", "useClientFileWatcher": True},
            },
            wants_pushes=False,
            checks_unopened=True,
            takes_plugins=True,
        ),
        Launch(
            ("tsc", "--lsp", "--stdio"),
            settings={"typescript": {"disableAutomaticTypeAcquisition": True}},
            hover_formats=("markdown",),
            checks_unopened=True,
        ),
    ),
    install="npm i -g typescript-language-server typescript",
    markers=("tsconfig.json", "jsconfig.json", "package.json"),
    restart_triggers=("node_modules", "node_modules/@types", "node_modules/.package-lock.json"),
    imports=imports.ECMASCRIPT,
)
VUE = ServerSpec(
    "vue",
    {".vue": "vue"},
    (Launch(("vue-language-server", "--stdio"), asks_tsserver=True),),
    install="npm i -g @vue/language-server @vue/typescript-plugin "
    "typescript-language-server typescript@6",
    markers=TYPESCRIPT.markers,
    restart_triggers=TYPESCRIPT.restart_triggers,
)
PYTHON = ServerSpec(
    "python",
    {".py": "python", ".pyi": "python"},
    (
        Launch(("pyright-langserver", "--stdio"), fit=python.pyright_environment, counts_bom=True),
        Launch(
            ("basedpyright-langserver", "--stdio"), fit=python.pyright_environment, counts_bom=True
        ),
        Launch(("ty", "server"), fit=python.ty_environment, counts_bom=True),
        Launch(
            ("pylsp",),
            fit=python.pylsp_environment,
            encoding="utf-32",
            diagnostic_encoding="utf-8",
            pushes_once=True,
        ),
    ),
    install="npm i -g pyright",
    markers=("pyproject.toml", "pyrightconfig.json", "ty.toml", "setup.py", "setup.cfg", ".venv"),
    restart_triggers=(
        "pyrightconfig.json",
        "pyproject.toml",
        "ty.toml",
        *(f"{venv}/lib/python*/site-packages" for venv in (".venv", "venv", "$VIRTUAL_ENV")),
    ),
    imports=imports.PYTHON,
)
GO = ServerSpec(
    "go",
    {".go": "go"},
    (
        Launch(
            ("gopls",),
            options={"pullDiagnostics": True},
            env={"GOPROXY": "off", "GONOPROXY": "none"},
            needs="go",
            checks_unopened=True,
        ),
    ),
    install="go install golang.org/x/tools/gopls@latest",
    markers=("go.mod", "go.work"),
    groups=roots.go_workspace,
    imports=imports.GO,
)
RUST = ServerSpec(
    "rust",
    {".rs": "rust"},
    (
        Launch(
            ("rust-analyzer",),
            options={"cachePriming": {"enable": False}},
            env={"CARGO_NET_OFFLINE": "true", "RUSTUP_AUTO_INSTALL": "0"},
            fit=python.cargo_target,
            builds_on_save=True,
        ),
    ),
    install="rustup component add rust-analyzer",
    markers=("Cargo.toml",),
    groups=roots.cargo_workspace,
    imports=imports.RUST,
)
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
    install=_EXTRACTED,
    dialects=dict.fromkeys(_JSON_WITH_COMMENTS, "jsonc"),
)
HTML = ServerSpec(
    "html",
    {".html": "html", ".htm": "html"},
    (Launch(("vscode-html-language-server", "--stdio")),),
    install=_EXTRACTED,
)
CSS = ServerSpec(
    "css",
    {".css": "css", ".scss": "scss", ".less": "less"},
    (Launch(("vscode-css-language-server", "--stdio")),),
    install=_EXTRACTED,
)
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
)
BASH = ServerSpec(
    "bash",
    {".sh": "shellscript", ".bash": "shellscript"},
    (
        Launch(
            ("bash-language-server", "start"),
            diagnostic_encoding="utf-32",
            needs="shellcheck",
            pushes_once=True,
        ),
    ),
    install="npm i -g bash-language-server, and shellcheck from your system's packages",
)
C = ServerSpec(
    "c",
    {".c": "c", ".h": "c", ".cc": "cpp", ".cpp": "cpp", ".hpp": "cpp"},
    (Launch(("clangd",), fit=python.clangd_index, nudge={"forceRebuild": True}, pushes_once=True),),
    install="install clangd from your system's packages",
    markers=_CLANGD_FILES,
    restart_triggers=(*_CLANGD_FILES, "build/compile_commands.json"),
)

BUILT_IN = (TYPESCRIPT, VUE, PYTHON, GO, RUST, JSON, HTML, CSS, YAML, BASH, C)


def launch_for(command: tuple[str, ...]) -> Launch:
    """A known program keeps its quirks, wherever it is and whatever starts it."""
    words = {posixpath.basename(word) for word in command}
    known = (each for spec in BUILT_IN for each in spec.launches if each.program in words)
    return replace(next(known, Launch(command)), command=command)
