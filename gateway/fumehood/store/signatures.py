"""The signatures that have been used. One is durable before the records of what it asked for."""

from .database import Database


class SignatureTable:
    def __init__(self, database: Database) -> None:
        self._database = database

    def use(self, signature: str, signed_at: float, forget_before: float) -> bool:
        """Whether this is its first use."""
        with self._database.transaction() as sql:
            sql.execute("DELETE FROM signatures WHERE time < ?", [int(forget_before)])
            row = (int(signed_at), bytes.fromhex(signature))
            return bool(sql.execute("INSERT OR IGNORE INTO signatures VALUES (?, ?)", row).rowcount)
