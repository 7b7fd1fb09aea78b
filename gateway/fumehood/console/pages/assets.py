from starlette.responses import Response

from ...errors import GatewayError
from ..rendering import ASSETS, ASSETS_VERSION
from ..visit import Knock

_TYPES = {
    "css": "text/css",
    "html": "text/html",
    "js": "text/javascript",
    "svg": "image/svg+xml",
    "png": "image/png",
    "jpg": "image/jpeg",
    "webp": "image/webp",
}


async def send(knock: Knock) -> Response:
    version, name = (knock.request.path_params[part] for part in ("version", "name"))
    if version != ASSETS_VERSION or name not in ASSETS:
        raise GatewayError("not_found", "there is no such file; reload the page")
    kept = {"Cache-Control": "max-age=31536000, immutable"}
    return Response(ASSETS[name], headers=kept, media_type=media_type(name))


def media_type(name: str) -> str:
    return _TYPES.get(name.rpartition(".")[2].lower(), "application/octet-stream")
