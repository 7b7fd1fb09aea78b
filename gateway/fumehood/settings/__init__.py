from .file import SettingsFile
from .model import Limits, ModelSettings, Settings, Timeouts

__all__ = ["Limits", "ModelSettings", "Settings", "SettingsFile", "Timeouts"]
