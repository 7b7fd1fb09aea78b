"""Tasks, sessions and stored content. Each belongs to one key."""
