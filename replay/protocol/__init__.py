"""Reading the Language Server Protocol, with no I/O."""
