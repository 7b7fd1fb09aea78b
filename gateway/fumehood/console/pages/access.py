"""Secrets and keys. A secret's value goes in, and never comes out."""

from starlette.responses import Response

from fumehood_secrets import Secret

from ...admin.keys import NewKey, Rotation
from ...admin.secrets import NewSecret
from ...clock import span_seconds
from ...errors import GatewayError
from ...identity import BUILT_IN_KEYS
from ...parsing import validate
from ..rendering import url
from ..visit import Visit, given

_SECRETS, _KEYS = url("settings", "secrets"), url("settings", "keys")


async def secrets(visit: Visit) -> Response:
    return visit.page("settings_secrets", secrets=visit.gateway.secrets.listing(visit.caller))


async def set_secret(visit: Visit) -> Response:
    """An empty field leaves that part of an existing secret as it is."""
    fields = given(visit.form)
    name = fields.pop("name", "")
    new = validate(NewSecret, {"value": ""} | fields | {"hosts": _hosts(visit) or None})
    await visit.gateway.secrets.set(visit.caller, name, new)
    return visit.done(_SECRETS, f"{name} is set.")


async def edit_secret(visit: Visit) -> Response:
    """The form shows the hosts and the header as they are, so an empty field clears them."""
    name, header = visit.form.get("name", ""), visit.form.get("header", "").strip()
    new = validate(NewSecret, {"hosts": _hosts(visit), "header": header or Secret.header})
    await visit.gateway.secrets.set(visit.caller, name, new)
    return visit.done(_SECRETS, f"{name} is changed, and keeps its value.")


async def remove_secret(visit: Visit) -> Response:
    await visit.gateway.secrets.remove(visit.caller, name := visit.form.get("name", ""))
    return visit.done(_SECRETS, f"{name} is removed.")


async def keys(visit: Visit) -> Response:
    listed = sorted(visit.gateway.keys.listing(visit.caller), key=lambda k: k["state"] != "active")
    return visit.page("settings_keys", keys=listed, built_in=BUILT_IN_KEYS)


async def create_key(visit: Visit) -> Response:
    if not (roles := visit.form.getlist("role")):
        raise GatewayError("invalid_request", "choose at least one role")
    fields = {"name": visit.form.get("name", "").strip(), "roles": roles}
    new = validate(NewKey, fields | {"expires_in_seconds": _span(visit, "expires")})
    key = await visit.gateway.keys.create(visit.caller, new)
    return visit.done(_KEYS, f"The key {new.name} is made.", credential=key)


async def rotate_key(visit: Visit) -> Response:
    name, grace = visit.form.get("name", ""), _span(visit, "grace") or 0
    if name == visit.caller.key and grace < 60:
        message = "that would sign you out before you saw the new token; give a grace of 1m or more"
        raise GatewayError("invalid_request", message)
    fields = {"grace_seconds": grace, "expires_in_seconds": _span(visit, "expires")}
    key = await visit.gateway.keys.rotate(visit.caller, name, validate(Rotation, fields))
    return visit.done(_KEYS, f"The key {name} has a new token.", credential=key)


async def revoke_key(visit: Visit) -> Response:
    await visit.gateway.keys.revoke(visit.caller, name := visit.form.get("name", ""))
    return visit.done(_KEYS, f"The key {name} is revoked.")


def _hosts(visit: Visit) -> list[str]:
    return visit.form.get("hosts", "").replace(",", " ").split()


def _span(visit: Visit, name: str) -> float | None:
    text = visit.form.get(name, "").strip()[:100]
    if text and (seconds := span_seconds(text)) is None:
        raise GatewayError(
            "invalid_request",
            f"{name}: write a span such as 30 minutes, 1h, 30d or 12 weeks. M could mean minutes "
            "or months, so give months and years in days, as in 90d",
        )
    return seconds if text else None
