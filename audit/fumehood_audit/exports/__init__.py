"""Views of the log for other programs. Each turns one record into one line."""
