from playwright.sync_api import expect

ALL = "permit (principal, action, resource);\n"
NEVER = """\
forbid (principal, action == Action::"file_write", resource)
when { context.args.path like "/workspace/<b>/*" };
"""
UNKNOWN = 'forbid (principal == Key::"nobody", action, resource);\n'


def test_the_editor_shows_mistakes_and_warnings(page, scene):
    with scene.gateway.policy(ALL + NEVER + UNKNOWN):
        page.goto("policy")
        check = page.locator("#check")
        expect(check.locator(".problem")).to_contain_text('write "<b>/*"')
        expect(page.locator(".wrong")).to_have_text(NEVER.splitlines()[1])
        expect(page.get_by_text("In force")).to_be_visible()
        page.get_by_role("button", name="Review changes").click()
        expect(page.locator("#review")).to_contain_text("loads, but has 1 mistake")
        page.get_by_label("The policy").fill(ALL + UNKNOWN)
        expect(check).to_contain_text("Valid: 2 rules")
        expect(check).to_contain_text("policy.cedar:2: there is no key `nobody`")
        expect(page.locator(".wrong")).to_have_count(0)
        page.get_by_label("The policy").fill(ALL + NEVER + UNKNOWN)
