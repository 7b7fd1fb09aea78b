"""Each page, in Chromium."""

import csv
import json
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from fumehood.console.routes import PAGES
from tests.console.scene import POLICY, SECRET, ask_for_approval, start
from tests.harness.gateway import calls, eventually, shell
from tests.harness.model_server import answer, delta

HOSTILE = '"><img src=x onerror=alert(1)>\x1b[31m\u202egnp.exe\u200b'
SHOWN = r'"><img src=x onerror=alert(1)>\x1b[31m\u202egnp.exe\u200b'


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def is_refused(page, status, words):
    expect(page.get_by_role("alert")).to_contain_text(words)
    assert str(status) in page.complaints.pop()


def downloaded(page, click):
    with page.expect_download() as download:
        click()
    return Path(download.value.path())


@pytest.mark.parametrize(("width", "scheme"), [(1440, "light"), (375, "dark")])
def test_every_page_fits_and_names_its_controls(page, scene, width, scheme):
    task, approval = ask_for_approval(scene.gateway)
    names = {"task": scene.task, "key": "ci", "session": "bill-482", "approval": approval}
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    unnamed = """[...document.querySelectorAll("input, select, textarea, button, a[href]")].filter(
        e => e.checkVisibility() && !e.labels?.length && !e.ariaLabel && !e.textContent.trim())"""
    for line in [line for line in PAGES if line.startswith("GET")]:
        path = line[5:].replace("{seq:int}", "9").format(plugin="word-count", **names)
        assert page.goto(path or ".").status == 200, path
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path
        assert not page.evaluate(f"{unnamed}.map(e => e.outerHTML)"), path
    red = int(re.findall(r"\d+", page.evaluate("getComputedStyle(document.body).color"))[0])
    assert (red > 128) == (scheme == "dark")
    scene.gateway.http.post(f"/v1/tasks/{task}/cancel")


def test_a_token_signs_in_to_a_shared_address_until_it_is_revoked(page, scene, new_key):
    key = new_key("auditor")
    press(page, "Sign out")
    page.wait_for_url("**/sign-in")
    page.goto("tasks?key=ci")
    page.get_by_label("Token").fill("wrong")
    press(page, "Sign in")
    is_refused(page, 401, "the token is not valid")
    page.get_by_label("Token").fill(key["token"])
    press(page, "Sign in")
    expect(page.get_by_label("Key", exact=True)).to_have_value("ci")
    scene.gateway.owner.request("DELETE", f"/v1/keys/{key['name']}")
    page.wait_for_url(re.compile("/sign-in"))
    assert "401" in page.complaints.pop()


def test_the_overview_counts_what_the_log_holds(page, scene):
    decided = scene.gateway.records("call.decided")
    expect(page.locator(".tile strong").first).to_have_text(str(len(decided)))
    expect(page.get_by_text("The log is intact")).to_be_visible()
    page.locator(".marks a").first.hover()
    expect(page.locator(".tip")).to_contain_text("allowed")
    page.get_by_role("link", name="7d", exact=True).click()
    expect(page.locator(".segments [aria-current]")).to_have_text("7d")
    page.locator(".ranking a", has_text="other.test").click()
    expect(page.locator(".records tbody tr")).to_contain_text(["GET other.test/faq"])
    press(page, "Switch between light and dark")
    page.reload()
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")


def test_a_task_appears_live_and_can_be_cancelled(page, scene, session):
    page.goto(f"tasks?session={session}")
    expect(page.get_by_text("No task matches")).to_be_visible()
    task = start(scene.gateway, shell("echo begun; sleep 80", session_id=session))
    page.get_by_role("link", name="echo begun").click()
    expect(page.locator(".terminal")).to_have_text("begun\n")
    press(page, "Cancel task")
    expect(page.locator(".strip .badge")).to_have_text("Cancelled")
    assert (
        scene.gateway.records("task.cancel_requested", task_id=task)[0]["actor"]["key"] == "owner"
    )


