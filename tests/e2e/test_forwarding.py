"""Forwarding, to a real rsyslog and to an HTTPS collector."""

import json
import os
import shutil
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import trustme

from tests.harness.gateway import eventually, free_port, python


@pytest.fixture
def certificates(tmp_path):
    authority = trustme.CA(key_type=trustme.KeyType.RSA)
    leaf = authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    leaf.cert_chain_pems[0].write_to_path(tmp_path / "cert.pem")
    leaf.private_key_pem.write_to_path(tmp_path / "key.pem")
    return tmp_path


def forwarding(gateway):
    return gateway.status()["forwarding"][0]


def has_everything(gateway, lines):
    """Every record, byte for byte, and a checkpoint that covers the last."""
    stored = (gateway.data / "audit/0000000000000000.jsonl").read_text().splitlines()
    note = json.dumps({"checkpoint": (gateway.data / "audit/checkpoint").read_text()})
    return {*stored, note} <= set(lines)


@contextmanager
def rsyslog(folder, port, uses_tls):
    program = Path(shutil.which("rsyslogd"))
    (modules,) = program.parents[1].glob("lib/*/rsyslog")
    tls = 'StreamDriver.Name="gtls" StreamDriver.Mode="1" StreamDriver.AuthMode="anon"'
    (folder / "rsyslog.conf").write_text(f"""
        global(maxMessageSize="256k" workDirectory="{folder}"
               DefaultNetstreamDriverCAFile="{folder}/ca.pem"
               DefaultNetstreamDriverCertFile="{folder}/cert.pem"
               DefaultNetstreamDriverKeyFile="{folder}/key.pem")
        module(load="imtcp" {tls * uses_tls})
        input(type="imtcp" address="127.0.0.1" port="{port}")
        template(name="bare" type="string" string="%msg%\\n")
        if $app-name == "fumehood" then
            action(type="omfile" file="{folder}/got" template="bare")""")
    command = [program, "-n", "-iNONE", "-f", folder / "rsyslog.conf", "-M", modules]
    with subprocess.Popen(command, env=os.environ | {"LD_LIBRARY_PATH": modules.parent}) as server:
        try:
            yield
        finally:
            server.terminate()


@pytest.mark.parametrize("scheme", ["tcp", "tls"])
def test_rsyslog_gets_every_record_across_an_outage_and_a_crash(
    start_gateway, certificates, needs, scheme
):
    needs(shutil.which("rsyslogd"), "rsyslog")
    port, got = free_port(), certificates / "got"
    got.touch()
    gateway = start_gateway(
        audit__syslog_url=f"{scheme}://127.0.0.1:{port}", audit__ca_file=certificates / "ca.pem"
    )

    def is_delivered():
        return (
            has_everything(gateway, got.read_text().splitlines())
            and not forwarding(gateway)["waiting"]
        )

    with rsyslog(certificates, port, scheme == "tls"):
        gateway.run(python("for n in range(200): open(f'猫{n}', 'w')"))
        eventually(is_delivered)
    gateway.run(python("print('during the outage')"))
    eventually(lambda: forwarding(gateway)["failure"])
    gateway.kill()
    with rsyslog(certificates, port, scheme == "tls"):
        gateway.start()
        eventually(is_delivered)
    assert got.read_text().count('"seq":0,') == 1  # the cursor survived the crash


@pytest.fixture
def collector(certificates):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if (status := server.status) == 200:
                server.lines += body.decode().splitlines()
                server.tokens.add(self.headers["Authorization"])
            self.send_response(status)
            self.end_headers()

    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificates / "cert.pem", certificates / "key.pem")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.status, server.lines, server.tokens = 503, [], set()
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


def test_a_collector_gets_every_record_once_it_is_trusted_and_up(
    start_gateway, collector, certificates
):
    gateway = start_gateway(
        audit__collector_url=f"https://127.0.0.1:{collector.server_port}/dummy-path"
    )
    eventually(lambda: "CERTIFICATE_VERIFY_FAILED" in str(forwarding(gateway)["failure"]))
    assert b"CERTIFICATE_VERIFY_FAILED" in gateway.cli("doctor").stdout
    gateway.cli("secrets", "set", "SIEM", stdin=b"Bearer dummy-collector-token")
    gateway.configure(audit__collector_secret="SIEM", audit__ca_file=certificates / "ca.pem")
    eventually(lambda: "503" in str(forwarding(gateway)["failure"]))
    gateway.run(python("pass"))
    collector.status = 200
    eventually(lambda: has_everything(gateway, collector.lines))
    assert collector.tokens == {"Bearer dummy-collector-token"}

    kept = [path.read_text() for path in (gateway.log, *gateway.data.glob("forwarded/*"))]
    assert "dummy-path" not in "".join([*kept, *collector.lines, json.dumps(gateway.status())])

    (gateway.root / "kept").write_text(collector.lines[-1])
    assert gateway.cli("audit", "verify", "--checkpoint", "kept").returncode == 0
    gateway.configure(audit__forward_format="ocsf")
    eventually(lambda: any('"class_uid":3004' in line for line in collector.lines))


def test_a_collector_that_hangs_holds_up_no_call_and_no_stop(start_gateway):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        gateway = start_gateway(audit__collector_url=f"https://127.0.0.1:{silent.getsockname()[1]}")
        with silent.accept()[0]:
            gateway.run(python("pass"))
            assert forwarding(gateway)["failure"] is None  # it is still waiting
            gateway.process.terminate()
            assert gateway.process.wait(25) == 0
