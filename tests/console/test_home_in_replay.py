from playwright.sync_api import expect

from tests.harness.gateway import shell


def test_a_change_in_home_leads_to_its_file_and_to_the_rest_of_home(page, scene):
    task = scene.gateway.run(shell("mkdir -p ~/.m2 home/sandbox; echo mirror > ~/.m2/settings.xml"))
    page.goto(f"tasks/{task['task_id']}")
    detail = page.locator("#detail")
    detail.get_by_role("link", name="/home/sandbox/.m2/settings.xml").click()
    expect(detail.locator(".crumbs a")).to_have_text(["HOME", ".m2", "settings.xml"])
    expect(detail.locator(".diff .added")).to_have_text("+mirror")
    detail.get_by_role("link", name="Show the workspace").click()
    expect(detail.locator(".files code")).to_have_text(["home"])
    detail.get_by_role("link", name="Show HOME").click()
    expect(detail.locator(".files code")).to_have_text([".m2"])