def test_a_task_is_replayed_step_by_step_from_the_keyboard(page, scene):
    page.keyboard.type("gt")
    page.wait_for_url("**/tasks")
    page.keyboard.type("/")
    page.keyboard.press("Tab")
    page.keyboard.type("bill-482\n")
    page.wait_for_url("**/tasks?session=bill-482")
    expect(page.locator(f"#{scene.task}")).to_contain_text("8,950")
    page.keyboard.type("jj\n")
    detail = page.locator("#detail")
    expect(detail).to_contain_text("AssertionError")  # it opens where things first went wrong
    expect(page.locator(".thought").first).to_have_text("I should read the ticket first.")
    page.keyboard.press("k")
    expect(detail.locator(".boxed li")).to_contain_text(["TICKET_TOKEN", "not in the task's"])
    with scene.gateway.policy("permit (principal, action, resource);"):
        page.get_by_role("link", name="file_write").click()
        expect(detail).to_contain_text("CI configuration is changed by people")
        detail.locator("summary").click()
        expect(detail.locator(".rules .code")).to_contain_text('like ".ci/*"')  # as it was then
    page.keyboard.press("j")
    expect(detail.locator(".diff .added").last).to_contain_text("gross.quantize")
    detail.get_by_role("link", name="billing/invoice.py").click()
    expect(detail.locator(".tall")).to_contain_text("ROUND_HALF_UP")
    page.keyboard.press("k")
    expect(detail.locator(".tall")).to_contain_text("round(float(net)")
    assert "float(net)" in downloaded(page, lambda: press(page, "Download")).read_text()
    page.go_back()
    expect(detail).to_contain_text("Step 5 of 5")
    page.get_by_role("link", name="bill-482", exact=True).click()
    expect(page.locator("section.card")).to_contain_text(["Fixed. The total", "count_words"])


def test_untrusted_text_shows_as_text_everywhere(page, scene, session):
    gateway, name = scene.gateway, HOSTILE.replace("/", "")
    scene.model.play([delta(reasoning_content=HOSTILE), *answer(HOSTILE)])
    spoken = gateway.run({"input": HOSTILE, "labels": {HOSTILE: HOSTILE}, "session_id": session})
    write = ("file_write", {"path": name, "content": HOSTILE})
    wrote = gateway.run(calls(write, ("file_read", {"path": name})))["task_id"]
    gateway.run(calls((HOSTILE, {})) | {"tools": []}, 403)
    task, approval = ask_for_approval(gateway, HOSTILE)
    seq = gateway.records("call.decided", task_id=wrote)[0]["seq"]
    for path in (
        *(".", "tasks", "audit", f"audit/{seq}", "approvals", f"approvals/{approval}"),
        *(f"tasks/{spoken['task_id']}", f"sessions/ci/{session}", f"playground?task={wrote}"),
        *(f"tasks/{wrote}?{query}" for query in ("step=1", "step=2", "step=1&path=/")),
    ):
        page.goto(path)
        text = page.locator("main").text_content() + page.title()
        assert SHOWN[1:] in text.replace(r"\u001b", r"\x1b"), path
        assert not re.search("[\x1b\u202e\u200b]", text), path
        assert not page.locator("main img").count(), path
    page.locator(".files a").click()
    expect(page.locator(".diff .added")).to_have_text(f"+{SHOWN}")
    gateway.http.post(f"/v1/tasks/{task}/cancel")


def test_the_log_is_searched_proved_and_exported(page, scene):
    page.goto("audit")
    page.get_by_label("Words").fill("UNITTEST")
    page.get_by_label("Decision").select_option("deny")
    page.wait_for_url("**/audit?words=UNITTEST&decision=deny")
    page.locator("summary", has_text="Export").click()
    table = downloaded(page, page.get_by_role("button", name="CSV").click)
    assert [row["tool"] for row in csv.DictReader(table.read_text().splitlines())] == ["file_write"]
    page.get_by_role("link", name=".ci/run").click()
    receipt = downloaded(page, lambda: press(page, "Receipt"))
    assert json.loads(json.loads(receipt.read_text())["record"])["decision"] == "deny"
    assert scene.gateway.cli("audit", "verify", "--receipt", receipt).returncode == 0


