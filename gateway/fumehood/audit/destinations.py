"""Where records are forwarded to. Sending blocks, and returns only if the other end has them."""

import json
import ssl
from collections.abc import Callable
from urllib.parse import urlsplit

from fumehood_audit import Checkpoint, Entry
from fumehood_audit.exports import ocsf, syslog
from fumehood_secrets import Vault

from ..clock import timestamp
from ..outbound import post
from ..settings.model import AuditSettings
from ..settings.recorded import missing_secret

Send = Callable[[AuditSettings, list[Entry], Checkpoint | None], None]


def to_syslog(settings: AuditSettings, entries: list[Entry], checkpoint: Checkpoint | None) -> None:
    url = urlsplit(str(settings.syslog_url))
    frames = [syslog.frame(e.parse()["time"], "record", _render(settings, e)) for e in entries]
    if checkpoint:
        frames.append(syslog.frame(timestamp(), "checkpoint", _note(checkpoint)))
    tls = ssl.create_default_context(cafile=settings.ca_file) if url.scheme == "tls" else None
    syslog.send(str(url.hostname), url.port or (6514 if tls else 514), tls, frames)


def to_collector(
    vault: Vault, settings: AuditSettings, entries: list[Entry], checkpoint: Checkpoint | None
) -> None:
    lines = [_render(settings, entry) for entry in entries]
    body = b"\n".join([*lines, *([_note(checkpoint)] if checkpoint else []), b""])
    url, secret = str(settings.collector_url), settings.collector_secret
    if secret and secret not in vault.secrets:
        raise OSError(missing_secret("audit.collector_secret"))
    post(url, "application/x-ndjson", body, vault, secret, settings.ca_file)


def _render(settings: AuditSettings, entry: Entry) -> bytes:
    return ocsf.line(entry)[:-1] if settings.forward_format == "ocsf" else entry.line


def _note(checkpoint: Checkpoint) -> bytes:
    return json.dumps({"checkpoint": checkpoint.note}).encode()
