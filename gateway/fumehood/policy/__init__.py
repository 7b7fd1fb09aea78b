from .policy import Decision, Policy, Question, RequestQuestion
from .source import PolicyError

__all__ = ["Decision", "Policy", "PolicyError", "Question", "RequestQuestion"]
