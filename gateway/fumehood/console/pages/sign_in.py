import re

from starlette.responses import Response

from ..links import PREFIX
from ..rendering import url
from ..visit import Knock, Visit

_OUR_PAGE = re.compile(rf"{PREFIX}([/?][!-~]*)?")


async def form(knock: Knock) -> Response:
    return knock.page("sign_in", next=knock.request.query_params.get("next", ""))


async def submit(knock: Knock) -> Response:
    sign_ins, address = knock.console.sign_ins, knock.request.scope["address"]
    if code := knock.form.get("code"):
        cookie = await sign_ins.by_link(code, address)
    else:
        cookie = await sign_ins.by_token(knock.form.get("token", ""), address)
    sign_ins.end(knock.cookie)
    wanted = knock.form.get("next", "")
    response = knock.go_to(wanted if _OUR_PAGE.fullmatch(wanted) else url())
    # Lax, so that a shared link opens. No GET changes anything.
    is_secure = knock.request.headers["origin"].startswith("https:")
    name = knock.console.cookie_name
    response.set_cookie(name, cookie, path=PREFIX, secure=is_secure, httponly=True, samesite="lax")
    return response


async def leave(visit: Visit) -> Response:
    visit.console.sign_ins.end(visit.cookie)
    response = visit.go_to(url("sign-in"))
    response.delete_cookie(visit.console.cookie_name, PREFIX)
    return response
