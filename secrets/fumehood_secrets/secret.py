from dataclasses import dataclass, field

_SHORTEST_WITH_HINT = 16


@dataclass(frozen=True)
class Secret:
    """A user's secret, with the rules for its use."""

    value: str = field(repr=False)
    hosts: tuple[str, ...] = ()
    header: str = "Authorization"
    updated: str = ""

    def may_go_to(self, host: str | None) -> bool:
        """For a host that an admin's setting names. A secret bound to no host may go to those."""
        return not self.hosts or host in self.hosts

    @property
    def fits_a_header(self) -> bool:
        return (
            self.value.isascii() and self.value.isprintable() and self.value == self.value.strip()
        )

    @property
    def hint(self) -> str:
        """The last four characters, unless they would give away too much of a short value."""
        return self.value[-4:] if len(self.value) >= _SHORTEST_WITH_HINT else ""
