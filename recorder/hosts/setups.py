"""Where each host keeps its settings, and what `init` puts there."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from .json_text import Dialect


class UserFile(NamedTuple):
    """`path` is inside the folder that `variable` names, or else inside `folder`."""

    variable: str
    folder: str
    path: str


class File(NamedTuple):
    """One of a host's settings files, for a project and for the user.

    The host looks for `project` in the folder of its `start`, at the `root` of that checkout, or at
    the root of the `main` one, if that is a linked worktree.
    """

    project: str
    user: UserFile
    read_in: Literal["start", "root", "main"] = "root"
    dialect: Dialect = Dialect()


class Setup(NamedTuple):
    title: str
    hooks: File
    servers: File
    # The keys of the table of MCP servers, and our entry given its command and environment.
    servers_key: tuple[str, ...]
    server: Callable[[list[str], dict[str, str]], dict[str, Any]]
    # What is left for the user to approve.
    project_approval: str
    user_approval: str
    timeout_units_per_second: int = 1
    max_end_seconds: int | None = None
    # A TOML setting that the server needs, unless the user has chosen another value.
    default: tuple[str, int] | None = None
    # True: an MCP server gets only the variables that its entry names.
    filters_environment: bool = False
    # A regular expression for the setting that turns all hooks off.
    hooks_off: str | None = None


def _stdio(**extra: Any) -> Callable[[list[str], dict[str, str]], dict[str, Any]]:
    return lambda command, env: {"command": command[0], "args": command[1:], "env": env, **extra}


def _opencode_server(command: list[str], env: dict[str, str]) -> dict[str, Any]:
    return {"type": "local", "command": command, "environment": env, "codemode": False}


_GEMINI = File(
    ".gemini/settings.json",
    UserFile("GEMINI_CLI_HOME", "~", ".gemini/settings.json"),
    "start",
    Dialect(comments=True),
)
_CLAUDE_TOOL = "allow the tools `mcp__lsptape__lsp` and `mcp__lsptape__lsp_edit` when asked"
_CODEX_HOOKS = "approve the lsptape hooks in `/hooks`: Codex skips them until then"
_GEMINI_TOOL = "trust the folder, and allow the `lsp` and `lsp_edit` tools when asked"

SETUPS = {
    "claude": Setup(
        title="Claude Code",
        hooks=File(
            ".claude/settings.json",
            UserFile("CLAUDE_CONFIG_DIR", "~/.claude", "settings.json"),
            "start",
        ),
        servers=File(".mcp.json", UserFile("CLAUDE_CONFIG_DIR", "~", ".claude.json"), "start"),
        servers_key=("mcpServers",),
        server=_stdio(alwaysLoad=True),
        project_approval=f"trust the folder, approve the MCP server `lsptape`, and {_CLAUDE_TOOL}",
        user_approval=_CLAUDE_TOOL,
        hooks_off=r'"disableAllHooks"\s*:\s*true',
    ),
    "codex": Setup(
        title="Codex",
        hooks=File(".codex/hooks.json", UserFile("CODEX_HOME", "~/.codex", "hooks.json"), "main"),
        servers=File(".codex/config.toml", UserFile("CODEX_HOME", "~/.codex", "config.toml")),
        servers_key=("mcp_servers",),
        server=_stdio(omit_tools_from=["deferred"]),
        project_approval=f"trust the project, and {_CODEX_HOOKS}",
        user_approval=_CODEX_HOOKS,
        max_end_seconds=3,
        # `required` would make it wait too, but then it cannot start once lsptape is uninstalled.
        default=("mcp_optional_startup_grace_ms", 10_000),
        filters_environment=True,
    ),
    "gemini": Setup(
        title="Gemini CLI",
        hooks=_GEMINI,
        servers=_GEMINI,
        servers_key=("mcpServers",),
        server=_stdio(),
        project_approval=_GEMINI_TOOL,
        user_approval=_GEMINI_TOOL,
        timeout_units_per_second=1000,
        hooks_off=r'"hooksConfig"\s*:\s*{[^}]*"enabled"\s*:\s*false',
    ),
    "opencode": Setup(
        title="OpenCode",
        hooks=File(
            ".opencode/plugins/lsptape.js",
            UserFile("XDG_CONFIG_HOME", "~/.config", "opencode/plugins/lsptape.js"),
        ),
        servers=File(
            "opencode.json",
            UserFile("XDG_CONFIG_HOME", "~/.config", "opencode/opencode.json"),
            dialect=Dialect(comments=True, trailing_commas=True),
        ),
        servers_key=("mcp", "servers"),
        server=_opencode_server,
        project_approval="",
        user_approval="",
    ),
}
# The files that `init` writes into a project, for any host.
SETTINGS_NAMES = {file.project for each in SETUPS.values() for file in (each.hooks, each.servers)}
