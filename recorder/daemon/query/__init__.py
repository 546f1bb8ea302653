"""Carries out an operation of the `lsp` tool. The fold makes the output from the replies."""

from lsptape.recorder.daemon.query.operations import QueryRun

__all__ = ["QueryRun"]
