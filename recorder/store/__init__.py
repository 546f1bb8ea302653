"""The SQLite log: one per workspace, holding the tapes of its sessions and servers."""
