"""`fumehood image`."""

from .options import group

app = group("The images that tasks may choose.")
