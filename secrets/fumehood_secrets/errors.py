class SecretsError(Exception):
    """A fault with `secrets.enc` or its master key. The message never holds a secret."""
