"""`fumehood run`, and how commands find a gateway."""

import json
import shutil
import signal
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from importlib import metadata
from xml.etree import ElementTree

import pytest

from fumehood.datadir import try_lock
from tests.harness.gateway import FUMEHOOD, Home, eventually


def start(home, *command):
    process = subprocess.Popen(
        [FUMEHOOD, "run", *command],
        env=home.env,
        stdout=subprocess.PIPE,
        # As at a terminal. A test run in the background would pass on an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert process.stdout.readline() == b"begun\n"
    return process


def test_the_streams_stay_apart_and_the_code_comes_back(gateway):
    result = gateway.cli("run", "--env", "A=b=c", "--", "sh", "-c", "echo $A; echo err >&2; exit 7")
    assert (result.returncode, result.stdout, result.stderr) == (7, b"b=c\n", b"err\n")


def test_output_past_the_results_limit_arrives_byte_for_byte(gateway):
    result = gateway.cli(
        "run", "sh", "-c", "head -c 9000000 /dev/urandom | tee /tmp/f; sha256sum </tmp/f >&2"
    )
    assert sha256(result.stdout).hexdigest().encode() == result.stderr[:64]


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        (["--timeout", "500ms", "sleep", "600"], 124, b"0.5 s"),
        (["--memory", "64", "python3", "-c", "b'x' * 10**9"], 137, b"--memory"),
        (["--image", "absent", "true"], 125, b"sandbox.images"),
        (["--timeout", "soon", "true"], 2, b"such as 30s"),
        (["--upload", "absent", "true"], 2, b"does not exist"),
    ],
)
def test_each_failure_has_its_code_and_its_reason(gateway, words, code, message):
    result = gateway.cli("run", *words)
    assert (result.returncode, message in result.stderr) == (code, True)


def test_a_denial_exits_126(gateway):
    with gateway.policy(""):
        assert gateway.cli("run", "true").returncode == 126


def test_stdin_is_passed_on_request_and_json_is_the_whole_answer(gateway):
    body = json.loads(gateway.cli("run", "-i", "--json", "wc", "-c", stdin=b"four").stdout)
    assert (body["status"], body["calls"][0]["stdout"]) == ("completed", "4\n")


def test_a_remote_gateway_takes_both_variables(gateway, home):
    env = {"FUMEHOOD_URL": gateway.url, "FUMEHOOD_TOKEN": gateway.token + "\r\n"}
    assert home.cli("run", "echo", "hi", env=env).stdout == b"hi\n"
    for name, value in env.items():
        assert b"set both" in home.cli("run", "true", env={name: value}).stderr
    assert not home.data.exists()


def test_commands_overlap_with_no_gateway_running_and_leave_none(home, engine_api):
    (home.root / "json.py").write_text("raise SystemExit('imported from the working directory')")
    with ThreadPoolExecutor() as threads:
        results = list(threads.map(lambda n: home.cli("run", "echo", n), range(4)))
    assert [result.stdout for result in results] == [b"0\n", b"1\n", b"2\n", b"3\n"]
    eventually(lambda: try_lock(home.data / "gateway.lock")).close()
    assert home.cli("audit", "verify").returncode == 0


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_ending_the_first_command_cancels_its_task_and_no_other(home, engine_api, how):
    with (
        start(home, "sh", "-c", "echo begun; sleep 600") as first,
        start(home, "sh", "-c", "echo begun; sleep 2") as second,
    ):
        first.send_signal(how)
        assert second.wait(60) == 0
    assert sorted(record["status"] for record in home.records("call.finished")) == [
        "cancelled",
        "ok",
    ]


def test_a_deep_data_directory_works_and_a_copy_is_its_own(gateway, tmp_path):
    home = Home(tmp_path, {"XDG_CONFIG_HOME": gateway.env["XDG_CONFIG_HOME"]})
    copy = tmp_path / ("deep" * 30)
    shutil.copytree(gateway.data, copy, ignore=shutil.ignore_patterns("*.sock", "store", "audit"))
    home.cli("--data-dir", copy, "keys", "create", "copied", "--role", "admin").check_returncode()
    assert not gateway.records("key.created", name="copied")


def test_a_second_server_is_refused(gateway):
    result = gateway.cli("serve", "--listen", "127.0.0.1:0")
    assert (result.returncode, b"another gateway" in result.stderr) == (125, True)


def test_doctor_names_the_part_that_fails(home, engine_api):
    assert home.cli("doctor").returncode == 0
    result = home.cli("doctor", env={"DOCKER_HOST": f"unix://{home.root}/absent.sock"})
    (failed,) = [line for line in result.stdout.splitlines() if line.startswith(b"FAILED")]
    assert (result.returncode, b"absent.sock" in failed) == (1, True)


def test_an_upload_joins_a_sessions_files(gateway, tmp_path, session):
    (tmp_path / "a").write_text("new ")
    gateway.cli("run", "--session", session, "sh", "-c", "echo old | tee a b").check_returncode()
    result = gateway.cli("run", "--session", session, "--upload", tmp_path / "a", "cat", "a", "b")
    assert result.stdout == b"new old\n"


PROJECT = (
    "toolz==1.0.0 --hash=sha256:2c86e3d9a04798ac556793bced838816296a2f085017664e4995cb40a1047a02"
)


def test_a_real_projects_suite_gives_the_same_counts_and_its_report(gateway, tmp_path):
    (tmp_path / "wanted.txt").write_text(PROJECT)
    download = ["pip", "download", "-q", "--no-deps", "--no-binary", "toolz", "-r", "wanted.txt"]
    subprocess.run([sys.executable, "-m", *download], cwd=tmp_path, check=True)
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(tmp_path)
    project = tmp_path / "toolz-1.0.0"
    # The sandbox is offline, so pytest travels with the project.
    for name in ("pytest", "pluggy", "iniconfig", "packaging", "pygments"):
        for file in (file for file in metadata.files(name) if file.parts[0] != ".."):
            (project / ".libs" / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file.locate(), project / ".libs" / file)
    (project / "toolz/tests/test_broken.py").write_text("def test_broken(): assert False")
    # One module looks at the standard library, which may differ between the two Pythons.
    command = ["-m", "pytest", "toolz", "--ignore=toolz/tests/test_inspect_args.py"]
    command += ["--junitxml=reports/junit.xml"]

    options = ["--upload", project, "--env", "PYTHONPATH=.libs", "--artifact", "reports/**"]
    inside = gateway.cli("run", *options, "--output", tmp_path / "out", "--", "python3", *command)
    outside = subprocess.run([sys.executable, *command], cwd=project, capture_output=True)

    def counts(folder):
        suite = ElementTree.parse(folder / "reports/junit.xml").find("testsuite")
        return [int(suite.get(name)) for name in ("tests", "failures", "errors", "skipped")]

    assert inside.returncode == outside.returncode == 1
    assert counts(tmp_path / "out") == counts(project)
    assert counts(project)[0] > 150
