"""Other languages' tools work through the proxy as they are, against indexes on loopback."""

import io
import json
import shutil
import tarfile
import zipfile
from hashlib import sha1, sha256

import docker
import pytest

from tests.harness import toolchains, web
from tests.harness.gateway import Gateway, calls, shell

pytestmark = pytest.mark.timeout(900)  # the first run installs the programs

JAVA = """import java.net.*; import java.net.http.*;
public class Get { public static void main(String[] urls) throws Exception {
    var client = HttpClient.newHttpClient();
    for (var url : urls) {
        var uri = URI.create(url);
        System.out.println(new String(uri.toURL().openStream().readAllBytes()));
        var request = HttpRequest.newBuilder(uri).build();
        System.out.println(client.send(request, HttpResponse.BodyHandlers.ofString()).body());
    }
    System.out.println(System.getProperty("mine"));
}}"""


@pytest.fixture(scope="module")
def world(tmp_path_factory, needs):
    needs(shutil.which("micromamba") and shutil.which("uv"), "micromamba and uv")
    with docker.from_env(timeout=600).api as api:
        toolchains.build_image(api)
    env, tls = web.prepare(tmp_path_factory.mktemp("web"))
    env["FUMEHOOD_SANDBOX__IMAGES__DEFAULT"] = toolchains.IMAGE
    gateway = Gateway(tmp_path_factory.mktemp("toolchains"), env)
    with gateway, gateway.policy("permit (principal, action, resource);"), web.Web(tls) as site:
        yield gateway, site


@pytest.fixture
def site(world):
    world[1].reset()
    return world[1]


@pytest.fixture
def run(world, site):
    """Gives what the command printed. It must succeed, and ask for no other host."""

    def run(command, *hosts, **fields):
        sandbox = {"http_allowlist": [site.host, *hosts]}
        task = shell(f"set -e; {command}", sandbox=sandbox, timeouts={"tool_ms": 100_000}, **fields)
        result = world[0].result(task)
        assert (result["status"], result["refused"]) == ("ok", []), result["result"]
        return result["stdout"]

    return run


def serve(site, files):
    def answer(handler):
        body = files.get(handler.path)
        if isinstance(body, dict):
            handler.reply(json.dumps(body).encode(), Content_Type="application/json")
        else:
            handler.reply(body or b"", status=200 if body else 404, Content_Type="text/html")

    site.answer = answer


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return packed.getvalue()


def tarred(name, text):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        member = tarfile.TarInfo(name)
        member.size = len(text)
        archive.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


def test_uv_installs_a_wheel(site, run):
    wheel = {
        "tiny.py": "print(7)",
        "tiny-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n",
        "tiny-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "tiny-1.dist-info/RECORD": "",
    }
    name = "/tiny-1-py3-none-any.whl"
    serve(site, {"/simple/tiny/": f'<a href="{name}">tiny</a>'.encode(), name: zipped(wheel)})
    install = f"uv venv; uv pip install --default-index {site.url}/simple tiny"
    command = f"{install}; .venv/bin/python -c 'import tiny'"
    assert run(command, env={"UV_PYTHON_DOWNLOADS": "never"}) == "7\n"


