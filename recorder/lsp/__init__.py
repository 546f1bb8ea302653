"""The LSP client: one run of one server. It knows no language and no store."""
