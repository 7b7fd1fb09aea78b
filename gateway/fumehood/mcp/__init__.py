"""MCP, on the official SDK: over stdio for `fumehood mcp`, and over HTTP at `/mcp`."""
