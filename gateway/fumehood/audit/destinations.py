"""Where records are forwarded to. Sending blocks, and returns only if the other end has them."""

import json
import ssl
from collections.abc import Callable
from urllib.parse import urlsplit

from fumehood_audit import Checkpoint, Entry
from fumehood_audit.exports import ocsf, syslog
from fumehood_secrets import Vault

from ..clock import timestamp
from ..settings.model import AuditSettings

_COLLECTOR_SECONDS = 30

Send = Callable[[AuditSettings, list[Entry], Checkpoint | None], None]


def to_syslog(settings: AuditSettings, entries: list[Entry], checkpoint: Checkpoint | None) -> None:
    url = urlsplit(str(settings.syslog_url))
    frames = [syslog.frame(e.parse()["time"], "record", _render(settings, e)) for e in entries]
    if checkpoint:
        frames.append(syslog.frame(timestamp(), "checkpoint", _note(checkpoint)))
    tls = _trust(settings) if url.scheme == "tls" else None
    syslog.send(str(url.hostname), url.port or (6514 if tls else 514), tls, frames)


def to_collector(
    vault: Vault, settings: AuditSettings, entries: list[Entry], checkpoint: Checkpoint | None
) -> None:
    import httpx2

    url, headers = str(settings.collector_url), {"Content-Type": "application/x-ndjson"}
    if name := settings.collector_secret:
        secret = vault.secrets.get(name)
        if not secret or not secret.may_go_to(urlsplit(url).hostname) or not secret.fits_a_header:
            raise OSError(
                f"the secret {name} is not set, not for this host, or not fit for a header"
            )
        headers[secret.header] = secret.value
    lines = [_render(settings, entry) for entry in entries] + (
        [_note(checkpoint)] if checkpoint else []
    )
    options = {"headers": headers, "verify": _trust(settings), "timeout": _COLLECTOR_SECONDS}
    try:
        with httpx2.stream("POST", url, content=b"\n".join([*lines, b""]), **options) as response:  # type: ignore[arg-type]
            if not response.is_success:
                raise OSError(f"the collector answered {response.status_code}")
    except httpx2.HTTPError as error:
        raise OSError(f"{type(error).__name__}: {error}") from None


def _render(settings: AuditSettings, entry: Entry) -> bytes:
    return ocsf.line(entry)[:-1] if settings.forward_format == "ocsf" else entry.line


def _note(checkpoint: Checkpoint) -> bytes:
    return json.dumps({"checkpoint": checkpoint.note}).encode()


def _trust(settings: AuditSettings) -> ssl.SSLContext:
    return ssl.create_default_context(cafile=settings.ca_file)
