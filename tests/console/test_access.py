"""Who gets which page, and what ends a sign-in."""

import re
import time
from types import SimpleNamespace

import pytest

from fumehood.console import sign_ins
from fumehood.console.routes import OPEN_PAGES, PAGES
from fumehood.errors import GatewayError
from fumehood.identity import Caller
from tests.console.scene import SECRET, ask_for_approval
from tests.harness.gateway import eventually, shell

ANYONE = {"submitter", "auditor", "approver", "admin"}
# Written out apart from the console's own table. The first that fits counts.
ROLES = {
    r"GET /$|POST /sign-out|GET /panels/": ANYONE,
    r"POST /tasks/.*/cancel": {"submitter", "admin"},
    r"\w+ /(tasks|sessions)": {"submitter", "auditor"},
    r"\w+ /audit": {"auditor"},
    r"\w+ /approvals": {"approver"},
    r"GET /policy|POST /policy/|GET /settings/keys": {"admin", "auditor"},
    r"POST /policy|\w+ /settings": {"admin"},
    r"\w+ /playground": {"submitter"},
}
ROUTES = [re.sub(r"\{.*?\}", "1", line).split() for line in PAGES if "sign-out" not in line]


def test_every_page_needs_a_sign_in(scene, visitor):
    stranger = visitor()
    stranger.headers["Authorization"] = f"Bearer {scene.gateway.token}"
    for method, path in ROUTES:
        response = stranger.request(method, path)
        assert response.status_code == (303 if method == "GET" else 401), path
        assert response.headers.get("location", "/console/sign-in").startswith("/console/sign-in")
    assert {line.split("/")[1] for line in OPEN_PAGES} == {"assets", "sign-in", "panel-files"}


@pytest.mark.parametrize("role", sorted(ANYONE))
def test_each_role_gets_its_own_pages_and_no_others(visitor, role):
    client = visitor(role)
    for method, path in ROUTES:
        may = role in next(r for test, r in ROLES.items() if re.match(test, f"{method} {path}"))
        response = client.get(path) if method == "GET" else client.send_form(path)
        assert response.status_code < 500, path
        assert (response.status_code != 403) == may, (method, path)
    for link in set(re.findall(r'<a [^>]*href="/console(/[^"?]*)"', client.get("/").text)):
        assert client.get(link).status_code == 200, link


def test_a_form_from_elsewhere_changes_nothing(scene, visitor):
    client, other = visitor(*ANYONE), visitor("admin")
    posts = [path for method, path in ROUTES if method == "POST"]
    for path in posts:
        for token in ("", other.form_token):
            assert client.post(path, data={"form_token": token}).status_code == 403, path
    for origin in ("http://127.0.0.1:1", "null"):
        client.headers["Origin"] = origin
        assert {client.request(*route).status_code for route in ROUTES} == {403}
        assert {client.send_form(path).status_code for path in posts} == {403}
    del client.headers["Origin"]
    assert {client.send_form(path).status_code for path in posts} == {403}
    assert client.post("/sign-in", data={"token": scene.gateway.token}).status_code == 403


def test_the_cookie_works_for_the_console_alone(scene, visitor):
    client = visitor()
    cookie = client.post("/sign-in", data={"token": scene.gateway.token}).headers["set-cookie"]
    assert {"HttpOnly", "Path=/console", "SameSite=lax"} <= set(cookie.split("; "))
    assert scene.gateway.token not in cookie
    pair = cookie.partition(";")[0]
    for headers in ({"Cookie": pair}, {"Authorization": f"Bearer {pair.partition('=')[2]}"}):
        assert client.get(f"{scene.gateway.url}/v1/status", headers=headers).status_code == 401


@pytest.mark.parametrize("end", ["revoke", "rotate", "sign out"])
def test_a_sign_in_ends_with_its_credential(scene, visitor, end):
    client = visitor("auditor")
    name, cookies = client.key["name"], dict(client.cookies)
    panel = re.search(r'data-source="/console([^"]+)', client.get("/panels/word-count").text)[1]
    assert visitor().get(panel).status_code == 200
    if end == "sign out":
        client.send_form("/sign-out")
    elif end == "revoke":
        scene.gateway.owner.request("DELETE", f"/v1/keys/{name}")
    else:
        scene.gateway.owner.request("POST", f"/v1/keys/{name}/rotate")
    client.cookies = cookies
    assert client.get("/tasks", headers={"X-Console": "refresh"}).status_code == 401
    assert client.get(panel).status_code == 404


def test_a_link_works_once_and_ends_with_the_owners_token(scene, visitor):
    gateway = scene.gateway
    link = gateway.cli("console").stdout.decode().strip()
    assert link.startswith(f"{gateway.url}/console/sign-in#")
    client = visitor().sign_in(code=link.partition("#")[2])
    assert visitor().post("/sign-in", data={"code": link.partition("#")[2]}).status_code == 401
    assert gateway.records("sign_in.succeeded", by="link")[-1]["actor"]["key"] == "owner"
    eventually(lambda: gateway.records("sign_in.failed", reason="the link is not valid"))
    gateway.owner.request("POST", "/v1/keys/owner/rotate")
    assert client.get("/").status_code == 303


