import asyncio
from difflib import unified_diff
from hashlib import sha256
from itertools import islice

from starlette.responses import Response

from ...audit.policy_review import Replay
from ...parsing import validate
from ..rendering import url
from ..visible import lines_that_hide
from ..visit import Visit

_MOST_DIFFED_LINES = 20_000


async def editor(visit: Visit) -> Response:
    saved = visit.gateway.policy.read(visit.caller)
    snapshot, text = visit.gateway.services.rules.current(), _text(saved)
    findings = await visit.gateway.policy.examine_rules(visit.caller, snapshot)
    values = {"snapshot": snapshot, "findings": findings, "hiding": lines_that_hide(text)}
    return visit.page("policy", text=text, base=sha256(saved).hexdigest(), **values)


async def check(visit: Visit) -> Response:
    text = visit.form.get("text", "")
    draft = await visit.gateway.policy.check(visit.caller, text.encode())
    findings = await visit.gateway.policy.examine_rules(visit.caller, draft)
    return visit.page("policy_check", findings=findings, hiding=lines_that_hide(text))


async def review(visit: Visit) -> Response:
    """The draft beside the file as it is now, and beside the record."""
    gateway, caller, text = visit.gateway, visit.caller, visit.form.get("text", "")
    draft = await gateway.policy.check(caller, text.encode())
    saved, replay = gateway.policy.read(caller), None
    if draft.policy and visit.may("auditor"):
        wanted = validate(Replay, {"policy": text, "newest": visit.form.get("newest") or None})
        replay = await gateway.policy_review.replay(caller, wanted)
    digest = sha256(saved).hexdigest()
    return visit.page(
        "policy_review",
        problems=draft.problems,
        mistakes=(await gateway.policy.examine_rules(caller, draft)).mistakes,
        diff=await asyncio.to_thread(_diff, _text(saved), text),
        replay=replay,
        replaces=digest,
        has_moved=digest != visit.form.get("base"),
    )


async def save(visit: Visit) -> Response:
    text, replaces = visit.form.get("text", "").encode(), visit.form.get("replaces", "")
    await visit.gateway.policy.replace(visit.caller, text, replaces)
    return visit.done(url("policy"), "Saved. It counts from the next call.")


def _text(saved: bytes) -> str:
    return saved.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def _diff(old: str, new: str) -> list[str] | None:
    before, after = old.split("\n"), new.split("\n")
    if max(len(before), len(after)) > _MOST_DIFFED_LINES:
        return None
    return list(islice(unified_diff(before, after, lineterm=""), 2, None))
