"""HTTP and server-sent events: thin adapters over the gateway."""