@pytest.mark.anyio
async def test_links_and_sign_ins_expire(monkeypatch):
    async def record(*_):
        pass

    key = SimpleNamespace(credentials=[SimpleNamespace(access_key="a")])
    checks = SimpleNamespace(reason=lambda _: None, note=lambda *_: None)
    services = SimpleNamespace(keys={"k": key}, log=SimpleNamespace(record=record), endings=checks)
    table = sign_ins.SignIns(SimpleNamespace(services=services, failures=checks))
    links = [table.make_link(Caller("k", frozenset(), "a", "")) for _ in range(40)]
    with pytest.raises(GatewayError):
        await table.by_link(links[0], "")  # it made room
    idle, busy = await table.by_link(links.pop(), ""), await table.by_link(links.pop(), "")
    began = time.time()
    for minutes in range(6, 13 * 60, 30):
        monkeypatch.setattr(
            sign_ins, "time", SimpleNamespace(time=lambda m=minutes: began + m * 60)
        )
        assert bool(table.find(idle)) == (minutes < 60)
        found = table.find(busy)
        assert bool(found) == (minutes < 12 * 60)
        if found:
            found.used = began + minutes * 60
        with pytest.raises(GatewayError, match="expired"):
            await table.by_link(links[-1], "")


@pytest.mark.parametrize(
    ("wanted", "given"),
    [
        ("/console/audit?key=ci", "/console/audit?key=ci"),
        ("//other.test/console", "/console"),
        ("/console.other.test", "/console"),
        ("/console/\r\nX: y", "/console"),
    ],
)
def test_signing_in_leads_only_to_the_console(scene, visitor, wanted, given):
    response = visitor().post("/sign-in", data={"token": scene.gateway.token, "next": wanted})
    assert response.headers["location"] == given


def test_a_submitter_sees_its_own_tasks_alone(scene, visitor):
    client = visitor("submitter")
    with scene.gateway.http_as(client.key["token"]) as api:
        own = api.post("/run", json=shell("echo mine")).json()["task_id"]
    page = client.get(f"/tasks/{own}").text
    assert "mine" in page
    assert "built-in-tools" not in page  # the policy is not for it to read
    for path in ("/", "/tasks", "/tasks?key=ci", "/tasks?session=bill-482"):
        assert scene.task not in client.get(path).text
    theirs = f"/tasks/{scene.task}"
    for path in (theirs, f"/playground?task={scene.task}", "/sessions/ci/bill-482"):
        assert client.get(path).status_code == 404
    for path in (f"{theirs}/download?path=README.md", f"{theirs}/cancel"):
        assert client.send_form(path).status_code == 404
    assert client.get("/panels/word-count").status_code == 404


def test_an_auditors_look_is_on_record_once(scene, visitor):
    client = visitor("auditor")
    for step in range(3):
        client.get(f"/tasks/{scene.task}?step={step}").raise_for_status()
    views = scene.gateway.records("audit.viewed", task=scene.task)
    assert [view["actor"]["key"] for view in views].count(client.key["name"]) == 1


def test_an_approval_is_bound_to_what_was_shown_and_is_never_ones_own(scene, visitor):
    asker, other = visitor("submitter", "approver"), visitor("approver")
    with scene.gateway.http_as(asker.key["token"]) as api:
        _, approval = ask_for_approval(scene.gateway, "x" * 100_000, "y" * 100_001, client=api)
    path = f"/approvals/{approval}"
    shown = other.get(path).text
    assert "too long to show whole" in shown
    assert other.send_form(f"{path}/download").json()["arguments"]["argv"][2] == "x" * 100_000
    digest = re.search(r'name="digest" value="(\w+)', shown)[1]
    assert asker.send_form(path, answer="approve", digest=digest).status_code == 403
    assert other.send_form(path, answer="approve").status_code == 409
    assert other.send_form(path, answer="deny", digest=digest).status_code == 303


def test_no_page_holds_a_secret_or_allows_inline_code(scene, visitor):
    client, seen, waiting = visitor(*ANYONE), set(), ["/"]
    while waiting and len(seen) < 150:
        response = client.get(waiting.pop(0))
        assert response.status_code == 200, response.url
        for secret in (SECRET[:-4], scene.gateway.token, client.key["token"]):
            assert secret not in response.text
        policy = response.headers["content-security-policy"]
        assert set(re.findall(r" ([^ ;]+)(?=;|$)", policy)) == {"'none'", "'self'"}
        links = re.findall(r'<a [^>]*href="/console(/[^"?]*)', response.text)
        waiting += (new := [link for link in dict.fromkeys(links) if link not in seen])
        seen.update(new)
    assert {"/settings/secrets", "/settings/all", f"/tasks/{scene.task}"} <= seen


def test_a_panel_gets_no_file_but_its_own(visitor):
    client = visitor("auditor")
    page = re.search(r'data-source="/console([^"]+)', client.get("/panels/word-count").text)[1]
    assert client.get(page).headers["content-security-policy"].startswith("sandbox allow-scripts;")
    for name in ("plugin.py", "..%2Fplugin.py", "..%2F..%2F..%2Fpolicy.cedar"):
        assert client.get(page.replace("index.html", name)).status_code == 404
    assert client.get("/panel-files/guess/word-count/index.html").status_code == 404


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("/audit?since=whenever", "is not a time"),
        ("/audit?kye=ci", "did you mean key"),
        ("/audit?path=../x", "workspace"),
        ("/tasks?status=nearly", "status"),
        ("/tasks?key=ci&key=local", "key takes one value"),
        ("/audit?key=ci&key=local", "key takes one value"),
        ("/audit/99999999999999999999999", "the log has"),
        ("/tasks/{task}?step=²", "no such step"),
        ("/tasks/%00", "no such task"),
    ],
)
def test_a_bad_address_says_what_is_wrong(scene, visitor, path, words):
    response = visitor("auditor").get(path.format(task=scene.task))
    assert response.status_code in (404, 422)
    assert words in response.text


def test_a_strangers_form_is_bounded(visitor):
    assert visitor().post("/sign-in", data={"token": "x" * 20_000}).status_code == 413
    assert visitor().post("/sign-in", content=b"token=%ff").status_code == 422
