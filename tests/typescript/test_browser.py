import shutil

from playwright.sync_api import sync_playwright

from tests.typescript.package import PACKAGE

SCRIPT = """async ({ access_key, secret_key }) => {
  const { AgentClient } = await import("/sdk/web.js");
  const client = new AgentClient(location.origin, { accessKey: access_key, secretKey: secret_key });
  const calls = [{ name: "shell_command", arguments: { command: "echo 猫; sleep 600" } }];
  const task = { calls, tools: ["shell_command"], timeouts: { toolMs: 170000 } };
  for await (const event of client.submitTaskStream(task)) {
    if (event.type === "tool_output") return [event.content, (await client.run("exit 3")).exitCode];
  }
}"""


def test_in_chromium_a_signed_task_streams_by_fetch(gateway, needs, session):
    names = ("chromium", "chromium-browser", "google-chrome")
    needs(program := next(filter(None, map(shutil.which, names)), None), "Chromium")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program) as browser,
    ):
        page = browser.new_page()
        page.route(
            "**/sdk/*.js",
            lambda route: route.fulfill(path=PACKAGE / "dist" / route.request.url.split("/")[-1]),
        )
        page.goto(f"{gateway.url}/healthz")  # a page must have the gateway's origin
        seen = page.evaluate(SCRIPT, gateway.new_credential(session, "submitter"))
    assert seen == ["猫\n", 3]