def test_verifying_finds_a_changed_record(page, scene):
    page.goto("audit")
    expect(page.locator("#verified")).to_contain_text("The log is intact")
    segment = next((scene.gateway.data / "audit").glob("*.jsonl"))
    place = segment.read_bytes().index(b"gateway.started")
    for letter, finding in ((b"G", ".jsonl:2: record 1 was changed"), (b"g", "The log is intact")):
        with segment.open("r+b", buffering=0) as file:
            file.seek(place)
            file.write(letter)
        page.goto("audit?event=call.decided")
        press(page, "Verify")
        expect(page.locator("#verified")).to_contain_text(finding)


@pytest.mark.parametrize(("button", "status"), [("Approve once", "completed"), ("Deny", "error")])
def test_an_approval_is_answered_with_a_comment(page, scene, button, status):
    page.goto("approvals")
    task, _ = ask_for_approval(scene.gateway, status)
    page.get_by_role("link", name=f"echo release {status}").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("ci asks to call run_command")
    expect(page.locator(".exact .code")).to_have_text(f'["echo", "release", "{status}"]')
    page.get_by_label("Comment").fill(f"Because {status}")
    press(page, button)
    page.get_by_role("link", name=f"Because {status}").click()
    expect(page.locator("#detail")).to_contain_text(f"Because {status}")
    assert eventually(lambda: scene.gateway.records("task.finished", task_id=task, status=status))


def test_a_policy_is_checked_replayed_and_then_saved(page, scene):
    draft, file = POLICY.replace('"GET"', '"HEAD"'), scene.gateway.data / "policy.cedar"
    with scene.gateway.policy(POLICY):
        page.goto("policy")
        editor, review = page.get_by_label("The policy"), page.locator("#review")
        editor.fill(POLICY.replace("context.scope", "context.scoop"))
        expect(page.locator("#check")).to_contain_text("policy.cedar:")
        expect(page.locator(".wrong")).to_have_count(1)
        editor.fill(draft)
        editor.press("Control+Enter")
        expect(review).to_contain_text("1 decision would change")
        expect(review.locator(".rows")).to_contain_text("GET good.test/tickets/BILL-482")
        assert file.read_text() == POLICY

        file.write_text(f"{POLICY}// someone else's line\n")
        press(page, "Save policy")
        is_refused(page, 409, "was changed after you began")
        press(page, "Review changes")
        expect(review.locator(".deleted").last).to_have_text("-// someone else's line")
        press(page, "Save policy")
        expect(page.get_by_text("Saved.")).to_be_visible()
        assert file.read_bytes() == draft.encode()
        assert scene.gateway.records("policy.changed")[-1]["actor"]["key"] == "owner"


def test_the_model_is_set_and_tested_by_the_server(page, scene):
    gateway, value = scene.gateway, "dummy-model-key-0123-wxyz"
    page.goto("settings/secrets")
    page.get_by_label("Name").fill("MODEL_KEY")
    page.get_by_label("Value").fill(value)
    press(page, "Set secret")
    expect(page.locator("tr", has_text="MODEL_KEY")).to_contain_text("••••wxyz")
    page.goto("settings")
    page.get_by_label("Secret that holds its key").select_option("MODEL_KEY")
    page.get_by_label("Most steps").fill("many")
    press(page, "Save")
    is_refused(page, 422, "model.max_steps")
    assert not gateway.records("settings.changed", setting="model.api_key_secret")
    page.get_by_label("Most steps").fill("")
    press(page, "Save")
    expect(page.get_by_text("Saved.")).to_be_visible()
    scene.model.play((401, {"error": f"no such key: {value}"}), answer("ready"))
    for finding in ("answered 401: no such key: [the key]", "Connected"):
        press(page, "Test connection")
        expect(page.locator("#checked")).to_contain_text(finding)
    assert scene.model.headers[-1]["authorization"] == f"Bearer {value}"
    gateway.configure(model__api_key_secret=None)
    page.goto("settings/secrets")
    press(page, "Remove MODEL_KEY")
    expect(page.locator("tr", has_text="MODEL_KEY")).to_have_count(0)


