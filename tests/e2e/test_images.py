"""Images as CI jobs bring them, and images that fumehood builds."""

import gzip
import io
import json
import re
import shutil
import subprocess
import tarfile
import uuid
from pathlib import Path

import pytest

from fumehood_sandbox.docker import etc
from tests.harness import web
from tests.harness.engines import CLUSTER, IS_GVISOR, Gateway, offer
from tests.harness.gateway import calls, eventually, python, shell
from tests.harness.wheels import wheel

ALL = "permit (principal, action, resource);"
OPINIONS = ['ENTRYPOINT ["false"]', "USER root", "VOLUME /data", "VOLUME /tmp", "WORKDIR /data"]
OPINIONS += ["ENV PYTHONHOME=/workspace LD_LIBRARY_PATH=/workspace"]


def root_of(programs, links=(), scripts=None):
    """A root file system with the programs in /bin, and the libraries that they need."""
    with tarfile.open(fileobj=(root := io.BytesIO()), mode="w", dereference=True) as archive:

        def add(name, kind, mode=0o755, target="", data=b""):
            member = tarfile.TarInfo(name)
            member.type, member.mode, member.linkname, member.size = kind, mode, target, len(data)
            archive.addfile(member, io.BytesIO(data))

        add("data", tarfile.DIRTYPE, 0o777)
        for program in programs:
            archive.add(program, f"bin/{Path(program).name}")
            linked = subprocess.run(["ldd", program], capture_output=True, text=True).stdout
            for library in re.findall(r"/\S+", linked):
                archive.add(library)
        for name in links:
            add(f"bin/{name}", tarfile.SYMTYPE, target="busybox")
        for name, text in (scripts or {}).items():
            add(f"bin/{name}", tarfile.REGTYPE, data=text.encode())
    return root.getvalue()


@pytest.fixture(scope="module")
def world(tmp_path_factory, engine_api, needs):
    busybox, node = shutil.which("busybox"), shutil.which("node")
    needs(busybox and node, "busybox and node")
    applets = ["sh", "cat", "id", "ls", "nc", "echo", "pwd", "sleep", "touch", "wget"]
    shim = {"python3": "#!/bin/sh\necho no version is installed >&2; exit 1"}
    roots = {
        "busybox": (root_of([busybox], applets), []),
        "node": (root_of([node]), []),
        "opinionated": (root_of([busybox], applets, shim), OPINIONS),
    }
    env, tls = web.prepare(tmp_path_factory.mktemp("web"))
    names = {name: f"fumehood/test-{name}:{uuid.uuid4().hex}" for name in roots}
    for name, (root, changes) in roots.items():
        engine_api.import_image_from_data(root, names[name], changes=changes)
        offer(engine_api, names[name])
        env[f"FUMEHOOD_SANDBOX__IMAGES__{name.upper()}"] = names[name]
    env |= {"FUMEHOOD_SANDBOX__IMAGES__DEFAULT": names["busybox"]}
    env |= {
        "FUMEHOOD_SANDBOX__IMAGES__ABSENT": "fumehood/absent",
        "FUMEHOOD_SANDBOX__POOL_MAX": "2",
    }
    gateway = Gateway(tmp_path_factory.mktemp("images"), env)
    with gateway, gateway.policy(ALL), web.Web(tls) as site:
        yield gateway, site, names
    for name in names.values():
        engine_api.remove_image(name, force=True)


def test_an_image_with_no_python_and_no_glibc_serves_the_shell_and_the_file_tools(
    world, engine_api
):
    gateway, _, names = world
    body = gateway.run(
        calls(
            ("file_write", {"path": "猫.txt", "content": "one\n"}),
            ("shell_command", {"command": "cat 猫.txt > copy; ls /lib /usr 2>/dev/null; pwd"}),
            ("file_read", {"path": "copy"}),
        )
    )
    assert [call["stdout"] for call in body["calls"][1:]] == ["/workspace\n", "one\n"]
    digest = gateway.records("call.finished", task_id=body["task_id"])[0]["image"]
    assert digest == engine_api.inspect_image(names["busybox"])["Id"]


def test_the_lent_python_cannot_be_changed_and_holds_up_no_timeout(world):
    task = shell("touch /.fumehood/python/x /.fumehood/x; sleep 600", timeouts={"tool_ms": 2000})
    result = world[0].result(task)
    refusal = "Permission denied" if IS_GVISOR else "Read-only file system"
    assert (result["status"], result["stderr"].count(refusal)) == ("timeout", 2)


def test_network_request_needs_nothing_of_the_image(world):
    gateway, site, _ = world
    task = calls(("network_request", {"url": site.url}), sandbox={"http_allowlist": [site.host]})
    page = gzip.compress("<meta charset=shift_jis>猫".encode("cp932"))
    site.answer = lambda h: h.reply(page, Content_Type="text/html", Content_Encoding="gzip")
    assert gateway.run(task)["final"].endswith("shift_jis>猫")


def test_a_node_image_runs_node(world):
    code = "require('fs').writeFileSync('out', ''); console.log(require('os').userInfo, 6 * 7)"
    task = calls(("run_command", {"argv": ["node", "-e", code]}), sandbox={"image": "node"})
    result = world[0].result(task)
    assert result["stdout"].endswith(" 42\n")
    assert [change["path"] for change in result["changes"]] == ["out"]


