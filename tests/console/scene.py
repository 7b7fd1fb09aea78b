"""A gateway that has done a morning's work, for the console to show."""

import json
import shutil
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace

from tests.harness import web
from tests.harness.gateway import Gateway, calls, eventually, shell
from tests.harness.model_server import ModelServer, delta, piece

EXAMPLES = Path(__file__).parents[2] / "examples"
SECRET = "dummy-planted-value-7c1e"
POLICY = """\
// Submitters get the built-in tools, in a container for each call.
@id("built-in-tools")
permit (principal in Role::"submitter", action in Action::"builtin", resource)
when { context.scope == "call" };

@id("workflows-are-off-limits") @reason("CI configuration is changed by people")
forbid (principal, action == Action::"file_write", resource)
when { context.args.path like ".ci/*" };

@id("releases") @approval("publishes a release")
permit (principal, action == Action::"run_command", resource)
when { context.command_line like "*release*" };

@id("read-tickets")
permit (principal, action == Action::"connect", resource == Host::"good.test")
when { context.method == "GET" };

@id("ticket-token")
permit (principal, action == Action::"use_secret", resource == Secret::"TICKET_TOKEN");

@id("word-count")
permit (principal, action == Action::"count_words", resource);
"""
FILES = {
    "billing/__init__.py": "",
    "billing/invoice.py": '''\
from decimal import Decimal


def total(lines, tax_rate):
    """The sum of the lines, with tax, to the cent."""
    net = sum(Decimal(price) * count for price, count in lines)
    return round(float(net) * (1 + float(tax_rate)), 2)
''',
    "tests/test_invoice.py": """\
import unittest
from billing.invoice import total


class Totals(unittest.TestCase):
    def test_half_a_cent_rounds_up(self):
        self.assertEqual(str(total([("2.675", 1)], "0")), "2.68")
""",
    "README.md": "# billing\n\nInvoices, to the cent.\n",
}
TEST = "python3 -B -m unittest -q tests/test_invoice.py"
FIX = f"""\
sed -i -e '1s/Decimal/ROUND_HALF_UP, Decimal/' -e '$d' billing/invoice.py
cat >> billing/invoice.py <<'END'
    gross = net * (1 + Decimal(tax_rate))
    return gross.quantize(Decimal("0.01"), ROUND_HALF_UP)
END
{TEST}"""
ANSWER = (
    "Fixed. The total went through a float, so 2.675 rounded down. It now stays a Decimal, and "
    "the test passes. The policy kept me from editing .ci/run."
)


def turn(thought, tokens, name=None, text="", **arguments):
    reply = [delta(reasoning_content=thought), 0.1, delta(content=text)]
    reply += [piece(name, json.dumps(arguments), index=0, id="id")] if name else []
    usage = {"prompt_tokens": tokens, "completion_tokens": 60}
    return [*reply, delta("tool_calls" if name else "stop"), {"choices": [], "usage": usage}]


@contextmanager
def staged(root):
    env, tls = web.prepare(root)
    with ExitStack() as stack:
        gateway, site, model = map(
            stack.enter_context, (Gateway(root, env), web.Web(tls), ModelServer())
        )
        for example in ("panel", "ticket"):
            plugins = EXAMPLES / example / "plugins"
            shutil.copytree(plugins, gateway.data / "plugins", dirs_exist_ok=True)
        (gateway.data / "policy.cedar").write_text(POLICY)
        secret = {"value": SECRET, "hosts": [site.host]}
        gateway.owner.request("PUT", "/v1/secrets/TICKET_TOKEN", secret)
        gateway.configure(model__provider="openai", model__base_url=model.url)
        gateway.configure(model__name="test-model", timeouts__tool_ms=90_000)
        scene = SimpleNamespace(gateway=gateway, site=site, model=model)
        scene.task = _fix_a_bug(gateway, site, model)
        gateway.run(calls(("count_words", {"path": "README.md"}), session_id="bill-482"))
        gateway.run(shell("pytest -q", labels={"commit": "4f2a91c"}))
        yield scene


def _fix_a_bug(gateway, site, model):
    site.answer = lambda handler: handler.reply(b'{"title": "Totals are a cent short"}\n')
    auth = '-H "Authorization: Bearer $TICKET_TOKEN"'
    fetch = f"curl -s {auth} {site.url}/tickets/BILL-482\ncurl -s https://other.test/faq"
    model.play(
        turn("I should read the ticket first.", 810, "shell_command", command=fetch),
        turn("A cent short. Let me reproduce it.", 1040, "shell_command", command=TEST),
        turn("Probably a float.", 1390, "file_read", path="billing/invoice.py"),
        turn("", 1620, "file_write", "CI should run this test.", path=".ci/run", content=TEST),
        turn("CI is off limits. I will just fix the rounding.", 1750, "shell_command", command=FIX),
        turn("", 1980, text=ANSWER),
    )
    task = {
        "input": "Fix ticket BILL-482, and make the tests pass",
        "tools": ["shell_command", "file_read", "file_write"],
        "session_id": "bill-482",
        "files": FILES,
        "secrets": ["TICKET_TOKEN"],
        "labels": {"repo": "billing"},
        "sandbox": {"http_allowlist": [site.host]},
    }
    return gateway.run(task)["task_id"]


def start(gateway, task, client=None):
    return (client or gateway.http).post("/v1/tasks", json=task).json()["task_id"]


def ask_for_approval(gateway, *words, client=None):
    """Returns the task's id and the approval's."""
    task = start(gateway, calls(("run_command", {"argv": ["echo", "release", *words]})), client)
    asked = eventually(lambda: gateway.records("approval.requested", task_id=task))
    return task, asked[0]["approval_id"]
