"""What cannot be run in a test is put to its own makers' checks."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.deploy.paths import DEPLOY, ROOT

LINTERS = ("actionlint", "docker-compose", "shellcheck")


@pytest.fixture(scope="module")
def lint(needs):
    prefix = Path(sys.prefix, "linters")
    env = os.environ | {"PATH": f"{os.environ['PATH']}:{prefix}/bin", "DOCKER_GID": "999"}
    if not all(shutil.which(name, path=env["PATH"]) for name in LINTERS):
        conda = shutil.which("micromamba") or shutil.which("conda")
        needs(conda, f"{', '.join(LINTERS)}, or micromamba to install them")
        options = ["--yes", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"]
        subprocess.run([conda, "create", *options, *LINTERS], check=True)

    def run(*command, **options):
        done = subprocess.run(command, env=env, capture_output=True, text=True, **options)
        assert (done.returncode, done.stderr) == (0, ""), done.stdout
        return done.stdout

    return run


def test_the_gateway_trusts_caddy_alone_and_has_no_port_of_its_own(lint):
    config = json.loads(lint("docker-compose", "config", "--format=json", cwd=DEPLOY))
    gateway, caddy = config["services"]["gateway"], config["services"]["caddy"]
    trusted = gateway["environment"]["FUMEHOOD_SERVER__TRUSTED_PROXIES"]
    assert trusted == caddy["networks"]["default"]["ipv4_address"]
    upstream = f"{gateway['networks']['default']['ipv4_address']}:8338"
    assert caddy["environment"]["GATEWAY_UPSTREAM"] == upstream
    assert "ports" not in gateway


def test_systemd_accepts_the_unit(needs, tmp_path):
    needs(shutil.which("systemd-analyze"), "systemd-analyze")
    unit = (DEPLOY / "fumehood.service").read_text().replace("/opt/fumehood", sys.prefix)
    (path := tmp_path / "fumehood.service").write_text(unit)
    done = subprocess.run(["systemd-analyze", "verify", path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "fumehood" not in done.stderr  # an unknown key is just a warning


def test_the_documented_workflow_fits_the_action(lint, tmp_path):
    workflow = re.search(r"```yaml\n(on:.*?)```", (ROOT / "docs/ci.md").read_text(), re.S)[1]
    workflow, count = re.subn(r"\S+/deploy/github-action@\S+", "./action", workflow)
    assert count == 1
    shutil.copytree(DEPLOY / "github-action", tmp_path / "action")
    for folder in (".git", ".github/workflows"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / ".github/workflows/test.yml").write_text(workflow)
    lint("actionlint", cwd=tmp_path)


def test_shellcheck_accepts_the_scripts(lint):
    lint("shellcheck", DEPLOY / "install.sh", DEPLOY / "github-action/submit.sh")
    (script,) = yaml.safe_load((DEPLOY / "gitlab-ci.yml").read_text())[".fumehood"]["script"]
    lint("shellcheck", "--shell=sh", "-", input=script)
