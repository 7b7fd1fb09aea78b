"""fumehood's sandbox: throwaway containers, and the workspaces that pass through them."""

from .call import Outcome, Work
from .connections import Door
from .container import Container, visible_to
from .engine import Engine, Progress
from .errors import ChannelError, EngineError, ProfileError, SandboxError, WorkspaceError
from .launcher import Launcher
from .output import Capture, Output, StreamName, whole_characters
from .pool import Pool
from .profile import Profile
from .runner.wire import HOME
from .transfer import Skipped
from .workspace import (
    Change,
    Contents,
    Entry,
    Workspace,
    check_count,
    check_entry,
    is_in_home,
    normalise,
)

__all__ = [
    "HOME",
    "Capture",
    "Change",
    "ChannelError",
    "Container",
    "Contents",
    "Door",
    "Engine",
    "EngineError",
    "Entry",
    "Launcher",
    "Outcome",
    "Output",
    "Pool",
    "Profile",
    "ProfileError",
    "Progress",
    "SandboxError",
    "Skipped",
    "StreamName",
    "Work",
    "Workspace",
    "WorkspaceError",
    "check_count",
    "check_entry",
    "is_in_home",
    "normalise",
    "visible_to",
    "whole_characters",
]
