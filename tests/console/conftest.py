import re
import shutil
import uuid
from contextlib import ExitStack

import httpx2
import pytest

from tests.console.scene import staged

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


class Visitor(httpx2.Client):
    """Speaks to the console as its forms do, with no browser."""

    def __init__(self, gateway):
        url = f"{gateway.url}/console"
        super().__init__(
            base_url=url, headers={"Origin": gateway.url}, timeout=120, trust_env=False
        )
        self.form_token = ""

    def sign_in(self, **form):
        assert self.post("/sign-in", data=form).status_code == 303
        self.form_token = re.search(r'name="form_token" value="([^"]+)', self.get("/").text)[1]
        return self

    def send_form(self, path, **form):
        return self.post(path, data={"form_token": self.form_token, **form})


@pytest.fixture(scope="package")
def scene(tmp_path_factory):
    with staged(tmp_path_factory.mktemp("console")) as scene:
        yield scene
    assert "unexpected error" not in scene.gateway.log.read_text()


@pytest.fixture
def new_key(scene):
    def make(*roles):
        return scene.gateway.new_credential(f"k{uuid.uuid4().hex[:8]}", *roles)

    return make


@pytest.fixture
def visitor(scene, new_key):
    """With roles, it is signed in as a new key that has them."""
    with ExitStack() as stack:

        def make(*roles, gateway=scene.gateway):
            made = stack.enter_context(Visitor(gateway))
            if roles:
                made.key = new_key(*roles)
                made.sign_in(token=made.key["token"])
            return made

        yield make


@pytest.fixture(scope="module")  # no wider: while it is open, this thread's event loop is taken
def tab(needs, scene):
    from playwright.sync_api import expect, sync_playwright

    needs(program := next(filter(None, map(shutil.which, BROWSERS)), None), "Chromium")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)
        page = browser.new_page(base_url=f"{scene.gateway.url}/console/")
        page.set_default_timeout(60_000)
        page.complaints = complaints = []
        page.on("console", lambda m: m.type in ("error", "warning") and complaints.append(m.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("dialog", lambda dialog: dialog.accept())
        yield page


@pytest.fixture
def page(tab, scene):
    """Signed in by the owner's link. A complaint of the browser's fails the test, unless the test
    takes it out of `page.complaints`."""
    tab.complaints.clear()
    tab.context.clear_cookies()
    tab.set_viewport_size({"width": 1440, "height": 800})
    tab.emulate_media(color_scheme="light")
    tab.goto(scene.gateway.owner.request("POST", "/v1/console/links")["url"], wait_until="commit")
    tab.wait_for_url("**/console")
    yield tab
    tab.goto("about:blank")
    assert not tab.complaints
