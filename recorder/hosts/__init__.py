"""Agent hosts: their hooks, their `lsp` tool and their settings."""
