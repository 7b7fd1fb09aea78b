"""JSON-RPC 2.0 over WebSocket: a thin adapter over the task service."""

from .connection import serve_connection

__all__ = ["serve_connection"]
