import json
from typing import Any

from starlette.responses import Response

from ...admin.configuration import NewValue
from ...admin.model_check import check_model
from ...errors import GatewayError
from ...models.registry import provider_names
from ...parsing import field_names, validate
from ...settings import Settings
from ...settings.file import lookup
from ...settings.model import READ_AT_START
from ..formats import as_text
from ..rendering import url
from ..visit import Visit

_NAMES = [name for name in field_names(Settings) if "." in name]
_HEADERS = "egress.headers"


async def model(visit: Visit) -> Response:
    return _page(visit, "settings_model", providers=provider_names())


async def network(visit: Visit) -> Response:
    headers = visit.gateway.services.settings.current.egress.headers
    lines = "\n".join(f"{name}: {value}" for name, value in headers.items())
    return _page(visit, "settings_network", headers=lines)


async def everything(visit: Visit) -> Response:
    return _page(visit, "settings_all", read_at_start=READ_AT_START)


async def plugins(visit: Visit) -> Response:
    return visit.page("settings_plugins", snapshot=visit.gateway.services.rules.current())


async def save(visit: Visit) -> Response:
    """Just what was edited, so that an open page undoes no one else's change. All, or nothing."""
    form, changes = visit.form, {}
    for name in _NAMES:
        if name in form and form[name] != form.get(f"was.{name}"):
            changes[name] = form[name].strip() or None
    if form.get("headers") != form.get("was.headers"):
        changes[_HEADERS] = _read_headers(form.get("headers", ""))
    values = {name: validate(NewValue, {"value": text}) for name, text in changes.items()}
    made = await visit.gateway.configuration.set_all(visit.caller, values)
    later = ", ".join(change["setting"] for change in made if change["needs_restart"])
    text = f"Saved. Restart the gateway for {later}." if later else "Saved."
    tab = [form["tab"]] if form.get("tab") in ("network", "all") else []
    return visit.done(url("settings", *tab), text if made else "Nothing was changed.")


async def try_model(visit: Visit) -> Response:
    try:
        reply, problem = await check_model(visit.gateway.services, visit.caller), None
    except GatewayError as error:
        reply, problem = None, str(error)
    return visit.page("model_check", reply=reply, problem=problem)


async def switch_plugin(visit: Visit) -> Response:
    name, is_wanted = visit.form.get("name", ""), visit.form.get("state") == "on"
    disabled = set(visit.gateway.services.settings.current.plugins.disabled)
    disabled = disabled - {name} if is_wanted else disabled | {name}
    value = validate(NewValue, {"value": json.dumps(sorted(disabled))})
    await visit.gateway.configuration.set(visit.caller, "plugins.disabled", value)
    return visit.done(url("settings", "plugins"), f"{name} is {'on' if is_wanted else 'off'}.")


def _page(visit: Visit, template: str, **more: object) -> Response:
    """A setting that is at its default is an empty field."""
    current, defaults = visit.gateway.services.settings.current, Settings()
    fields = {}
    for name in _NAMES:
        value, default = _typed(lookup(current, name)), _typed(lookup(defaults, name))
        fields[name] = {"value": "" if value == default else value, "default": default}
    secrets = [secret["name"] for secret in visit.gateway.secrets.listing(visit.caller)]
    return visit.page(template, fields=fields, secrets=secrets, **more)


def _typed(value: Any) -> str:
    if isinstance(value, list) and not any("," in item for item in value):
        return ", ".join(value)
    return "" if value in (None, {}) else as_text(value, None)


def _read_headers(text: str) -> str | None:
    headers = {}
    for line in filter(str.strip, text.split("\n")):
        name, colon, value = line.partition(":")
        if not colon or name.strip() in headers:
            message = "write each header once, on a line of its own, as Name: value"
            raise GatewayError("invalid_request", message)
        headers[name.strip()] = value.strip()
    return json.dumps(headers) if headers else None