def test_a_secret_keeps_its_hosts_with_a_new_value_and_its_value_with_new_hosts(page):
    def set_secret(**fields):
        for label, text in {"Name": "KEPT", **fields}.items():
            page.locator("form.card").get_by_label(label).fill(text)
        press(page, "Set secret")

    page.goto("settings/secrets")
    row = page.locator("tr", has_text="KEPT")
    set_secret(Value="dummy-first-value-1111", Hosts="a.test, b.test", Header="X-Key")
    expect(row).to_contain_text("1111")
    set_secret(Value="dummy-second-value-2222")
    expect(row).to_contain_text(re.compile("2222.*a.test, b.test.*X-Key"))
    for hosts, shown in (("c.test", "2222.*c.test.*X-Key"), ("", "2222.*None.*X-Key")):
        page.get_by_label("Edit KEPT").click()
        row.get_by_label("Allowed hosts").fill(hosts)
        press(page, "Save")
        expect(row).to_contain_text(re.compile(shown))
    press(page, "Remove KEPT")
    expect(row).to_have_count(0)


def test_a_default_and_its_limit_are_checked_together(page, scene):
    page.goto("settings/all")
    page.get_by_label("sandbox.pool_min").fill("40")
    press(page, "Save")
    is_refused(page, 422, "more than sandbox.pool_max")
    page.get_by_label("sandbox.pool_max").fill("50")
    press(page, "Save")
    expect(page.get_by_text("Saved.")).to_be_visible()
    scene.gateway.configure(sandbox__pool_min=None, sandbox__pool_max=None)


def test_the_playground_refuses_a_secrets_value(page):
    page.goto("playground")
    page.get_by_label("The command, code or instruction").fill(f"echo {SECRET}")
    press(page, "Run")
    is_refused(page, 422, "the value of a stored secret")


def test_the_owner_can_deny_but_not_approve_a_call_from_the_playground(page, scene):
    with scene.gateway.policy("@approval permit (principal, action, resource);"):
        page.goto("playground")
        page.get_by_label("The command, code or instruction").fill("echo mine")
        press(page, "Run")
        page.wait_for_url("**/playground?task=*")
        task = page.url.partition("task=")[2]
        (asked,) = eventually(lambda: scene.gateway.records("approval.requested", task_id=task))
        page.goto(f"approvals/{asked['approval_id']}")
        expect(page.get_by_text("someone else must approve it")).to_be_visible()
        expect(page.get_by_role("button", name="Approve once")).to_have_count(0)
        press(page, "Deny")
        eventually(lambda: scene.gateway.records("task.finished", task_id=task, error="denied"))


def test_the_network_is_set_and_the_rest_is_left_alone(page, scene):
    before = scene.gateway.owner.request("GET", "/v1/config")
    page.goto("settings/network")
    page.get_by_label("Upstream proxy").fill(proxy := "http://proxy.test:3128")
    page.get_by_label("Header template").fill("X-Agent: {key}\n\nX-Task: {task_id}")
    press(page, "Save")
    expect(page.get_by_text("Saved.")).to_be_visible()
    changed = {"upstream_proxy": proxy, "headers": {"X-Agent": "{key}", "X-Task": "{task_id}"}}
    after = scene.gateway.owner.request("GET", "/v1/config")
    assert after == before | {"egress": before["egress"] | changed}
    page.goto("settings/all")
    for name in changed:
        page.get_by_label(f"egress.{name}", exact=True).fill("")
    press(page, "Save")
    expect(page.get_by_text("Saved.")).to_be_visible()
    assert scene.gateway.owner.request("GET", "/v1/config") == before


