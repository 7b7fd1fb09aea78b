"""The gateway as a process: `fumehood serve`, or one started on demand for local commands."""

import gc

gc.set_threshold(20_000)  # ahead of the imports, which make many objects and no garbage
