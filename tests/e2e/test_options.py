"""An option or a parameter that could be read in two ways is refused."""

import json
from datetime import UTC, datetime, timedelta, timezone

import pytest

from fumehood_sdk import FumehoodError

CREATE = ["keys", "create", "bot", "--role", "submitter"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([*CREATE, "--expires", "3M"], "write days (90d)"),
        ([*CREATE, "--expires", "90"], "has no unit"),
        ([*CREATE, "--expires", "0d"], "at once"),
        ([*CREATE, "--expires", ""], "not a span"),
        (["keys", "rotate", "bot", "--grace", "5"], "has no unit"),
        (["run", "--timeout", "0", "true"], "at once"),
        (["audit", "export", "--since", ""], "give a value"),
    ],
)
def test_an_unclear_span_is_a_usage_error(home, words, message):
    result = home.cli(*words)
    assert (result.returncode, message in result.stderr.decode()) == (2, True)


@pytest.mark.parametrize(
    "words",
    [
        ["run", "--session", "a", "--session=b", "true"],
        ["run", "--env", "A=1", "--env", "A=2", "true"],
        ["ask", "Go", "--label", "a=1", "--label", "a=2"],
        ["audit", "search", "--key", "a", "--key", "b"],
        ["--data-dir", "a", "--data-dir", "b", "keys", "list"],
        ["--data-dir", "a", "keys", "list", "--data-dir", "b"],
    ],
)
def test_two_values_for_one_option_are_a_usage_error(home, words):
    result = home.cli(*words)
    assert (result.returncode, b"given several" in result.stderr) == (2, True)


def test_a_value_said_twice_and_the_commands_own_options_are_no_conflict(gateway):
    twice = ["--timeout", "90", "--env", "A=1"] * 2
    result = gateway.cli("run", *twice, "echo", "--timeout", "1", "--timeout", "2")
    assert result.stdout == b"--timeout 1 --timeout 2\n"


def test_each_setup_runs_in_order_up_to_one_that_fails(gateway):
    result = gateway.cli("run", "--setup", "echo a | tee f", "--setup", "echo b >> f", "cat", "f")
    assert (result.stdout, result.stderr) == (b"a\nb\n", b"a\n")
    result = gateway.cli("run", "--setup", "exit 3", "--setup", "echo b", "echo", "c")
    assert (result.returncode, result.stdout + result.stderr) == (3, b"")


def test_an_offset_is_east_of_greenwich_when_it_is_positive(gateway, session):
    gateway.cli("run", "--session", session, "true").check_returncode()
    earlier = (datetime.now(UTC) - timedelta(hours=1)).astimezone(timezone(timedelta(hours=2)))
    words = ["audit", "search", "--session", session, "--json"]
    assert json.loads(gateway.cli(*words, "--since", f"{earlier:%F %R} UTC+2").stdout)
    assert not json.loads(gateway.cli(*words, "--until", f"{earlier:%F %R} UTC+2").stdout)


@pytest.mark.parametrize("path", ["/v1/audit", "/v1/audit/export"])
def test_filters_that_no_record_could_meet_are_refused(gateway, path):
    with gateway.http_as(gateway.new_key(f"filters-{len(path)}", "auditor")) as http:
        for query, message in [
            ("key=a&key=b", "key takes one value"),
            ("label=a=1&label=a=2", "one value for each label"),
            ("since=1h&until=2h", "before the range's start"),
        ]:
            assert message in http.get(f"{path}?{query}").json()["error"]["message"]
        assert http.get(f"{path}?key=a&key=a&label=a=1&label=b=2").status_code == 200


@pytest.mark.parametrize(
    "path", ["/v1/tasks?status=failed&status=completed", "/v1/sessions?limit=1&limit=2"]
)
def test_a_listing_does_not_drop_a_repeated_filter(gateway, path):
    assert "takes one value" in gateway.http.get(path).json()["error"]["message"]


def test_the_api_makes_no_key_that_expires_at_once(gateway):
    key = {"name": "never", "roles": ["submitter"], "expires_in_seconds": 0}
    with pytest.raises(FumehoodError, match="expires_in_seconds"):
        gateway.owner.request("POST", "/v1/keys", key)