def test_a_key_is_made_shown_once_rotated_and_revoked(page, scene):
    def works(token):
        with scene.gateway.http_as(token) as client:
            return client.get("/v1/tasks").status_code == 200

    page.goto("settings/keys")
    page.get_by_label("Name").fill("nightly")
    page.get_by_label("submitter").check()
    page.get_by_label("Expires after", exact=True).fill("3 months")
    press(page, "Create key")
    is_refused(page, 422, "as in 90d")
    page.get_by_label("Expires after", exact=True).fill("90d")
    press(page, "Create key")
    first = page.locator("#new-key .code").first.text_content()
    page.reload()
    assert first not in page.content()
    assert works(first)
    page.get_by_label("Rotate nightly").click()
    page.locator("[open]").get_by_label("The old token works for").fill("")
    press(page, "Make a new token")
    second = page.locator("#new-key .code").first.text_content()
    assert (works(first), works(second)) == (False, True)
    press(page, "Revoke nightly")
    expect(page.locator("tr", has_text="nightly")).to_contain_text("Revoked")
    assert not works(second)


def test_the_playground_streams_a_command_and_a_model(page, scene):
    page.goto("playground")
    text, run = page.get_by_label("The command, code or instruction"), page.locator("#run")
    text.fill("echo early; sleep 80")
    text.press("Control+Enter")
    expect(run.locator(".terminal")).to_have_text("early\n")
    assert scene.gateway.records("task.started")[-1]["actor"]["key"] == "local"
    expect(text).to_have_value("echo early; sleep 80")
    press(page, "Cancel task")
    expect(page.locator(".strip .badge")).to_have_text("Cancelled")

    page.goto("playground")
    scene.model.play([delta(content="The first words"), 80.0])
    page.get_by_text("Agent").click()
    text.fill("Speak")
    press(page, "Run")
    expect(run.locator(".speech").last).to_have_text("The first words")
    task = page.url.partition("=")[2]
    page.goto(".")
    expect(page.locator(".gauges div", has_text="Model requests").locator("dd")).to_have_text("1")
    scene.gateway.owner.request("POST", f"/v1/tasks/{task}/cancel")


def test_the_example_panel_shows_its_calls_and_goes_with_its_plugin(page):
    page.get_by_role("link", name="Word counts").click()
    expect(page.frame_locator("iframe").locator("td")).to_have_text(["README.md", "1", "0", "ci"])
    page.goto("settings/plugins")
    for count in (0, 1):
        page.get_by_role("switch", name="word-count").click()
        expect(page.get_by_role("link", name="Word counts")).to_have_count(count)


def test_a_panel_cannot_reach_the_consoles_sign_in(page, scene):
    plugin = scene.gateway.data / "plugins/nosy"
    (plugin / "panel").mkdir(parents=True)
    (plugin / "panel/index.html").write_text("<!doctype html><p>Hello")
    manifest = {"name": "nosy", "version": "1", "tools": [], "panel": {"title": "Nosy"}}
    (plugin / "plugin.json").write_text(json.dumps(manifest))
    attempts = """async () => {
        const attempts = [() => parent.document.title, () => document.cookie, () => localStorage,
                          () => fetch("/console/audit")];
        const outcomes = await Promise.allSettled(attempts.map(async (attempt) => attempt()));
        return [origin, ...outcomes.map((outcome) => outcome.status)];
    }"""
    try:
        page.goto("panels/nosy")
        expect(page.frame_locator("iframe").locator("p")).to_have_text("Hello")
        assert page.frames[1].evaluate(attempts) == ["null", *["rejected"] * 4]
        page.goto(page.frames[1].url)  # outside its frame, too
        assert page.evaluate("origin") == "null"
    finally:
        shutil.rmtree(plugin)
    page.complaints.clear()
