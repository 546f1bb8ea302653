"""One process per workspace: it owns the servers, and serves every session there."""
