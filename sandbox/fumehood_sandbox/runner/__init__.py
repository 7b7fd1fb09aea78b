"""The runner: PID 1 of every container.

These modules are sent down the channel and run on the image's own Python, 3.9 or later. They use
the standard library alone, and as little of it as they can: each import is paid per container.
In an image with no such Python they run on one that `lend_python.py` has copied.
"""
