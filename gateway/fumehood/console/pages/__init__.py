"""One module for each part of the console. `routes.py` says who may call what."""
