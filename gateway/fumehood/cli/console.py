"""`fumehood console`."""


def console() -> None:
    """Print a one-time link that signs a browser in."""
