class AuditError(Exception):
    """Anything wrong with a log, a key or a proof. The message is written for the operator."""


class LogUnavailableError(AuditError):
    """Records cannot be made durable right now, so nothing that depends on one may happen."""


class VerificationError(AuditError):
    """The log, a checkpoint or a proof is not what was signed."""
