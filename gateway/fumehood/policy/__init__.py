from .policy import Decision, Policy, Question
from .source import PolicyError

__all__ = ["Decision", "Policy", "PolicyError", "Question"]
