"""`/v1/keys`, `/v1/secrets`, `/v1/config` and `/v1/policy`."""

from fastapi import APIRouter, Request, Response

from ..admin.configuration import NewValue
from ..admin.keys import NewKey, Rotation, Token
from ..admin.secrets import NewMasterKey, NewSecret
from ..policy.authoring import Permit
from .openapi import takes
from .replies import json_reply
from .requests import caller_of, gateway_of, read_body

router = APIRouter(prefix="/v1", tags=["administration"])


@router.get("/keys")
async def list_keys(request: Request) -> Response:
    return json_reply({"keys": gateway_of(request).keys.listing(caller_of(request))})


@router.post("/keys", openapi_extra=takes(NewKey), status_code=201)
async def create_key(request: Request) -> Response:
    """The answer holds the key's token and secret key. They are not shown again."""
    new = await read_body(request, NewKey)
    return json_reply(await gateway_of(request).keys.create(caller_of(request), new), 201)


@router.post("/keys/identify", openapi_extra=takes(Token))
async def identify_token(request: Request) -> Response:
    """Name the key and the credential behind a token, even one that is no longer good."""
    token = await read_body(request, Token)
    return json_reply(gateway_of(request).keys.identify(caller_of(request), token))


@router.post("/keys/{name}/rotate", openapi_extra=takes(Rotation))
async def rotate_key(request: Request, name: str) -> Response:
    """The old credential ends after the grace, and its tasks end with it."""
    rotation = await read_body(request, Rotation)
    return json_reply(await gateway_of(request).keys.rotate(caller_of(request), name, rotation))


@router.delete("/keys/{name}", status_code=204)
async def revoke_key(request: Request, name: str) -> None:
    """Revoke the key, and end its tasks."""
    await gateway_of(request).keys.revoke(caller_of(request), name)


@router.get("/secrets")
async def list_secrets(request: Request) -> Response:
    return json_reply({"secrets": gateway_of(request).secrets.listing(caller_of(request))})


@router.put("/secrets/{name}", openapi_extra=takes(NewSecret), status_code=204)
async def set_secret(request: Request, name: str) -> None:
    """Store a secret, or change its value, hosts or header. What is left out stays as it is."""
    new = await read_body(request, NewSecret)
    await gateway_of(request).secrets.set(caller_of(request), name, new)


@router.delete("/secrets/{name}", status_code=204)
async def remove_secret(request: Request, name: str) -> None:
    await gateway_of(request).secrets.remove(caller_of(request), name)


@router.post("/secrets/rotate-master-key", openapi_extra=takes(NewMasterKey))
async def rotate_master_key(request: Request) -> Response:
    new = await read_body(request, NewMasterKey)
    return json_reply(await gateway_of(request).secrets.rotate_master_key(caller_of(request), new))


@router.get("/config")
async def get_settings(request: Request) -> Response:
    return json_reply(gateway_of(request).configuration.settings(caller_of(request)))


@router.put("/config/{name}", openapi_extra=takes(NewValue))
async def set_setting(request: Request, name: str) -> Response:
    new = await read_body(request, NewValue)
    return json_reply(await gateway_of(request).configuration.set(caller_of(request), name, new))


@router.post("/policy/allow", openapi_extra=takes(Permit))
async def add_permit(request: Request) -> Response:
    """Add one rule to the end of the policy."""
    permit = await read_body(request, Permit)
    return json_reply(await gateway_of(request).policy.allow(caller_of(request), permit))
