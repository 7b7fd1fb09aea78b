"""Every page, and who may have it. The services behind the pages check the roles again."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from starlette.responses import Response

from ..identity import Role
from .pages import (
    access,
    approvals,
    assets,
    audit,
    overview,
    panels,
    playground,
    policy,
    replay,
    settings,
    sign_in,
    tasks,
)
from .visit import Knock, Visit


class Page(NamedTuple):
    show: Callable[[Visit], Awaitable[Response]]
    roles: tuple[Role, ...]
    """Any one of them will do. With none, it is for anyone who is signed in."""


_ANYONE: tuple[Role, ...] = ()
_ADMIN: tuple[Role, ...] = ("admin",)
_APPROVER: tuple[Role, ...] = ("approver",)
_AUDITOR: tuple[Role, ...] = ("auditor",)
_SUBMITTER: tuple[Role, ...] = ("submitter",)

OPEN_PAGES: dict[str, Callable[[Knock], Awaitable[Response]]] = {
    "GET /assets/{version}/{name}": assets.send,
    "GET /sign-in": sign_in.form,
    "POST /sign-in": sign_in.submit,
    "GET /panel-files/{token}/{plugin}/{name:path}": panels.send_file,
}

PAGES = {
    "GET /": Page(overview.show, _ANYONE),
    "POST /sign-out": Page(sign_in.leave, _ANYONE),
    "GET /tasks": Page(tasks.listing, _SUBMITTER + _AUDITOR),
    "GET /tasks/{task}": Page(replay.task, _SUBMITTER + _AUDITOR),
    "POST /tasks/{task}/download": Page(replay.download, _SUBMITTER + _AUDITOR),
    "POST /tasks/{task}/cancel": Page(tasks.cancel, _SUBMITTER + _ADMIN),
    "GET /sessions/{key}/{session}": Page(replay.session, _SUBMITTER + _AUDITOR),
    "GET /audit": Page(audit.search, _AUDITOR),
    "GET /audit/{seq:int}": Page(audit.record, _AUDITOR),
    "POST /audit/{seq:int}/receipt": Page(audit.receipt, _AUDITOR),
    "POST /audit/export": Page(audit.export, _AUDITOR),
    "POST /audit/verify": Page(audit.verify, _AUDITOR),
    "GET /approvals": Page(approvals.listing, _APPROVER),
    "GET /approvals/{approval}": Page(approvals.show, _APPROVER),
    "POST /approvals/{approval}": Page(approvals.answer, _APPROVER),
    "POST /approvals/{approval}/download": Page(approvals.download, _APPROVER),
    "GET /policy": Page(policy.editor, _ADMIN + _AUDITOR),
    "POST /policy/check": Page(policy.check, _ADMIN + _AUDITOR),
    "POST /policy/review": Page(policy.review, _ADMIN + _AUDITOR),
    "POST /policy": Page(policy.save, _ADMIN),
    "GET /settings": Page(settings.model, _ADMIN),
    "GET /settings/network": Page(settings.network, _ADMIN),
    "GET /settings/plugins": Page(settings.plugins, _ADMIN),
    "GET /settings/all": Page(settings.everything, _ADMIN),
    "POST /settings": Page(settings.save, _ADMIN),
    "POST /settings/check-model": Page(settings.try_model, _ADMIN),
    "POST /settings/plugins": Page(settings.switch_plugin, _ADMIN),
    "GET /settings/secrets": Page(access.secrets, _ADMIN),
    "POST /settings/secrets": Page(access.set_secret, _ADMIN),
    "POST /settings/secrets/edit": Page(access.edit_secret, _ADMIN),
    "POST /settings/secrets/remove": Page(access.remove_secret, _ADMIN),
    "GET /settings/keys": Page(access.keys, _ADMIN + _AUDITOR),
    "POST /settings/keys": Page(access.create_key, _ADMIN),
    "POST /settings/keys/rotate": Page(access.rotate_key, _ADMIN),
    "POST /settings/keys/revoke": Page(access.revoke_key, _ADMIN),
    "GET /playground": Page(playground.show, _SUBMITTER),
    "POST /playground": Page(playground.submit, _SUBMITTER),
    "GET /panels/{plugin}": Page(panels.show, _ANYONE),
}
