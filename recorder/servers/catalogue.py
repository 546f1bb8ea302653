"""The built-in servers. Settings here keep each off the network, and quick to ask."""

from recorder.servers.spec import Launch, ServerSpec
from recorder.workspace import imports

_EXTRACTED = "npm i -g vscode-langservers-extracted"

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
        ),
        Launch(
            ("tsc", "--lsp", "--stdio"),
            settings={"typescript": {"disableAutomaticTypeAcquisition": True}},
            checks_unopened=True,
        ),
    ),
    install="npm i -g typescript-language-server typescript",
    markers=("tsconfig.json", "jsconfig.json", "package.json"),
    imports=imports.ECMASCRIPT,
)
PYTHON = ServerSpec(
    "python",
    {".py": "python", ".pyi": "python"},
    (
        Launch(("pyright-langserver", "--stdio")),
        Launch(("basedpyright-langserver", "--stdio")),
        Launch(("ty", "server")),
        Launch(("pylsp",), encoding="utf-8"),
    ),
    install="npm i -g pyright",
    markers=("pyproject.toml", "pyrightconfig.json", "ty.toml", "setup.py", "setup.cfg", ".venv"),
    imports=imports.PYTHON,
)
GO = ServerSpec(
    "go",
    {".go": "go"},
    (Launch(("gopls",), options={"pullDiagnostics": True}, checks_unopened=True),),
    install="go install golang.org/x/tools/gopls@latest",
    markers=("go.mod", "go.work"),
    imports=imports.GO,
)
RUST = ServerSpec(
    "rust",
    {".rs": "rust"},
    (Launch(("rust-analyzer",), builds_on_save=True),),
    install="rustup component add rust-analyzer",
    markers=("Cargo.toml",),
    imports=imports.RUST,
)
JSON = ServerSpec(
    "json",
    {".json": "json", ".jsonc": "jsonc"},
    (Launch(("vscode-json-language-server", "--stdio")),),
    install=_EXTRACTED,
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
            settings={"yaml": {"validate": True, "hover": True, "schemaStore": {"enable": False}}},
        ),
    ),
    install="npm i -g yaml-language-server",
)
BASH = ServerSpec(
    "bash",
    {".sh": "shellscript", ".bash": "shellscript"},
    (Launch(("bash-language-server", "start"), encoding="utf-32"),),
    install="npm i -g bash-language-server, and shellcheck from your system's packages",
)
C = ServerSpec(
    "c",
    {".c": "c", ".h": "c", ".cc": "cpp", ".cpp": "cpp", ".hpp": "cpp"},
    (Launch(("clangd",)),),
    install="install clangd from your system's packages",
    markers=("compile_commands.json", "compile_flags.txt", ".clangd"),
)

BUILT_IN = (TYPESCRIPT, PYTHON, GO, RUST, JSON, HTML, CSS, YAML, BASH, C)
