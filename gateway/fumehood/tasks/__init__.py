"""The one task service. `pipeline.py` is the only way to a container."""
