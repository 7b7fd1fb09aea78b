"""The gateway as a process: `fumehood serve`, or one started on demand for local commands."""
