"""What an auditor can do with the log. The log itself is the `fumehood_audit` package."""
