"""Tasks and approvals that are not the usual ones."""

import re

from tests.console.scene import POLICY, start
from tests.harness.gateway import calls, eventually, shell


def test_a_request_is_shown_whole_to_its_approver_with_its_secret_by_name(scene, visitor):
    gateway, site, client = scene.gateway, scene.site, visitor("approver", "auditor")
    post = f'curl -s -H "Authorization: $TICKET_TOKEN" -d "close=1" {site.url}/tickets/7'
    task = shell(post, secrets=["TICKET_TOKEN"], sandbox={"http_allowlist": [site.host]})
    rule = '@approval permit (principal, action == Action::"connect", resource);'
    with gateway.policy(POLICY + rule):
        first = gateway.run(task)["task_id"]
        path = f"/approvals/{gateway.records('approval.requested')[-1]['approval_id']}"
        assert f"POST {site.url}/tickets/7" in client.get("/approvals").text
        page = client.get(path).text
        assert all(part in page for part in (f"{site.url}/tickets/7", "close=1", "$TICKET_TOKEN"))
        digest = re.search(r'name="digest" value="(\w+)', page)[1]
        client.send_form(path, answer="approve", digest=digest)
        gateway.run(task)
    assert site.seen[-1]["body"] == b"close=1"
    assert "no longer waiting" in client.get(path).text
    assert "Needs approval" in client.get(f"/tasks/{first}").text


def test_what_is_too_much_to_show_is_cut_and_can_be_had_whole(scene, visitor):
    client = visitor("auditor")
    command = "seq 50000; printf '\\377'; mkdir d; cd d; touch $(seq 600); printf '\\0' > ../b"
    many = [("file_list", {"path": "."})] * 100
    task = calls(("shell_command", {"command": f"{command} # {'x' * 70_000}"}), *many)
    with scene.gateway.policy("permit (principal, action, resource);"):
        path = f"/tasks/{scene.gateway.run(task | {'sandbox': {'scope': 'task'}})['task_id']}"
    page = client.get(f"{path}?step=1").text
    assert page.count("the middle is left out") == 2
    assert all(words in page for words in ("the first 500", "1 later step", r"\xff"))
    assert "100 earlier steps" in client.get(path).text
    assert "first 500 of 600" in client.get(f"{path}?step=1&path=/d").text
    assert "No preview" in client.get(f"{path}?step=1&path=/b").text
    assert "Nothing here" in client.get(f"{path}?step=0&path=/").text
    whole = client.send_form(f"{path}/download?step=1&part=stdout").content
    client.send_form(f"{path}/download?step=1&path=b").raise_for_status()  # its last record now
    assert 'data-unit="calls">101<' in client.get("/tasks").text
    assert whole == b"".join(b"%d\n" % n for n in range(1, 50001)) + b"\xff"
    arguments = client.send_form(f"{path}/download?step=1&part=arguments").json()
    assert arguments["command"] == task["calls"][0]["arguments"]["command"]


def test_a_task_that_a_crash_cut_short_is_shown_as_such(start_gateway, visitor):
    killed = start_gateway()
    task = start(killed, shell("sleep 60"))
    eventually(lambda: killed.records("call.decided"))
    eventually(lambda: len(killed.records()) == killed.status()["log"]["records"])
    killed.kill()
    gateway = start_gateway(root=killed.root, token=killed.token)
    client = visitor(gateway=gateway).sign_in(token=gateway.new_key("reads", "auditor"))
    assert "its outcome is unknown" in client.get(f"/tasks/{task}").text
    records = [f"/audit/{record['seq']}" for record in gateway.records()]
    for path in (
        "/",
        "/tasks",
        "/audit",
        f"/tasks/{task}?path=/",
        f"/tasks/{task}?step=0",
        *records,
    ):
        assert client.get(path).status_code == 200, path