def test_npm_installs_a_scoped_package(site, run):
    manifest = {"name": "@ours/tiny", "version": "1.0.0"}
    version = manifest | {"dist": {"tarball": f"{site.url}/tiny.tgz"}}
    index = manifest | {"dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}
    package = tarred("package/package.json", json.dumps(manifest))
    serve(site, {"/@ours%2ftiny": index, "/tiny.tgz": package})
    options = f"--no-audit --no-fund --no-update-notifier --registry {site.url}"
    assert run(f"npm install {options} @ours/tiny >&2; ls node_modules/@ours") == "tiny\n"


def test_nodes_fetch(site, run):
    with web.Web(None) as plain:
        code = (
            "for (const url of process.argv.slice(1)) console.log(await (await fetch(url)).text())"
        )
        command = f"node --input-type=module -e '{code}' {site.url} {plain.url}"
        assert run(command, plain.url) == "hello\nhello\n"


def test_go_gets_a_page_and_downloads_a_module(site, run):
    module, folder = "module ours.test/tiny\n", "/ours.test/tiny/@v"
    files = {
        "/page": b"hello",
        f"{folder}/v1.0.0.info": {"Version": "v1.0.0"},
        f"{folder}/v1.0.0.mod": module.encode(),
        f"{folder}/v1.0.0.zip": zipped({"ours.test/tiny@v1.0.0/go.mod": module}),
    }
    serve(site, files)
    env = {"GOPROXY": site.url, "GOSUMDB": "off", "GOTOOLCHAIN": "local"}
    download = "go telemetry off; go mod download ours.test/tiny@v1.0.0"
    command = f"go-get {site.url}/page; {download}; cat ~/go/pkg/mod/ours.test/tiny@*/go.mod"
    assert run(command, env=env) == f"hello{module}"


def test_cargo_fetches_a_crate(site, run):
    def manifest(name):
        return f'[package]\nname = "{name}"\nversion = "1.0.0"\nedition = "2021"\n'

    crate = tarred("tiny-1.0.0/Cargo.toml", manifest("tiny") + '[lib]\npath = "lib.rs"\n')
    entry = {"name": "tiny", "vers": "1.0.0", "deps": [], "features": {}}
    index = {
        "/config.json": {"dl": f"{site.url}/crates"},
        "/ti/ny/tiny": entry | {"cksum": sha256(crate).hexdigest()},
        "/crates/tiny/1.0.0/download": crate,
    }
    serve(site, index)
    needs = '[dependencies]\ntiny = { version = "1", registry = "ours" }\n'
    files = {"Cargo.toml": manifest("app") + needs, "src/lib.rs": ""}
    env = {"CARGO_REGISTRIES_OURS_INDEX": f"sparse+{site.url}/"}
    printed = run("cargo fetch; ls ~/.cargo/registry/cache/*", files=files, env=env)
    assert printed == "tiny-1.0.0.crate\n"


def test_both_of_javas_clients_work_and_the_tasks_options_stay(site, run):
    with web.Web(None) as plain:
        address = f"{web.ADDRESS}:{site.server_port}"
        command = f"java Get.java {site.url} {plain.url} https://{address}"
        options = "-Dmine=kept -Dhttps.proxyPort=1 -Djavax.net.ssl.trustStorePassword=changeit"
        env = {"JAVA_TOOL_OPTIONS": options}
        printed = run(command, plain.host, address, files={"Get.java": JAVA}, env=env)
    assert printed == "hello\n" * 6 + "kept\n"


def test_maven_downloads_a_parent_project(site, run):
    def project(inside):
        head = "<modelVersion>4.0.0</modelVersion><packaging>pom</packaging>"
        return f"<project>{head}{inside}</project>"

    name = "<groupId>ours</groupId><artifactId>parent</artifactId><version>1</version>"
    parent, path = project(name).encode(), "/ours/parent/1/parent-1.pom"
    serve(site, {path: parent, f"{path}.sha1": sha1(parent).hexdigest().encode()})
    mirror = f"<mirror><id>ours</id><mirrorOf>*</mirrorOf><url>{site.url}</url></mirror>"
    files = {
        "pom.xml": project(f"<parent>{name}</parent><artifactId>app</artifactId>"),
        "settings.xml": f"<settings><mirrors>{mirror}</mirrors></settings>",
    }
    assert "BUILD SUCCESS" in run("mvn --batch-mode -s settings.xml validate", files=files)
    assert site.seen[0]["line"] == f"GET {path}"


def test_a_plugin_gets_none_of_the_tasks_java_options(world, site):
    (folder := world[0].data / "plugins/options").mkdir(parents=True)
    tool = {"name": "options", "description": "Shows them", "handler": "python:show"}
    manifest = {"name": "options", "version": "1.0.0", "tools": [tool | {"parameters": []}]}
    (folder / "plugin.py").write_text(
        "import os\ndef show(): return os.getenv('JAVA_TOOL_OPTIONS')"
    )
    (folder / "plugin.json").write_text(json.dumps(manifest))
    env, sandbox = {"JAVA_TOOL_OPTIONS": "-javaagent:mine.jar"}, {"http_allowlist": [site.host]}
    options = world[0].run(calls(("options", {}), env=env, sandbox=sandbox))["final"]
    assert ("proxyHost" in options, "mine.jar" in options) == (True, False)
