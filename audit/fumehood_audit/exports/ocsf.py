"""Records as events of the Open Cybersecurity Schema Framework, version 1.6.0."""

import json
from datetime import datetime
from typing import Any

from ..records import Entry, Record

VERSION = "1.6.0"

_ACCOUNT_CHANGE, _AUTHENTICATION, _ENTITY_MANAGEMENT = 3001, 3002, 3004
_APPLICATION_LIFECYCLE, _API_ACTIVITY = 6002, 6003
_OTHER = 99
_PRODUCT = {"name": "fumehood", "vendor_name": "fumehood"}

# The class and the activity of each event. Any other is an API activity named after itself.
_KINDS = {
    "call.decided": (_API_ACTIVITY, 1),
    "call.finished": (_API_ACTIVITY, 3),
    "request.decided": (_API_ACTIVITY, 1),
    "request.finished": (_API_ACTIVITY, 3),
    "task.started": (_API_ACTIVITY, 1),
    "task.finished": (_API_ACTIVITY, 3),
    "workspace.uploaded": (_API_ACTIVITY, 1),
    "workspace.downloaded": (_API_ACTIVITY, 2),
    "session.created": (_API_ACTIVITY, 1),
    "session.deleted": (_API_ACTIVITY, 4),
    "audit.exported": (_API_ACTIVITY, 2),
    "audit.viewed": (_API_ACTIVITY, 2),
    "backup.created": (_API_ACTIVITY, 2),
    "sign_in.failed": (_AUTHENTICATION, 1),
    "sign_in.succeeded": (_AUTHENTICATION, 1),
    "sign_in.ended": (_AUTHENTICATION, 2),
    "key.created": (_ACCOUNT_CHANGE, 1),
    "key.rotated": (_ACCOUNT_CHANGE, 4),
    "key.revoked": (_ACCOUNT_CHANGE, 5),
    "secret.set": (_ENTITY_MANAGEMENT, 3),
    "secret.removed": (_ENTITY_MANAGEMENT, 4),
    "master_key.rotated": (_ENTITY_MANAGEMENT, 3),
    "settings.changed": (_ENTITY_MANAGEMENT, 3),
    "policy.changed": (_ENTITY_MANAGEMENT, 3),
    "policy.loaded": (_ENTITY_MANAGEMENT, 10),
    "policy.rejected": (_ENTITY_MANAGEMENT, 10),
    "change.failed": (_ENTITY_MANAGEMENT, 3),
    "log.created": (_ENTITY_MANAGEMENT, 1),
    "log.repaired": (_ENTITY_MANAGEMENT, _OTHER),
    "log.set_aside": (_ENTITY_MANAGEMENT, _OTHER),
    "storage.collected": (_ENTITY_MANAGEMENT, 4),
    "gateway.started": (_APPLICATION_LIFECYCLE, 3),
}
_FAILURES = ("sign_in.failed", "change.failed", "policy.rejected")

Json = dict[str, Any]


def line(entry: Entry) -> bytes:
    return json.dumps(event(entry), separators=(",", ":")).encode() + b"\n"


def event(entry: Entry) -> Json:
    record = entry.parse()
    name = record["event"]
    class_uid, activity = _KINDS.get(name, (_API_ACTIVITY, _OTHER))
    outcome = record.get("decision") or record.get("status") or "ok"
    has_failed = name in _FAILURES or outcome not in ("allow", "approval", "ok", "completed")
    is_notable = outcome == "deny" or name in (*_FAILURES, "log.repaired", "log.set_aside")
    metadata = {"version": VERSION, "product": _PRODUCT, "sequence": entry.seq, "event_code": name}
    fields = {
        "category_uid": class_uid // 1000,
        "class_uid": class_uid,
        "activity_id": activity,
        "activity_name": name if activity == _OTHER else None,
        "type_uid": class_uid * 100 + activity,
        "time": round(datetime.fromisoformat(record["time"]).timestamp() * 1000),
        "severity_id": 3 if is_notable else 1,
        "status_id": 2 if has_failed else 1,
        "status_code": outcome,
        "status_detail": record.get("reason"),
        "count": record.get("count"),
        "metadata": _present(
            metadata | {"uid": record.get("salt"), "correlation_uid": record.get("task_id")}
        ),
        "raw_data": entry.line.decode(),  # the leaf itself, which a proof can be checked against
    }
    return _present(fields | _of_class(class_uid, record))


def _of_class(class_uid: int, record: Record) -> Json:
    if class_uid == _APPLICATION_LIFECYCLE:
        return {"app": _PRODUCT | {"version": record["version"]}}
    key, credential, address = (record["actor"][name] for name in ("key", "credential", "address"))
    user = _present({"name": key or "unknown", "credential_uid": credential})
    is_ip = address and ("." in address or ":" in address)
    fields: Json = {
        "actor": {"user": user} if key else {"app_name": "fumehood"},
        "src_endpoint": {"ip": address} if is_ip else {"name": address or "gateway"},
    }
    if class_uid == _AUTHENTICATION:
        return fields | {"actor": None, "user": user, "service": {"name": "fumehood"}}
    if class_uid == _ACCOUNT_CHANGE:
        return fields | {"user": {"name": record["name"], "credential_uid": record["credential"]}}
    if class_uid == _ENTITY_MANAGEMENT:
        kind = record["event"].partition(".")[0]
        name = record.get("secret") or record.get("setting") or kind
        return fields | {"entity": {"name": name, "type": kind}}
    api = {"operation": record.get("tool") or record["event"], "service": {"name": "fumehood"}}
    if "call_id" in record:
        request = {
            "uid": f"{record['task_id']}/{record['call_id']}",
            "data": record.get("arguments"),
        }
        api["request"] = _present(request)
    return fields | {"api": api}


def _present(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}
