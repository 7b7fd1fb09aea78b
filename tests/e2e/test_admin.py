"""Keys, secrets and settings, from the command line."""

import json

from tests.harness.gateway import eventually, python, shell

VALUE = b"dummy-secret-0123456789"


def as_json(result):
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def works(gateway, key):
    return gateway.http_as(key["token"]).get("/v1/status").status_code == 200


def test_the_first_use_makes_a_private_directory_and_two_keys(home):
    result = home.cli("keys", "list", "--json")
    roles = {key["name"]: key["roles"] for key in as_json(result)}
    assert roles == {"owner": ["admin", "approver", "auditor"], "local": ["submitter"]}
    assert home.data.stat().st_mode & 0o777 == 0o700
    (master_key,) = (home.root / "config/fumehood").iterdir()
    assert bytes(master_key) in result.stderr
    assert home.cli("keys", "list").stderr == b""


def test_a_folder_with_other_files_is_not_taken_over(home):
    (home.root / "notes.txt").touch()
    (home.root / "plugins").mkdir()
    result = home.cli("keys", "list", "--data-dir", home.root)
    assert (result.returncode, b"holds other files" in result.stderr) == (125, True)


def test_a_key_is_rotated_with_grace_expires_and_is_identified(gateway):
    first = as_json(gateway.cli("keys", "create", "bot", "--role", "submitter", "--json"))
    second = as_json(gateway.cli("keys", "rotate", "bot", "--grace", "1h", "--json"))
    assert [works(gateway, key) for key in (first, second)] == [True, True]
    third = as_json(gateway.cli("keys", "rotate", "bot", "--expires", "1s", "--json"))
    assert [works(gateway, key) for key in (first, second)] == [False, False]
    eventually(lambda: not works(gateway, third))
    found = as_json(
        gateway.cli("keys", "identify", "--json", stdin=first["token"].encode() + b"\n")
    )
    assert (found["name"], found["access_key"]) == ("bot", first["access_key"])
    assert not works(gateway, {"token": gateway.token[:-1] + "x"})


def test_revoking_a_key_ends_its_tasks_and_its_name(gateway):
    client = gateway.http_as(gateway.new_key("leaked", "submitter"))
    task = shell("sleep 600", timeouts={"tool_ms": 170_000}, detach=True)
    with client.stream("POST", "/stream", json=task) as response:
        gateway.cli("keys", "revoke", "leaked").check_returncode()
        assert b"the key was revoked" in response.read()
    assert client.post("/run", json=python("pass")).status_code == 401
    assert eventually(lambda: gateway.records("sign_in.failed", reason="the key was revoked"))
    assert b"never reused" in gateway.cli("keys", "create", "leaked", "--role", "admin").stderr


def test_a_secret_shows_nowhere(gateway):
    said = [
        gateway.cli(
            "secrets", "set", "LONG", "--host", "API.test", stdin=b"\xef\xbb\xbf" + VALUE + b"\r\n"
        ),
        gateway.cli("secrets", "set", "SHORT", stdin=b"dummy-1"),
        gateway.cli("secrets", "set", "bad name", stdin=VALUE),
        gateway.cli("secrets", "set", "TOO_LONG", stdin=VALUE * 9000),
        gateway.cli("secrets", "list"),
    ]
    assert [result.returncode for result in said] == [0, 0, 125, 125, 0]
    listed = as_json(gateway.cli("secrets", "list", "--json"))
    assert [(s["name"], s["last4"], s["hosts"]) for s in listed] == [
        ("LONG", "6789", ["api.test"]),
        ("SHORT", "", []),
    ]
    for name in ("LONG", "SHORT"):
        gateway.cli("secrets", "remove", name).check_returncode()
        assert [r["event"] for r in gateway.records(secret=name)] == [
            "secret.set",
            "secret.removed",
        ]
    seen = [result.stdout + result.stderr for result in said]
    seen += [path.read_bytes() for path in gateway.root.rglob("*") if path.is_file()]
    for private in (VALUE, b"dummy-1", gateway.token.encode()):
        assert not any(private in data for data in seen)


def test_the_master_key_is_rotated_and_a_wrong_one_overwrites_nothing(home):
    home.cli("secrets", "set", "TOKEN", stdin=VALUE)
    (old,) = (home.root / "config/fumehood").iterdir()
    home.cli("secrets", "rotate-master-key").check_returncode()
    sealed = (home.data / "secrets.enc").read_bytes()
    wrong = home.cli("secrets", "set", "B", stdin=VALUE, env={"FUMEHOOD_MASTER_KEY_FILE": str(old)})
    assert (wrong.returncode, b"wrong master key" in wrong.stderr) == (125, True)
    assert (home.data / "secrets.enc").read_bytes() == sealed

    home.cli("secrets", "rotate-master-key", "--stdin", stdin=b"cd" * 32).check_returncode()
    assert b"master key was not found" in home.cli("secrets", "list").stderr
    home.env["FUMEHOOD_MASTER_KEY"] = "cd" * 32
    assert b"--stdin" in home.cli("secrets", "rotate-master-key").stderr
    assert [secret["last4"] for secret in as_json(home.cli("secrets", "list", "--json"))] == [
        "6789"
    ]
    assert len(home.records("master_key.rotated")) == 2


def test_a_lost_secrets_file_is_not_replaced(home):
    home.cli("keys", "list")
    (home.data / "secrets.enc").unlink()
    assert b"restore it" in home.cli("keys", "list").stderr
    assert not (home.data / "secrets.enc").exists()


def test_a_setting_takes_effect_at_once_and_is_on_record(gateway):
    gateway.cli("config", "set", "limits.memory_mb", "2000").check_returncode()
    assert gateway.cli("config", "get", "limits.memory_mb").stdout == b"2000\n"
    gateway.run(python("pass", sandbox={"memory_mb": 2001}), 422)
    assert gateway.records("settings.changed", setting="limits.memory_mb", value=2000)
    gateway.cli("config", "unset", "limits.memory_mb").check_returncode()
    assert as_json(gateway.cli("config", "get", "limits", "--json"))["limits.memory_mb"] == 4096
    assert b"did you mean timeouts.tool_ms?" in gateway.cli("config", "set", "tool_ms", "1").stderr


def test_a_secrets_value_hosts_and_header_are_changed_apart(gateway):
    def after(*flags, stdin=b""):
        gateway.cli("secrets", "set", "KEPT", *flags, stdin=stdin).check_returncode()
        (secret,) = gateway.owner.request("GET", "/v1/secrets")["secrets"]
        return secret["last4"], secret["hosts"], secret["header"]

    missing = gateway.cli("secrets", "set", "KEPT", "--keep-value", "--host", "a.test")
    assert b"there is no secret KEPT" in missing.stderr
    after("--host", "a.test", "--header", "X-Key", stdin=VALUE)
    assert after(stdin=VALUE + b"-new") == ("-new", ["a.test"], "X-Key")
    assert after("--keep-value", "--host", "B.test") == ("-new", ["b.test"], "X-Key")
    assert after("--keep-value", "--header", "X-Other") == ("-new", ["b.test"], "X-Other")
    assert after("--keep-value", "--no-hosts") == ("-new", [], "X-Other")
    assert b"add --keep-value" in gateway.cli("secrets", "set", "KEPT", "--host", "c.test").stderr
    gateway.owner.request("DELETE", "/v1/secrets/KEPT")
    records = gateway.records("secret.set", secret="KEPT")
    assert [record["new_value"] for record in records] == [True, True, False, False, False]
    assert records[1]["hosts"] == ["a.test"]
