"""Every request below /console passes here: sign-in, role and form token, and then the page."""

import hmac
import time
from collections.abc import Awaitable, Callable
from functools import partial

from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import Match, Route
from starlette.types import Receive, Scope, Send

from ..api.replies import STATUS
from ..errors import GatewayError
from ..faults import translate
from ..gateway import Gateway
from .links import PREFIX
from .rendering import url
from .routes import OPEN_PAGES, PAGES, Page
from .sign_ins import SignIns
from .visit import Console, Knock, Visit

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; frame-src 'self'; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_OPEN_FORM_BYTES = 16 << 10
_FORM_BYTES = 16 << 20  # the largest policy, with each byte escaped


class Site:
    def __init__(self, gateway: Gateway, sign_ins: SignIns) -> None:
        self._console = Console(gateway, sign_ins)
        answers: list[tuple[str, Callable[[Knock], Awaitable[Response]]]] = [
            *((line, partial(self._open, show)) for line, show in OPEN_PAGES.items()),
            *((line, partial(self._guarded, page)) for line, page in PAGES.items()),
        ]
        self._routes = [
            Route(PREFIX + line.split()[1].rstrip("/"), answer, methods=line.split()[:1])
            for line, answer in answers
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        knock = Knock(self._console, Request(scope, receive))
        try:
            response = await self._route(scope)(knock)
        except ClientDisconnect:
            return
        except Exception as error:  # noqa: BLE001 - the visitor is told
            response = self._refusal(knock, translate(error))
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        await response(scope, receive, send)

    def _route(self, scope: Scope) -> Callable[[Knock], Awaitable[Response]]:
        tidy = {**scope, "path": scope["path"].removesuffix("/")}
        for route in self._routes:
            match, found = route.matches(tidy)
            if match == Match.FULL:
                scope["path_params"] = found["path_params"]
                return route.endpoint
        raise GatewayError("not_found", "there is no such page")

    async def _open(self, show: Callable[[Knock], Awaitable[Response]], knock: Knock) -> Response:
        await _read_form(knock, _OPEN_FORM_BYTES)
        return await show(knock)

    async def _guarded(self, page: Page, knock: Knock) -> Response:
        visit = self._admit(knock)
        if page.roles:
            visit.require(*page.roles)
        if visit.request.method == "POST":
            await _read_form(visit, _FORM_BYTES)
            sent, expected = visit.form.get("form_token", ""), visit.sign_in.form_token
            if not hmac.compare_digest(sent.encode(), expected.encode()):
                raise GatewayError(
                    "forbidden", "this form is from another sign-in; reload the page"
                )
            self._admit(knock)  # the key may have been revoked while the form was on its way
        if not visit.is_refresh:
            visit.sign_in.used = time.time()
        return await page.show(visit)

    def _admit(self, knock: Knock) -> Visit:
        if not (sign_in := self._console.sign_ins.find(knock.cookie)):
            raise GatewayError("unauthenticated", "you are signed out; sign in again")
        return Visit(self._console, knock.request, sign_in)

    def _refusal(self, knock: Knock, error: GatewayError) -> Response:
        request, status = knock.request, STATUS[error.code]
        if knock.is_scripted:
            return PlainTextResponse(str(error), status)
        if error.code == "unauthenticated" and request.method == "GET":
            here = f"{request.url.path}?{request.url.query}".removesuffix("?")
            return RedirectResponse(url("sign-in", next=here != PREFIX and here), 303)
        if sign_in := self._console.sign_ins.find(knock.cookie):
            knock = Visit(self._console, request, sign_in)
        return knock.page("refusal", status, error=str(error), code=status)


async def _read_form(knock: Knock, most_bytes: int) -> None:
    """The guard refuses another site's Origin, and browsers send one with every POST."""
    if knock.request.method == "POST":
        if "origin" not in knock.request.headers:
            raise GatewayError("forbidden", "a form must come with its Origin")
        await knock.read_form(most_bytes)
