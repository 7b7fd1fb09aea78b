"""deploy/Dockerfile, as a gateway and as the image of a GitLab job."""

import base64
import json
import os
import ssl
import subprocess
import uuid
from pathlib import Path

import httpx2
import pytest
import trustme
import yaml

from tests.deploy.paths import DEPLOY, ROOT
from tests.harness.gateway import eventually, free_port, shell

# The machine's way to its package index, if that is a mirror or a proxy.
INDEX = ("PIP_INDEX_URL", "UV_DEFAULT_INDEX", "HTTPS_PROXY", "https_proxy")
CONFINED = ["--read-only", "--tmpfs=/tmp", "--cap-drop=ALL", "--security-opt=no-new-privileges"]

pytestmark = pytest.mark.timeout(900)


def docker(*words, check=True):
    done = subprocess.run(["docker", *map(str, words)], capture_output=True, text=True)
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def image(engine_api, tmp_path_factory):
    """Built on the sandbox's image, since there may be no registry."""
    base, name = (f"fumehood-test:{uuid.uuid4().hex}" for _ in range(2))
    context = tmp_path_factory.mktemp("base")
    (context / "ca.pem").write_bytes(Path(ssl.get_default_verify_paths().cafile).read_bytes())
    index = "".join(f' {each}="{os.environ[each]}"' for each in INDEX if each in os.environ)
    (context / "Dockerfile").write_text(
        f"FROM fumehood/default\nCOPY ca.pem /\nENV PIP_CERT=/ca.pem SSL_CERT_FILE=/ca.pem{index}"
    )
    docker("build", "--tag", base, context)
    try:
        options = ["--network=host", "--force-rm", f"--build-arg=BASE={base}", "--tag", name]
        docker("build", *options, "--file", DEPLOY / "Dockerfile", ROOT)
        yield name
    finally:
        docker("rmi", name, base, check=False)


@pytest.fixture
def container(image, tmp_path):
    """Confined as compose.yaml confines it, and serving TLS itself on the host's loopback."""
    authority, port, private = trustme.CA(), free_port(), tmp_path / "private"
    private.mkdir()
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(private / "tls")
    (private / "key").write_bytes(base64.b64encode(os.urandom(32)))
    socket = Path(os.environ.get("DOCKER_HOST", "/var/run/docker.sock").removeprefix("unix://"))
    name = docker(
        *["run", "--detach", "--init", "--network=host", *CONFINED],
        *[f"--volume={socket}:/var/run/docker.sock", f"--group-add={socket.stat().st_gid}"],
        *[f"--volume={private}:/run/secrets:ro", "--env=FUMEHOOD_MASTER_KEY_FILE=/run/secrets/key"],
        *[image, "serve", f"--listen=127.0.0.1:{port}"],
        *["--tls-cert=/run/secrets/tls", "--tls-key=/run/secrets/tls"],
    ).stdout.strip()

    def is_listening():
        log = docker("logs", name).stderr
        assert docker("inspect", "--format={{.State.Running}}", name).stdout == "true\n", log
        return '"listening"' in log

    try:
        eventually(is_listening, 120)
        made = docker(
            "exec", name, "fumehood", "keys", "create", "ci", "--role=submitter", "--json"
        )
        trust = ssl.create_default_context(cadata=authority.cert_pem.bytes().decode())
        with httpx2.Client(
            base_url=f"https://localhost:{port}",
            headers={"Authorization": f"Bearer {json.loads(made.stdout)['token']}"},
            verify=trust,
            trust_env=False,
            timeout=120,
        ) as http:
            yield name, http
    finally:
        docker("stop", "--timeout=30", name, check=False)
        docker("rm", "--force", "--volumes", name)


def test_a_gateway_in_a_container_runs_a_task_and_lets_it_end_on_sigterm(container, image):
    name, http = container
    assert docker("exec", name, "id", "-u").stdout == "10001\n"
    docker("exec", name, "python3", "-c", "import kubernetes_asyncio")

    task = shell("echo begun; sleep 1; test ! -e /data && echo apart")
    with http.stream("POST", "/stream", json=task) as response:
        lines = response.iter_lines()
        assert "event: tool_output" in lines
        docker("kill", "--signal=TERM", name)
        *_, result, _, _, final = (json.loads(x[6:]) for x in lines if x.startswith("data: "))
    assert (result["stdout"], final["status"]) == ("begun\napart\n", "completed")
    http.close()
    assert docker("wait", name).stdout == "0\n"
    docker("run", "--rm", "--network=none", f"--volumes-from={name}", image, "audit", "verify")


@pytest.mark.parametrize("user", ["10001", "0"])
def test_no_master_key_is_made_where_it_would_be_lost(image, user):
    done = docker("run", "--rm", "--network=none", f"--user={user}", image, check=False)
    assert done.returncode == 125
    assert "/dev/null/fumehood" in done.stderr


def test_the_gitlab_job_runs_in_the_image(image, gateway, tmp_path):
    job = yaml.safe_load((DEPLOY / "gitlab-ci.yml").read_text())[".fumehood"]
    (tmp_path / "in.txt").write_text("uploaded\n")
    (tmp_path / "out").mkdir()
    (tmp_path / "out/old").touch()  # which the shell must not expand the pattern to
    tmp_path.chmod(0o777)  # as the runner leaves it
    commit = uuid.uuid4().hex
    variables = job["variables"] | {
        "FUMEHOOD_URL": gateway.url,
        "FUMEHOOD_TOKEN": gateway.token,
        "CI_PROJECT_PATH": "group/app",
        "CI_COMMIT_SHA": commit,
        "CI_JOB_ID": "7",
        "JOB_SETUP": "cp in.txt 'out/set up'",
        "JOB_RUN": "cat 'out/set up'\n(exit 3)\necho too far",
        "JOB_OPTIONS": "--artifact out/*",
    }
    done = docker(
        *["run", "--rm", "--network=host", "--entrypoint=", f"--volume={tmp_path}:/builds"],
        *[f"--env={name}={value}" for name, value in variables.items()],
        *["--workdir=/builds", image, "bash", "-eo", "pipefail", "-c", *job["script"]],
        check=False,
    )
    assert (done.returncode, done.stdout) == (3, "uploaded\n"), done.stderr
    assert (tmp_path / "fumehood-artifacts/out/set up").read_text() == "uploaded\n"
    assert all((tmp_path / path).exists() for path in job["artifacts"]["paths"])
    assert gateway.records(labels={"repository": "group/app", "commit": commit, "run": "7"})
