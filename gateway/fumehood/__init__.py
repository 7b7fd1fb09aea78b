"""fumehood: policy, a signed audit log and a throwaway container for every tool call."""

__version__ = "0.1.0"
