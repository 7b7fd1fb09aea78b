"""The Python SDK against the real gateway, by HTTP and by WebSocket."""

import asyncio
import socket
import ssl
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
import trustme

from fumehood_sdk import (
    AgentClient,
    AsyncAgentClient,
    ConnectionLostError,
    ConnectTimeoutError,
    FumehoodError,
    IdleTimeoutError,
    IncompatibleError,
    ToolTimeoutError,
    TotalTimeoutError,
)
from tests.harness.gateway import eventually, free_port, shell
from tests.harness.relay import Relay

SLEEP = shell("echo up; sleep 600", timeouts={"tool_ms": 170_000})


@pytest.fixture(params=["http", "ws"])
def scheme(request):
    return request.param


@pytest.fixture
def pair(gateway):
    key = gateway.new_credential(uuid.uuid4().hex, "submitter")
    return {name: key[name] for name in ("access_key", "secret_key")}


@pytest.fixture
def relay(gateway):
    with Relay(gateway.http.base_url.port) as between:
        yield between


@pytest.fixture
def client(relay, scheme, pair):
    with AgentClient(f"{scheme}://127.0.0.1:{relay.port}", **pair) as opened:
        yield opened


def test_files_go_in_and_artifacts_come_out(client, tmp_path):
    (tmp_path / "季度 报告.txt").write_text("猫")
    result = client.run("cat *.txt > out; exit 3", upload=tmp_path, artifacts=["out"])
    assert (result.status, result.exit_code) == ("error", 3)
    (saved,) = client.save_artifacts(result.task_id, tmp_path / "back").files
    assert saved.read_text() == "猫"


def test_a_denial_is_a_result_of_a_call_and_an_error_of_a_task(client):
    assert client.call("python", {"code": ""}, tools=[]).status == "denied"
    task = shell("true") | {"tools": []}
    for attempt in (client.submit_task, lambda **task: list(client.submit_task_stream(**task))):
        with pytest.raises(FumehoodError, match="allowlist") as error:
            attempt(**task)
        assert (error.value.code, error.value.body["status"]) == ("denied", "error")
        with pytest.raises(FumehoodError, match="did you mean session_id"):
            attempt(**task, sesion_id="a")


def test_threads_share_a_client_and_its_connections(client, relay):
    with ThreadPoolExecutor(3) as threads:
        results = threads.map(lambda n: client.run(f"echo {n}").stdout, range(9))
        assert list(results) == [f"{n}\n" for n in range(9)]
    assert relay.connections < 9


def test_large_results_arrive_and_large_tasks_are_refused_unsent(client):
    assert client.call("python", {"code": "print('猫' * 340_000)"}).stdout == "猫" * 340_000 + "\n"
    with pytest.raises(FumehoodError, match="request_mb"):
        client.call("python", {"code": " " * (70 << 20)})


def test_an_answer_that_is_lost_is_fetched_and_the_task_runs_once(gateway, client, relay, session):
    relay.cut_at(b'"receipt"')
    assert client.run("echo x >> f; cat f", session_id=session).stdout == "x\n"
    assert relay.cuts == 1
    assert len(gateway.records("task.started", session_id=session)) == 1


def test_a_cut_stream_goes_on_if_detached_and_otherwise_raises(client, relay):
    task = shell("echo a; sleep 0.5; printf '\\102'; sleep 2; echo c")
    relay.cut_at(b'"text":"B"')
    events = list(client.submit_task_stream(**task, detach=True))
    assert b"".join(e.output for e in events if e.type == "tool_output") == b"a\nBc\n"
    assert (relay.cuts, events[0].tool_name, events[-1].type) == (1, "shell_command", "answer")
    relay.cut_at(b'"text":"up')
    with pytest.raises(FumehoodError, match="caller disconnected"):
        list(client.submit_task_stream(**SLEEP))


def test_leaving_a_stream_cancels_its_task(gateway, client, session):
    for event in client.submit_task_stream(**SLEEP, session_id=session):
        if event.type == "tool_output":
            break
    eventually(lambda: gateway.records("task.finished", session_id=session, status="cancelled"))


