"""One request, as a page sees it."""

from dataclasses import replace
from functools import cached_property
from hashlib import sha256
from typing import Any
from urllib.parse import parse_qsl

from starlette.datastructures import ImmutableMultiDict
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from ..api.queries import refuse_repeats
from ..api.requests import body_chunks
from ..audit.history import History
from ..audit.verification import Verification
from ..errors import GatewayError
from ..gateway import Gateway
from ..identity import Caller, Role
from ..parsing import M, validate
from ..tools.panels import Panel
from .machine import Machine
from .rendering import render
from .sign_ins import SignIn, SignIns

_MOST_FIELDS = 1000
_MOST_VIEWS = 10_000


class Console:
    """What the pages share."""

    def __init__(self, gateway: Gateway, sign_ins: SignIns) -> None:
        log = gateway.services.log
        self.gateway = gateway
        self.sign_ins = sign_ins
        self.history = History(gateway.services, gateway.reader)
        self.verification = Verification(log, gateway.services.database.scratch)
        self.machine = Machine(gateway.datadir.root)
        # Cookies ignore ports, so two gateways on one host need two names.
        self.cookie_name = f"fumehood_{sha256(str(log.verifier).encode()).hexdigest()[:8]}"

    def panels_for(self, caller: Caller) -> dict[str, Panel]:
        snapshot = self.gateway.services.rules.current()
        return {
            name: plugin.panel
            for name, plugin in snapshot.plugins.items()
            if plugin.is_enabled and name not in snapshot.disabled
            if plugin.panel and plugin.panel.roles & caller.roles
        }


class Knock:
    """From anyone."""

    def __init__(self, console: Console, request: Request) -> None:
        self.console = console
        self.gateway = console.gateway
        self.request = request
        self.form: ImmutableMultiDict[str, str] = ImmutableMultiDict()
        self.cookie = request.cookies.get(console.cookie_name, "")
        self.is_scripted = "x-console" in request.headers
        self.is_refresh = request.headers.get("x-console") == "refresh"

    async def read_form(self, most_bytes: int) -> None:
        body = bytearray()
        async for chunk in body_chunks(self.request):
            body += chunk
            if len(body) > most_bytes:
                raise GatewayError("too_large", f"a form has at most {most_bytes >> 10:,} kB")
        try:
            pairs = parse_qsl(body.decode(), True, errors="strict", max_num_fields=_MOST_FIELDS)
        except ValueError:
            raise GatewayError("invalid_request", "that is not a form in UTF-8") from None
        # A browser sends each line break as CRLF, whatever was typed.
        self.form = ImmutableMultiDict([(name, text.replace("\r\n", "\n")) for name, text in pairs])

    def page(self, template: str, status: int = 200, /, **values: Any) -> Response:
        theme = self.request.cookies.get("fumehood_theme")
        frame = {"theme": theme if theme in ("light", "dark") else None, "visit": None}
        return HTMLResponse(render(template, frame | self._frame() | values), status)

    def go_to(self, path: str) -> Response:
        """A script is just told where: were it to follow, it would use up the notice."""
        if self.is_scripted:
            return Response(status_code=204, headers={"Location": path})
        return RedirectResponse(path, 303)

    def _frame(self) -> dict[str, Any]:
        return {}


class Visit(Knock):
    """From someone who is signed in."""

    def __init__(self, console: Console, request: Request, sign_in: SignIn) -> None:
        super().__init__(console, request)
        self.sign_in = sign_in
        self.caller = replace(sign_in.caller, address=request.scope["address"])
        self.submitter = replace(sign_in.submitter, address=request.scope["address"])
        self.path: dict[str, Any] = request.path_params

    @cached_property
    def query(self) -> dict[str, Any]:
        """Without the fields that were left empty."""
        return given(self.request.query_params)

    def may(self, *any_of: Role) -> bool:
        return not (self.caller.roles | self.submitter.roles).isdisjoint(any_of)

    def require(self, *any_of: Role) -> None:
        if not self.may(*any_of):
            self.caller.require(*any_of)

    def read_query(self, model: type[M], **more: object) -> M:
        refuse_repeats(self.request.query_params, lists=["label"])
        return validate(model, self.query | more)

    def done(self, path: str, text: str, **more: object) -> Response:
        self.sign_in.notice = {"text": text, **more}
        return self.go_to(path)

    async def note_view(self, **what: str) -> None:
        """An auditor's look at stored content is on record, once for each sign-in."""
        viewed, subject = self.sign_in.viewed, tuple(what.values())
        if "auditor" in self.caller.roles and subject not in viewed:
            await self.gateway.services.log.record("audit.viewed", self.caller.actor, what)
            if len(viewed) >= _MOST_VIEWS:
                viewed.clear()
            viewed.add(subject)

    def _frame(self) -> dict[str, Any]:
        notice = None
        if not self.is_scripted:
            notice, self.sign_in.notice = self.sign_in.notice, None
        return {
            "visit": self,
            "notice": notice,
            "panels": self.console.panels_for(self.caller),
            "waiting": len(self.gateway.services.approvals.waiting()),
        }


def given(fields: ImmutableMultiDict[str, str]) -> dict[str, Any]:
    values: dict[str, Any] = {name: text.strip() for name, text in fields.items() if text.strip()}
    values.pop("form_token", None)
    labels = [text.strip() for text in fields.getlist("label") if text.strip()]
    return values | ({"label": labels} if labels else {})
