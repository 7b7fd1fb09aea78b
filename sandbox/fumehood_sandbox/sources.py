from functools import cache
from importlib.resources import files


@cache
def runner_source(module: str) -> str:
    return (files(__package__) / "runner" / f"{module}.py").read_text("utf-8")