def test_any_image_has_the_users_home_and_resolves_localhost_for_a_static_program(world):
    command = "echo ~nobody $HOME; cat /etc/passwd; nc -l -p 9000 -e echo found & "
    command += "for _ in 1 2 3 4 5 6 7 8 9; do nc localhost 9000 && break; sleep 0.3; done"
    lines = world[0].result(shell(command))["stdout"].splitlines()
    assert (lines[0], lines[-1]) == ("/home/sandbox /home/sandbox", "found")
    code = "console.log(require('os').userInfo().homedir)"
    task = calls(("run_command", {"argv": ["node", "-e", code]}), sandbox={"image": "node"})
    assert world[0].result(task)["stdout"] == "/home/sandbox\n"


@pytest.mark.parametrize(
    ("task", "words"),
    [
        (python("print(1)"), "the python tool, which needs a working python3"),
        (shell("true", sandbox={"image": "node"}), "shell_command, which needs /bin/bash or"),
    ],
    ids=["python", "shell"],
)
def test_a_tool_that_the_image_cannot_serve_says_so(world, task, words):
    result = world[0].result(task)
    assert (result["status"], result["exit_code"]) == ("error", 127)
    assert f"this image cannot serve {words}" in result["result"]


def test_an_images_entrypoint_user_volumes_and_broken_python_change_nothing(world):
    command = "id -g; pwd; echo $PYTHONHOME; touch /tmp/x /data/x"
    result = world[0].result(shell(command, sandbox={"image": "opinionated"}))
    assert result["stdout"] == "65534\n/workspace\n/workspace\n"
    assert result["stderr"] == "touch: /data/x: Read-only file system\n"


def test_a_missing_image_is_named(world):
    error = world[0].run(shell("true", sandbox={"image": "absent"}), 503)["error"]
    assert "fumehood/absent" in error["message"]


@pytest.mark.skipif(bool(CLUSTER or IS_GVISOR), reason="Docker builds the images")
class TestBuild:
    def test_an_image_whose_python_is_condas_works(
        self, start_gateway, engine_api, needs, tmp_path
    ):
        needs(shutil.which("micromamba"), "micromamba")
        prefix, name = tmp_path / "conda", f"fumehood/test-{uuid.uuid4().hex}"
        create = ["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", "python=3.9"]
        subprocess.run(create, check=True, capture_output=True)
        base = engine_api.create_container("fumehood/default", "true")
        with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
            for part in ("bin", "lib"):
                archive.add(prefix / part, f"conda/{part}")
        engine_api.put_archive(base, "/opt", packed.getvalue())
        image = engine_api.commit(base, name, changes=["ENV PATH=/opt/conda/bin:/usr/bin"])["Id"]
        engine_api.remove_container(base)
        gateway = start_gateway(sandbox__images__default=name, sandbox__pool_min=0)
        code = "import os, sys; print(sys.prefix, hasattr(os, 'memfd_create'))"
        task = calls(("python", {"code": code}), ("run_command", {"argv": ["cat"], "stdin": "in"}))
        try:
            outputs = [call["result"] for call in gateway.run(task)["calls"]]
        finally:
            gateway.stop()
            engine_api.remove_image(image, force=True)
        assert outputs == ["/opt/conda False\n", "in"]

    def test_an_images_etc_is_copied_again_after_its_volume_was_pruned(
        self, start_gateway, engine_api
    ):
        base = engine_api.create_container("fumehood/default", "true")
        image = engine_api.commit(base, name := f"fumehood/test-{uuid.uuid4().hex}")["Id"]
        engine_api.remove_container(base)
        gateway = start_gateway(sandbox__images__default=name, sandbox__pool_max=0)
        try:
            eventually(lambda: not gateway.containers())
            engine_api.remove_volume(etc.volume_of(image))
            assert gateway.result(shell("echo ~nobody"))["stdout"] == "/home/sandbox\n"
        finally:
            gateway.stop()
            engine_api.remove_image(image, force=True)

    @pytest.mark.timeout(900)
    def test_an_image_with_more_packages_is_listed_and_runs(self, start_gateway, engine_api):
        gateway, name = start_gateway(), f"test-{uuid.uuid4().hex}"
        with web.Web(None) as index:
            index.answer = lambda handler: handler.reply(wheel("tiny", {"tiny.py": "VALUE = 7"}))
            tiny = f"tiny @ http://{web.ADDRESS}:{index.server_port}/tiny-1-py3-none-any.whl"
            built = gateway.cli("image", "build", name, "--apt", "bc", "--pip", tiny)
        assert built.returncode == 0, built.stderr[-2000:]
        tag = built.stdout.decode().strip()
        digest = engine_api.inspect_image(tag)["Id"]
        try:
            command = "python3 -c 'import tiny; print(tiny.VALUE, \"* 6\")' | bc"
            assert gateway.result(shell(command, sandbox={"image": name}))["stdout"] == "42\n"
            assert gateway.records("call.finished")[-1]["image"] == digest
            listed = json.loads(gateway.cli("image", "list", "--json").stdout)
            assert listed[1:] == [{"name": name, "image": tag, "digest": digest}]
        finally:
            gateway.stop()
            engine_api.remove_image(digest, force=True)

    @pytest.mark.parametrize(
        "words", [["Data"], ["--apt", "jq; id"], ["--pip", "--index-url=x"], ["--pip", "a\nRUN b"]]
    )
    def test_a_name_that_is_more_than_a_name_is_refused(self, home, words):
        result = home.cli("image", "build", *words)
        assert (result.returncode, repr(words[-1]) in result.stderr.decode()) == (2, True)
