"""All that touches the world: the store, language servers, the daemon and its clients."""
