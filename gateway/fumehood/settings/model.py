"""Every setting, with its default. None of them can loosen the sandbox's profile."""

import re
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    IPvAnyNetwork,
    NonNegativeInt,
    PositiveInt,
    field_validator,
)

MemoryMb = Annotated[int, Field(ge=64)]
Cpus = Annotated[float, Field(ge=0.1)]


def _check_url(text: str) -> str:
    try:
        url = urlsplit(text)
        port = url.port
    except ValueError:  # its message quotes the URL, which may be a credential
        port = 0
    if port == 0:
        raise ValueError("give a valid host, and no port or one from 1 to 65535")
    if url.scheme not in ("http", "https") or not url.hostname:
        raise ValueError("give a URL that begins with http:// or https://")
    if "@" in url.netloc or url.query:
        raise ValueError("a URL here holds no credentials and no query; keys go in secrets.enc")
    return text


Url = Annotated[str, AfterValidator(_check_url)]
HttpsUrl = Annotated[str, Field(pattern=r"^https://"), AfterValidator(_check_url)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class ModelSettings(_Section):
    provider: str | None = None
    base_url: Url | None = None
    name: str | None = None
    api_key_secret: str | None = None
    api_key_env: str | None = None
    system_prompt: str = (
        "You carry out the user's task with the tools you are given. They run in a sandbox, where "
        "files in /workspace and HOME last from call to call and nothing else does. When you are "
        "done, answer briefly."
    )
    max_steps: PositiveInt = 20
    max_tokens: PositiveInt | None = None
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    context_tokens: Annotated[int, Field(ge=512)] = 100_000


class TaskSettings(_Section):
    default_tools: list[str] = []


class Limits(_Section):
    memory_mb: MemoryMb = 4096
    cpus: Cpus = 4
    timeout_ms: PositiveInt = 6 * 3600 * 1000
    request_mb: PositiveInt = 32
    upload_mb: PositiveInt = 2048
    egress_mb: PositiveInt = 10_240
    output_kb: Annotated[int, Field(ge=16, le=16384)] = 1024
    concurrency: PositiveInt = 32
    concurrency_per_key: PositiveInt = 24
    queue_per_key: NonNegativeInt = 1024
    storage_mb_per_key: PositiveInt = 20_000
    retention_days: Annotated[float, Field(gt=0)] = 30


class ServerSettings(_Section):
    public_url: Url | None = None
    trusted_proxies: list[IPvAnyNetwork] = []


class Timeouts(_Section):
    connect_ms: PositiveInt = 5000
    idle_ms: PositiveInt = 30_000
    total_ms: PositiveInt = 180_000
    tool_ms: PositiveInt = 15_000


class SandboxSettings(_Section):
    engine: Literal["docker", "kubernetes"] = "docker"
    runtime: str | None = None
    namespace: Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9-]{0,62}$")] = "fumehood-sandboxes"
    helper_image: str = "fumehood/default"
    images: dict[str, str] = {"default": "fumehood/default"}
    memory_mb: MemoryMb = 1024
    cpus: Cpus = 1
    pool_min: NonNegativeInt = 2
    pool_max: NonNegativeInt = 32

    @field_validator("images")
    @classmethod
    def _keep_a_default(cls, images: dict[str, str]) -> dict[str, str]:
        return dict(cls.model_fields["images"].default) | images


class AuditSettings(_Section):
    syslog_url: Annotated[str, Field(pattern=r"^(tcp|tls)://[\w.:\[\]-]+$")] | None = None
    collector_url: HttpsUrl | None = None
    collector_secret: str | None = None
    ca_file: str | None = None
    forward_format: Literal["jsonl", "ocsf"] = "jsonl"


def _check_template(text: str) -> str:
    if not re.fullmatch(r"([ -z|~]|\{(key|task_id|session_id|call_id|tool)\})*", text):
        raise ValueError("give ASCII, with any of {key} {task_id} {session_id} {call_id} {tool}")
    return text.strip()


class EgressSettings(_Section):
    private_networks: list[IPvAnyNetwork] = []
    upstream_proxy: (
        Annotated[str, Field(pattern=r"^http://"), AfterValidator(_check_url)] | None
    ) = None
    upstream_proxy_secret: str | None = None
    headers: dict[
        Annotated[str, Field(pattern=r"^[A-Za-z0-9-]+$")],
        Annotated[str, AfterValidator(_check_template)],
    ] = {}
    ca_file: str | None = None


class ApprovalSettings(_Section):
    expiry_ms: PositiveInt = 15 * 60 * 1000
    webhook_url: HttpsUrl | None = None
    webhook_secret: str | None = None


class PluginSettings(_Section):
    disabled: list[str] = []


class Settings(_Section):
    version: Literal[1] = 1
    model: ModelSettings = ModelSettings()
    tasks: TaskSettings = TaskSettings()
    limits: Limits = Limits()
    server: ServerSettings = ServerSettings()
    timeouts: Timeouts = Timeouts()
    sandbox: SandboxSettings = SandboxSettings()
    plugins: PluginSettings = PluginSettings()
    audit: AuditSettings = AuditSettings()
    egress: EgressSettings = EgressSettings()
    approvals: ApprovalSettings = ApprovalSettings()


SECRET_NAMES = (
    "model.api_key_secret",
    "audit.collector_secret",
    "egress.upstream_proxy_secret",
    "approvals.webhook_secret",
)
"""The settings that take the name of a secret."""

READ_AT_START = (
    "server.",
    *(f"sandbox.{name}" for name in ("engine", "runtime", "namespace", "helper_image", "pool_")),
)
