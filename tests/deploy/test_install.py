"""The GitHub Action, step by step as a runner takes it, and the wheel that it installs."""

import os
import re
import subprocess
import uuid
from pathlib import Path

import pytest
import yaml

from tests.deploy.paths import DEPLOY, ROOT
from tests.harness.gateway import Home

ACTION = yaml.safe_load((DEPLOY / "github-action/action.yml").read_text())
INSTALL, SUBMIT = ACTION["runs"]["steps"]

pytestmark = pytest.mark.timeout(600)


def run_step(step, checkout, runner_temp, given=(), **context):
    inputs = {name: each.get("default", "") for name, each in ACTION["inputs"].items()}
    inputs |= given
    env = {
        name: inputs[re.fullmatch(r"\${{ inputs\.(\S+) }}", value)[1]]
        for name, value in step.get("env", {}).items()
    }
    env |= {"GITHUB_ACTION_PATH": str(DEPLOY / "github-action"), "RUNNER_TEMP": str(runner_temp)}
    env |= {"GITHUB_REPOSITORY": "org/app", "GITHUB_SHA": "4f2a", "GITHUB_RUN_ID": "7"} | context
    command = [step["shell"], "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
    return subprocess.run(
        command, env=os.environ | env, cwd=checkout, capture_output=True, text=True
    )


@pytest.fixture(scope="module")
def runner_temp(tmp_path_factory):
    """With fumehood installed, from a checkout that would like its code to be run."""
    checkout, temp = tmp_path_factory.mktemp("checkout"), tmp_path_factory.mktemp("runner")
    (checkout / "venv.py").write_text("raise SystemExit('the checkout was imported')")
    done = run_step(INSTALL, checkout, temp)
    assert done.returncode == 0, done.stderr
    return temp


def test_the_wheel_holds_every_file_of_its_packages(runner_temp):
    (site,) = runner_temp.glob("fumehood/lib/*/site-packages")
    for marker in [*ROOT.glob("*/fumehood*/py.typed"), *ROOT.glob("sdk/python/*/py.typed")]:
        assert files(site / marker.parent.name) == files(marker.parent) != set()
    assert len(list(site.glob("fumehood*/py.typed"))) == 5


def files(folder: Path):
    found = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {path.relative_to(folder) for path in found}


def test_the_installed_command_runs_a_job_outside_the_checkout(runner_temp, engine_api, tmp_path):
    command = [runner_temp / "fumehood/bin/fumehood", "run", "--", "python3", "-c", "print(2 + 3)"]
    done = subprocess.run(command, env=Home(tmp_path).env, cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"5\n"), done.stderr


def test_the_action_runs_a_job_and_the_runner_obeys_none_of_its_output(
    runner_temp, gateway, tmp_path
):
    (tmp_path / "in.txt").write_text("uploaded\n")
    commit = uuid.uuid4().hex
    inputs = {
        "url": gateway.url,
        "token": gateway.token,
        "setup": "mkdir out\ncp in.txt 'out/set up'",
        "run": 'cat out/*\necho "$A|$B" > b.txt\nprintf ::add-mask::x\n(exit 3)\necho too far',
        "env": "A=$(id) 'x' *\r\n\r\n  B=猫\r\n",
        "artifacts": "out/*\n*.txt\n",
    }
    done = run_step(SUBMIT, tmp_path, runner_temp, inputs, GITHUB_SHA=commit)
    assert done.returncode == 3, done.stdout
    paused = r"::stop-commands::(\w{32})\nuploaded\n::add-mask::xfumehood: wrote: .*\n\n::\1::\n"
    assert re.fullmatch(paused, done.stdout + done.stderr)
    assert (tmp_path / "fumehood-artifacts/out/set up").read_text() == "uploaded\n"
    assert (tmp_path / "fumehood-artifacts/b.txt").read_text() == "$(id) 'x' *|猫\n"
    assert not (tmp_path / "b.txt").exists()
    assert gateway.records(labels={"repository": "org/app", "commit": commit, "run": "7"})
    receipt = tmp_path / "fumehood-receipt.json"
    assert gateway.cli("audit", "verify", "--receipt", receipt).returncode == 0


def test_without_its_secrets_the_action_runs_nothing(runner_temp, tmp_path):
    done = run_step(SUBMIT, tmp_path, runner_temp, {"run": "true"}, **Home(tmp_path).env)
    assert (done.returncode, os.listdir(tmp_path)) == (125, [])
    assert "needs url, token and run" in done.stdout
