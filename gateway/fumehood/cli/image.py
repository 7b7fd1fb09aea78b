"""`fumehood image`."""

import re
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from ..errors import GatewayError
from . import show
from .admin import request
from .connect import remote
from .options import DataDirOption, JsonOption, group

if TYPE_CHECKING:
    from fumehood_sandbox.docker import DockerEngine

app = group("The images that tasks may choose.")

T = TypeVar("T")


@app.command()
def build(
    name: Annotated[str, typer.Argument(help="What tasks will call it")] = "default",
    pip: Annotated[
        list[str] | None, typer.Option(metavar="REQUIREMENT", help="A Python package; repeatable")
    ] = None,
    apt: Annotated[
        list[str] | None, typer.Option(metavar="PACKAGE", help="A Debian package; repeatable")
    ] = None,
    data_dir: DataDirOption = None,
) -> None:
    """Build the default image afresh, with further packages, and offer it to tasks as NAME."""
    _check("NAME", [name], r"[a-z0-9]+([._-][a-z0-9]+)*", "a name such as data or py-3.13")
    _check("--apt", apt, r"[a-z0-9][a-zA-Z0-9+.:=~-]+", "one package, such as jq")
    _check("--pip", pip, r"[A-Za-z0-9][ -~]*", "one requirement, such as 'numpy>=2'")
    is_here = _runs_here(request(data_dir, "GET", "config")["sandbox"])
    built = _with_docker(
        lambda e: e.build_image(f"fumehood/{name}", show.say, apt or (), pip or ())
    )
    print(built)
    if is_here:
        request(data_dir, "PUT", "config", f"sandbox.images.{name}", value=built)
        show.say(f"Use it with: fumehood run --image {name} -- COMMAND")
    else:
        show.say(
            "Push it to a registry that the gateway's engine can reach, and then run: "
            f"fumehood config set sandbox.images.{name} IMAGE"
        )


@app.command("list")
def list_images(wants_json: JsonOption = False, data_dir: DataDirOption = None) -> None:
    """List them, each with its digest if this machine's engine runs it and has it."""
    show.table(_rows(data_dir), ["name", "image", "digest"], wants_json)


def _rows(data_dir: Path | None) -> list[dict[str, str | None]]:
    sandbox = request(data_dir, "GET", "config")["sandbox"]
    images: dict[str, str] = sandbox["images"]

    async def look_up(engine: "DockerEngine") -> dict[str, str | None]:
        return {image: await engine.digest_of(image) for image in images.values()}

    digests = _with_docker(look_up) if _runs_here(sandbox) else {}
    return [
        {"name": n, "image": image, "digest": digests.get(image)} for n, image in images.items()
    ]


def _runs_here(sandbox: dict[str, Any]) -> bool:
    return sandbox["engine"] == "docker" and not remote()


def _check(option: str, values: list[str] | None, pattern: str, wanted: str) -> None:
    for value in values or ():
        if not re.fullmatch(pattern, value):
            raise typer.BadParameter(f"{value!r} is not {wanted}", param_hint=option)


def _with_docker(use: Callable[["DockerEngine"], Awaitable[T]]) -> T:
    import asyncio

    from fumehood_sandbox import SandboxError
    from fumehood_sandbox.docker import DockerEngine

    async def run() -> T:
        engine = DockerEngine("image")
        try:
            return await use(engine)
        except SandboxError as error:
            raise GatewayError("engine_unavailable", str(error)) from None
        finally:
            await engine.close()

    return asyncio.run(run())