def test_the_four_timeouts_are_distinct(client, relay, scheme, pair):
    with pytest.raises(ToolTimeoutError):
        client.run("sleep 60", timeouts={"tool_ms": 200}).check()
    with pytest.raises(TotalTimeoutError):
        client.run("sleep 60", timeouts={"total_ms": 200})
    relay.stall_at(b'"text":"up')
    url = f"{scheme}://127.0.0.1:{relay.port}"
    with AgentClient(url, **pair, idle_timeout=2) as impatient, pytest.raises(IdleTimeoutError):
        list(impatient.submit_task_stream(**SLEEP))
    with socket.create_server(("127.0.0.1", 0)) as mute:
        url = f"{scheme}s://127.0.0.1:{mute.getsockname()[1]}"
        with pytest.raises(ConnectTimeoutError):
            AgentClient(url, **pair, connect_timeout=0.2, retries=0).server_info()


def test_a_gateway_of_another_api_is_sent_no_task(gateway, client, session, monkeypatch):
    monkeypatch.setattr("fumehood_sdk.client.API_VERSION", 99)
    with pytest.raises(IncompatibleError, match=r"version 99.*serves \[1\]"):
        client.run("true", session_id=session)
    assert not gateway.records(session_id=session)


def test_a_wrong_key_or_address_says_so(gateway, scheme, pair):
    url = gateway.url.replace("http", scheme)
    with pytest.raises(FumehoodError, match="signature does not match"):
        AgentClient(url, **pair | {"secret_key": "wrong"}).run("true")
    with pytest.raises(FumehoodError, match="does not speak TLS"):
        AgentClient(url.replace("://", "s://"), **pair).run("true")
    with pytest.raises(FumehoodError, match="in the clear"):
        AgentClient(f"{scheme}://127.0.0.1.example.test", "token")
    with pytest.raises(ConnectionLostError, match="refused"):
        AgentClient(f"{scheme}://127.0.0.1:{free_port()}", **pair, retries=1).run("true")


@pytest.mark.anyio
async def test_the_async_client_runs_tasks_at_once_and_cancels(
    gateway, scheme, pair, session, tmp_path
):
    (tmp_path / "n").write_text("7")
    async with AsyncAgentClient(gateway.url.replace("http", scheme), **pair) as client:
        upload = await client.upload(tmp_path)
        results = await asyncio.gather(
            *(client.run(f"cat n; echo {n}", upload=upload) for n in "ab")
        )
        assert [result.stdout for result in results] == ["7a\n", "7b\n"]
        kinds = [event.type async for event in client.submit_task_stream(**shell("true"))]
        assert kinds == ["tool_call", "tool_result", "step", "step", "answer"]

        waiting = asyncio.create_task(client.submit_task(**SLEEP, session_id=session))
        await asyncio.to_thread(eventually, lambda: gateway.records(session_id=session))
        waiting.cancel()
        await asyncio.wait([waiting])
        started = await client.start_task(**SLEEP, session_id=session)
        await asyncio.to_thread(
            eventually, lambda: gateway.records("call.decided", task_id=started)
        )
        assert (await client.get_task(started)).status == "running"
        assert await client.cancel_task(started) == "cancelled"


def test_tls_is_served_directly_from_version_1_2(start_gateway, tmp_path, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(ca_file := str(tmp_path / "ca.pem"))
    pem = authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem
    pem.write_to_path(chain := str(tmp_path / "chain.pem"))
    own = start_gateway("--tls-cert", chain, "--tls-key", chain)
    port = own.http.base_url.port

    async def run(url):
        async with AsyncAgentClient(url, own.token, ca_file=ca_file) as client:
            return await client.run("echo 1")

    with Relay(port, is_proxy=True) as proxy:
        for name in ("no_proxy", "NO_PROXY", "HTTPS_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{proxy.port}")
        for url in (own.url, own.rpc_url):
            with AgentClient(url, own.token, ca_file=ca_file) as client:
                assert client.run("echo 1").stdout == asyncio.run(run(url)).stdout == "1\n"
            with pytest.raises(FumehoodError, match=r"certificate.*ca_file"):
                AgentClient(url, own.token).run("true")
        assert proxy.connections == 6

    old = ssl.create_default_context(cafile=ca_file)
    old.set_ciphers("ALL:@SECLEVEL=0")
    with pytest.warns(DeprecationWarning, match="TLSv1_1"):
        old.minimum_version = old.maximum_version = ssl.TLSVersion.TLSv1_1
    with (
        socket.create_connection(("127.0.0.1", port)) as plain,
        pytest.raises((ssl.SSLError, ConnectionError)),
    ):
        old.wrap_socket(plain, server_hostname="127.0.0.1")

    idle = [AgentClient(url, own.token, ca_file=ca_file) for url in (own.url, own.rpc_url)]
    monkeypatch.delenv("https_proxy")
    assert all(client.server_info() for client in idle)
    own.stop()
    assert "graceful shutdown exceeded" not in own.log.read_text()
