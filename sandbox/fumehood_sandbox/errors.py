class SandboxError(Exception):
    """A call could not be given a container, or lost it. The message is for the operator."""


class EngineError(SandboxError):
    """The engine does not answer, or would not do as it was asked."""


class CommandError(EngineError):
    """The container's command could not be run, or ended before the runner answered."""


class ProfileError(SandboxError):
    """A container is less confined than the profile demands."""


class ChannelError(SandboxError):
    """The channel closed early, or carried something that the runner would never send."""


class WorkspaceError(Exception):
    """A path or a set of files cannot be part of a workspace."""
