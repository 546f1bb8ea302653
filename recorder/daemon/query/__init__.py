"""Carries out an operation of the `lsp` tool. The fold makes the output from the replies."""
