import re
from dataclasses import dataclass, field

_SHORTEST_WITH_HINT = 16
_SHORTEST_UNGUESSABLE = 16
_FEWEST_DISTINCT_CHARACTERS = 6
_SCHEME = re.compile(r"^(Bearer|Basic|Token) ", re.IGNORECASE)
_FIRST_WORD = re.compile(r"^[\w.@-]+[ :](?=[^\s/]\S*$)")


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

    @property
    def unguessable_parts(self) -> set[str]:
        """What may be searched for in a caller's text, though a match confirms a guess.

        That is the value, and the token in `Scheme token` or the password in `user:password`.
        """
        value = _SCHEME.sub("", self.value.strip())
        return set(filter(_is_hard_to_guess, (value, _FIRST_WORD.sub("", value))))


def _is_hard_to_guess(text: str) -> bool:
    """A repeated text counts as one of its repeats. A well-known phrase is not recognised."""
    has_variety = len(set(text)) >= _FEWEST_DISTINCT_CHARACTERS
    return has_variety and (text * 2).index(text, 1) >= _SHORTEST_UNGUESSABLE
