"""`fumehood doctor`."""

import uuid
from collections.abc import Callable
from typing import Any

import typer

from ..datadir import DataDir
from ..text import printable
from . import exits, show
from .connect import connect, remote
from .findings import findings_of
from .options import DataDirOption, data_directory

Status = dict[str, Any]


def doctor(data_dir: DataDirOption = None) -> None:
    """Try each part that a call needs, and say what is wrong."""
    import asyncio  # which no other command needs

    datadir = data_directory(data_dir)
    with connect(datadir, "owner") as client:
        status = client.request("GET", "/v1/status")
        checks: dict[str, Callable[[], str]] = {
            "gateway": lambda: f"version {status['version']}, with the key {status['key']}",
            "policy": lambda: _check_policy(findings_of(client)),
        }
        if not remote():
            checks |= {
                "secrets": lambda: f"the master key opens {datadir.secrets}",
                "log": lambda: _check_log(datadir, status),
                "sandbox": lambda: asyncio.run(_check_sandbox(datadir)),
            }
        if status["forwarding"]:
            checks["forward"] = lambda: _check_forwarding(status)
        checks["ready"] = lambda: _check_ready(status)
        outcomes = [_report(name, check) for name, check in checks.items()]
    raise typer.Exit(0 if all(outcomes) else exits.FAILED)


class _CheckError(Exception):
    pass


def _report(name: str, check: Callable[[], str]) -> bool:
    try:
        is_good, detail = True, check()
    except Exception as error:  # noqa: BLE001 - whatever it is, it is this check's finding
        is_good, detail = False, str(error)
    print(f"{'ok' if is_good else 'FAILED':8}{name:9}{printable(detail)}")
    return is_good


def _check_policy(found: dict[str, Any]) -> str:
    warnings = [f"warning: {warning}" for warning in found["warnings"]]
    if faults := found["problems"] + found["mistakes"]:
        raise _CheckError("; ".join(faults + warnings))
    return "; ".join([f"valid, rules: {found['rules']}", *warnings])


def _check_forwarding(status: Status) -> str:
    text = "; ".join(
        f"{each['url']}: {each['failure'] or 'no failure'}, {each['waiting']} records waiting"
        for each in status["forwarding"]
    )
    if any(each["failure"] for each in status["forwarding"]):
        raise _CheckError(text)
    return text


def _check_ready(status: Status) -> str:
    if problems := status["problems"]:
        raise _CheckError(problems[-1])
    return "taking calls"


def _check_log(datadir: DataDir, status: Status) -> str:
    from fumehood_audit import Verifier, verify

    verified = verify(datadir.audit, Verifier.parse(status["log"]["verifier_key"]))
    return f"intact, records: {verified.checkpoint.size}"


async def _check_sandbox(datadir: DataDir) -> str:
    """Starts a container of each image, to prove the profile. No tool runs in it."""
    from fumehood_sandbox import Launcher, Profile

    from ..engines import make_engine
    from ..settings import SettingsFile

    settings = SettingsFile(datadir.settings).current
    sandbox, engine = settings.sandbox, make_engine(settings, f"doctor-{uuid.uuid4().hex}")
    try:
        for image in sandbox.images.values():
            profile = Profile(image, sandbox.memory_mb, sandbox.cpus)
            await (await Launcher(engine).launch(profile, show.say)).remove()
        images = ", ".join(sandbox.images.values())
        return f"{await engine.describe()} meets the profile for {images}"
    finally:
        await engine.close()
