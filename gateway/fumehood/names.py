"""What the names that people choose may be, as regular expressions."""

KEY_NAME = r"[a-z0-9][a-z0-9_.@-]{0,63}"
SECRET_NAME = r"[A-Za-z_][A-Za-z0-9_]{0,127}"  # noqa: S105
VARIABLE_NAME = r"[A-Za-z_][A-Za-z0-9_.-]{0,127}"
