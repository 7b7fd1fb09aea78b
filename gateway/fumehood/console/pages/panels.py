"""A plugin's page. It runs in an origin of its own, where the console's cookie is not sent."""

from typing import Any

from starlette.responses import Response

from ...audit.auditor import Search
from ...errors import GatewayError
from ...tools.panels import PAGE
from ..rendering import url
from ..visit import Knock, Visit
from .assets import media_type

_CALLS = 100
_TOOLS = 10
# `sandbox` holds also where the file is opened outside its frame.
_CONFINED = (
    "sandbox allow-scripts; default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' data:; form-action 'none'; base-uri 'none'; frame-ancestors 'self'"
)


async def show(visit: Visit) -> Response:
    name = visit.path["plugin"]
    if not (panel := visit.console.panels_for(visit.caller).get(name)):
        raise GatewayError("not_found", "no plugin has a panel of that name for your roles")
    source = url("panel-files", visit.sign_in.panel_token, name, PAGE)
    message = {"version": 1, "plugin": name, "calls": await _calls(visit, name)}
    return visit.page("panel", name=name, panel=panel, source=source, message=message)


async def send_file(knock: Knock) -> Response:
    token, plugin, name = (knock.request.path_params[n] for n in ("token", "plugin", "name"))
    sign_in = knock.console.sign_ins.find_by_panel_token(token)
    panel = knock.console.panels_for(sign_in.caller).get(plugin) if sign_in else None
    if not panel or name not in panel.files:
        raise GatewayError("not_found", "the panel has no such file")
    headers = {"Content-Security-Policy": _CONFINED, "Cross-Origin-Opener-Policy": "unsafe-none"}
    return Response(panel.files[name], headers=headers, media_type=media_type(name))


async def _calls(visit: Visit, plugin: str) -> list[dict[str, Any]] | None:
    """Of the plugin's own tools, and only to someone who may read the log."""
    if not visit.may("auditor"):
        return None
    tools = visit.gateway.services.rules.current().plugins[plugin].tools
    records: list[dict[str, Any]] = []
    for tool in tools[:_TOOLS]:
        search = Search(event="call.decided", tool=tool.name, limit=_CALLS)
        records += (await visit.gateway.auditor.search(visit.caller, search))["records"]
    records.sort(key=lambda record: record["seq"], reverse=True)
    names = ("time", "tool", "arguments", "decision")
    return [{"key": r["actor"]["key"]} | {n: r[n] for n in names} for r in records[:_CALLS]]
