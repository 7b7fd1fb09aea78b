"""An image with uv, Node, npm, Go, cargo, a JVM and Maven, made without a registry.

The programs come from conda-forge, and are laid over the default image. Both steps are cached.
"""

import asyncio
import fcntl
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import docker

from fumehood_sandbox.docker import DockerEngine

IMAGE = "fumehood/test-toolchains"

_HOME = Path(__file__).parents[2] / ".venv-toolchains"
_PREFIX = _HOME / "programs"
_VERSION = sha256(Path(__file__).read_bytes()).hexdigest()
_PACKAGES = ["nodejs=24", "go-nocgo", "openjdk", "maven=3.9"]
_GO_GET = """package main
import ("io"; "log"; "net/http"; "os")
func main() {
    response, err := http.Get(os.Args[1])
    if err != nil { log.Fatal(err) }
    io.Copy(os.Stdout, response.Body)
}"""
_LINKED = ["bin/node", "bin/cargo", "bin/rustc"]
_PARTS = [
    *("bin/npm", "lib/node_modules/npm", "bin/java", "lib/jvm", "bin/mvn", "opt/maven"),
    *("bin/go", "go/bin/go", "go/go.env", "go/VERSION", "bin/go-get", *_LINKED),
]


def install() -> None:
    """Waits for another process that is doing the same."""
    _HOME.mkdir(exist_ok=True)
    with (_HOME / "stamp").open("a+") as stamp:
        fcntl.flock(stamp, fcntl.LOCK_EX)
        if Path(stamp.name).read_text() == _VERSION:
            return
        shutil.rmtree(_PREFIX, ignore_errors=True)
        options = ["--quiet", "--yes", "--prefix", str(_PREFIX), "--channel", "conda-forge"]
        subprocess.run(["micromamba", "create", *options, *_PACKAGES], check=True)
        # Nothing is compiled, so cargo can do without Rust's library and a C compiler.
        subprocess.run(["micromamba", "install", *options, "--no-deps", "rust"], check=True)
        (source := _HOME / "get.go").write_text(_GO_GET)
        offline = {"GOPROXY": "off", "GOTOOLCHAIN": "local", "CGO_ENABLED": "0"}
        subprocess.run(
            [_PREFIX / "bin/go", "build", "-o", _PREFIX / "bin/go-get", source],
            env=os.environ | offline | {"GOCACHE": str(_HOME / "go-cache")},
            check=True,
        )
        stamp.truncate(0)
        stamp.write(_VERSION)


def build_image(api: docker.APIClient) -> None:
    base = asyncio.run(DockerEngine("tests").find_image("fumehood/default", print)).digest
    label = f"{base}+{_VERSION}"
    with suppress(docker.errors.ImageNotFound):
        if api.inspect_image(IMAGE)["Config"]["Labels"].get("made-from") == label:
            return
        api.remove_image(IMAGE, force=True)
    install()
    container = api.create_container(base, "true")
    try:
        with tempfile.TemporaryFile() as file:
            with tarfile.open(fileobj=file, mode="w") as archive:
                archive.add(Path(shutil.which("uv") or "uv").resolve(), "opt/tools/bin/uv")
                for part in _PARTS:
                    archive.add(_PREFIX / part, f"opt/tools/{part}", filter=_unless_sources)
                for library in _libraries():
                    archive.add(library.resolve(), f"opt/tools/lib/{library.name}")
            file.seek(0)
            api.put_archive(container, "/", file)
        env = "PATH=/opt/tools/bin:/usr/local/bin:/usr/bin:/bin GOROOT=/opt/tools/go"
        api.commit(container, IMAGE, changes=[f"ENV {env}", f"LABEL made-from={label}"])
    finally:
        api.remove_container(container)


def _unless_sources(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    return None if member.name.endswith(("src.zip", "jmods")) else member


def _libraries() -> set[Path]:
    linked = subprocess.check_output(["ldd", *(_PREFIX / name for name in _LINKED)], text=True)
    paths = map(os.path.normpath, re.findall(r"=> (/.+) \(0x", linked))
    return {Path(path) for path in paths if Path(path).is_relative_to(_PREFIX)}


if __name__ == "__main__" and shutil.which("micromamba"):
    install()
