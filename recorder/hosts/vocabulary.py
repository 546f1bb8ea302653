"""What each host calls things. Every hook imports this, so it is plain classes and strings."""

# Moments in a session.
START = "start"
STEP = "step"  # The model is about to be called.
BEFORE_TOOL = "before_tool"
AFTER_TOOL = "after_tool"
TOOL_FAILED = "tool_failed"
COMPACTED = "compacted"
STOP = "stop"
END = "end"

# Kinds of tool.
READ = "read"
EDIT = "edit"
PATCH = "patch"
SHELL = "shell"
LSP = "lsp"
LSP_EDIT = "lsp_edit"
MCP = "mcp"  # Any other MCP server's tool, which may write files as a command does.


class Host:
    """Each host is a subclass that sets what differs for it."""

    name: str
    moments: dict[str, str]
    tools: dict[str, str]
    # The names of MCP tools, as a regular expression.
    mcp_tools = "mcp__.+"
    # Fields of a tool's input.
    path_field = "file_path"
    patch_field = "command"
    # False: no hook comes between a tool and the model, so each tool's end stands for one.
    reports_steps = False
    # The compactions that the hook can be believed about. None: all.
    compaction_trigger: str | None = None
    # Names the folder that the host was started in, where its shell can leave that folder.
    project_variable = ""
    # Where an MCP server finds the session's id: in its environment, or in a call's `_meta`.
    session_variable = ""
    session_meta = ""
    # The key in its transcript that names the mode, where `permission_mode` does not.
    transcript_mode_key = ""
    # What its transcript gains at a compaction that no hook reports.
    transcript_compaction = ""
    # Stand-ins for the characters that it would escape in a hook's context.
    stand_ins: dict[int, int] = {}


_COMMON_MOMENTS = {
    "SessionStart": START,
    "UserPromptSubmit": STEP,
    "PreToolUse": BEFORE_TOOL,
    "PostToolUse": AFTER_TOOL,
    "PostCompact": COMPACTED,
    "Stop": STOP,
    "SubagentStop": STOP,
    "SessionEnd": END,
}


class Claude(Host):
    name = "claude"
    moments = _COMMON_MOMENTS | {"PostToolUseFailure": TOOL_FAILED, "PostToolBatch": STEP}
    tools = {
        "Read": READ,
        "Write": EDIT,
        "Edit": EDIT,
        "MultiEdit": EDIT,
        "Bash": SHELL,
        "mcp__lsptape__lsp": LSP,
        "mcp__lsptape__lsp_edit": LSP_EDIT,
    }
    reports_steps = True
    project_variable = "CLAUDE_PROJECT_DIR"
    session_variable = "CLAUDE_CODE_SESSION_ID"


class Codex(Host):
    name = "codex"
    moments = _COMMON_MOMENTS
    tools = {
        "apply_patch": PATCH,
        "Bash": SHELL,
        "mcp__lsptape__lsp": LSP,
        "mcp__lsptape__lsp_edit": LSP_EDIT,
    }
    session_meta = "threadId"
    transcript_mode_key = "collaboration_mode_kind"


class Gemini(Host):
    name = "gemini"
    moments = {
        "SessionStart": START,
        "BeforeAgent": STEP,
        "BeforeTool": BEFORE_TOOL,
        "AfterTool": AFTER_TOOL,
        "PreCompress": COMPACTED,
        "AfterAgent": STOP,
        "SessionEnd": END,
    }
    tools = {
        "read_file": READ,
        "write_file": EDIT,
        "replace": EDIT,
        "run_shell_command": SHELL,
        "mcp_lsptape_lsp": LSP,
        "mcp_lsptape_lsp_edit": LSP_EDIT,
    }
    compaction_trigger = "manual"  # `auto` comes before nearly every request.
    transcript_compaction = '{"text":"Got it. Thanks for the additional context!"}'
    mcp_tools = "mcp_.+"
    stand_ins = str.maketrans("<>", "\u2039\u203a")


# Its events are those that opencode.js sends.
class OpenCode(Host):
    name = "opencode"
    moments = _COMMON_MOMENTS | {"PostToolUseFailure": TOOL_FAILED}
    tools = {
        "read": READ,
        "write": EDIT,
        "edit": EDIT,
        "patch": PATCH,
        "shell": SHELL,
        "lsptape_lsp": LSP,
        "lsptape_lsp_edit": LSP_EDIT,
    }
    mcp_tools = ".+_.+|execute"  # SERVER_TOOL, or a script that calls such tools.
    path_field = "path"
    patch_field = "patchText"
    session_meta = "ai.opencode/sessionID"


HOSTS = {host.name: host() for host in Host.__subclasses__()}
