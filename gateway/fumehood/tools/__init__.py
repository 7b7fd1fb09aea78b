from .builtin import BUILT_IN_TOOLS
from .tool import Arguments, Tool

__all__ = ["BUILT_IN_TOOLS", "Arguments", "Tool"]
