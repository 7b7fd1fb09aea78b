from dataclasses import dataclass, field

_SHORTEST_WITH_HINT = 16


@dataclass(frozen=True)
class Secret:
    """A user's secret, with the rules for its use."""

    value: str = field(repr=False)
    hosts: tuple[str, ...] = ()
    header: str = "Authorization"
    updated: str = ""

    @property
    def hint(self) -> str:
        """The last four characters, unless they would give away too much of a short value."""
        return self.value[-4:] if len(self.value) >= _SHORTEST_WITH_HINT else ""
