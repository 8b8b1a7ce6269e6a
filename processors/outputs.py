"""The shape of everything that the engine says."""

import base64
from typing import Final

import orjson
from xxhash import xxh3_128_hexdigest

from processors import keys
from processors.clock import format_time
from processors.definitions.program import Step
from processors.events import BadInput, Event
from processors.execution import Execution
from processors.limits import DEAD_LETTER_BYTES, HOUR, MAX_DETAIL_LENGTH
from processors.partition import Partition
from processors.port import BULK_STEPS, DEAD_LETTERS, LOG, NOTIFICATIONS, STEPS, Json
from processors.values import clip
from processors.verdict import Verdict
from processors.workspace import Deployed, Workspace

ENGINE: Final = "flowbrake"
STATUSES: Final = ("completed", "waiting", "held", "paused_by_failure", "failed", "canceled", "skipped")
ENTRY_TYPES: Final = {status: f"execution.{status}" for status in STATUSES}


def _pass_on(output: Json, event: Event) -> None:
    if event.conversation is not None:
        output["conversation"] = event.conversation
    if event.party is not None:
        output["party"] = event.party


def step_execution(
    ws: Workspace, ex: Execution, workflow: Deployed, step: Step, subject: str, cause: str, params: Json
) -> None:
    ex.seq += 1
    data = {
        "execution": ex.id,
        "seq": ex.seq,
        "workflow": workflow.id,
        "version": workflow.version,
        "step": step.id,
        "event": ex.event.id,
        "cascade": ex.cascade,
        "sender": step.sender,
        "params": params,
    }
    output = {
        "specversion": "1.0",
        "id": f"{ex.id}-s{ex.seq}",
        "type": step.output_type,
        "source": workflow.tag,
        "workspace": ws.id,
        "subject": subject,
        "time": ws.partition.time_text(ws.now),
        "cause": cause,
        "priority": "low" if ex.low else "regular",
        "data": data,
    }
    _pass_on(output, ex.event)
    ws.partition.emit(BULK_STEPS if ex.low else STEPS, f"{ws.id}/{subject}".encode(), output, step.do)


def log_entry(ws: Workspace, ex: Execution, verdict: Verdict) -> None:
    """`ex.entries` already counts this one."""
    workflow, event, status = ex.workflow, ex.event, verdict.status
    data = {
        "execution": ex.id,
        "workflow": workflow.id,
        "version": workflow.version,
        "event": event.id,
        "initiated_by": event.source,
        "status": status,
        "reason": verdict.reason,
        "detail": None if verdict.detail is None else clip(verdict.detail, MAX_DETAIL_LENGTH),
        "cascade": ex.cascade,
        "parent": ex.parent,
        "depth": ex.depth,
        "timeline": status != "skipped" and verdict.reason != "throttle",
        "steps": ex.logged,
    }
    if verdict.setting is not None:
        data["setting"] = verdict.setting
    if verdict.until is not None:
        data["until"] = format_time(verdict.until)
    if ex.began_paced:
        data["paced"] = True
    output = {
        "specversion": "1.0",
        "id": f"{ex.id}-e{ex.entries}",
        "type": ENTRY_TYPES[status],
        "source": workflow.tag,
        "workspace": ws.id,
        "subject": event.subject,
        "time": ws.partition.time_text(ws.now),
        "data": data,
    }
    _pass_on(output, event)
    ws.partition.emit(LOG, ws.key, output, verdict.label)


def _announce(ws: Workspace, topic: str, type: str, data: Json, label: str) -> bytes:
    ws.ledger.notices += 1
    gist = {name: value for name, value in data.items() if name != "detail"}  # which may hold the time
    output = {
        "specversion": "1.0",
        "id": xxh3_128_hexdigest(orjson.dumps([ws.id, ws.ledger.notices, type, gist])),
        "type": type,
        "source": ENGINE,
        "workspace": ws.id,
        "time": ws.partition.time_text(ws.now),
        "data": data,
    }
    return ws.partition.emit(topic, ws.key, output, label)


def answer(ws: Workspace, command: Event, reason: str | None, detail: str) -> None:
    type = "command.accepted" if reason is None else "command.rejected"
    data = {
        "command": command.id,
        "command_type": command.type,
        "initiated_by": command.source,
        "reason": reason,
        "detail": clip(detail, MAX_DETAIL_LENGTH),
    }
    _announce(ws, LOG, type, data, type)


def change(ws: Workspace, type: str, data: Json, *facts: str) -> None:
    """Logs a change of state. Each of `facts` names something of which this entry is now the last word."""
    value = _announce(ws, LOG, type, data, type)
    ws.partition.facts.extend((f"{ws.scope}/{fact}".encode(), value) for fact in facts)


def notify(ws: Workspace, kind: str, severity: str, detail: str, about: Json, action: Json | None) -> None:
    data = {"severity": severity, "detail": clip(detail, MAX_DETAIL_LENGTH), **about, "action": action}
    _announce(ws, NOTIFICATIONS, f"notification.{kind}", data, kind)


def command(type: str, **arguments: object) -> Json:
    """A notification's `action`."""
    return {"type": type, "data": arguments}


def is_news(ws: Workspace, matter: str) -> bool:
    """True at most once an hour for each matter."""
    key = keys.NOTIFIED + ws.scope + matter
    row = ws.state.get(key) or {}
    if ws.now < row.get("x", 0):
        return False
    ws.expiry.keep(key, row, ws.now + HOUR)
    return True


def dead_letter(
    partition: Partition, fault: BadInput, origin: Json, value: bytes, at: int, workspace: str | None
) -> None:
    kept = value[:DEAD_LETTER_BYTES]
    output: Json = {
        "specversion": "1.0",
        "id": xxh3_128_hexdigest(orjson.dumps(origin) + kept),
        "type": "dead_letter",
        "source": ENGINE,
        **({} if workspace is None else {"workspace": workspace}),
        "time": format_time(at),
        "data": {
            "reason": fault.reason,
            "detail": clip(fault.detail, MAX_DETAIL_LENGTH),
            "origin": origin,
            "bytes": base64.b64encode(kept).decode(),
        },
    }
    partition.emit(DEAD_LETTERS, (workspace or "").encode(), output, fault.reason)
