"""Workspaces on their way in and out of the gateway."""
