"""`fumehood console`, and the pages of a gateway that is new, or that has forgotten."""

import signal
import subprocess
from types import SimpleNamespace

from tests.harness.gateway import FUMEHOOD, eventually


def test_with_no_gateway_it_serves_one_until_it_is_stopped(home, visitor):
    command = [FUMEHOOD, "console"]
    with (
        (home.root / "log").open("wb") as log,
        subprocess.Popen(command, env=home.env, stdout=subprocess.PIPE, stderr=log) as process,
    ):
        try:
            url, _, code = process.stdout.readline().decode().strip().partition("/console/sign-in#")
            client = visitor(gateway=SimpleNamespace(url=url)).sign_in(code=code)
            for path, advice in {
                "/": "fumehood run -- echo hello",
                "/tasks": "fumehood run -- echo hello",
                "/approvals": "@approval",
                "/settings/secrets": "Set one below",
                "/settings/plugins": str(home.data / "plugins"),
                "/playground": "No model is set",
            }.items():
                assert advice in client.get(path).text, path

            form = {"driver": "python", "text": "open('f', 'w').write('kept')"}
            task = client.send_form("/playground", **form).headers["location"].partition("=")[2]
            eventually(lambda: "+kept" in client.get(f"/tasks/{task}").text)
            eventually(lambda: home.records("task.finished"))

            def is_forgotten():
                client.send_form("/settings", **{"limits.retention_days": "0.000001"})
                page = client.get(f"/tasks/{task}").raise_for_status().text
                return "past its retention" in page and "cannot be shown" in page and page

            assert "write(&#39;kept&#39;)" in eventually(is_forgotten)
            assert "cannot be shown" in client.get(f"/tasks/{task}?path=/").text
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 0


def test_it_makes_a_link_for_the_key_that_the_environment_names(scene, home, visitor):
    env = {"FUMEHOOD_URL": scene.gateway.url, "FUMEHOOD_TOKEN": scene.gateway.token}
    link = home.cli("console", env=env).stdout.decode().strip()
    assert link.startswith(f"{scene.gateway.url}/console/")
    assert visitor().sign_in(code=link.partition("#")[2]).get("/audit").status_code == 403
    assert not home.data.exists()
