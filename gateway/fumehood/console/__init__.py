"""The console: pages that are rendered on the server, over the same services as the API."""

from fastapi import FastAPI

from ..gateway import Gateway

PREFIX = "/console"
"""Below it the guard checks Host and Origin alone, and the console checks its own sign-in."""


def add_console(app: FastAPI, gateway: Gateway) -> None:
    pass
