"""The shape of everything that the engine says.

Steps and log entries are two to an event, so they are written as text and not built as mappings first. Whatever came
from outside goes through `to_json`; the rest is our own names, numbers and hexadecimal ids.
"""

import base64
from typing import Final

import orjson
from xxhash import xxh3_128_hexdigest

from flowbrake.processors.definitions.step import Step
from flowbrake.processors.executions import story
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.executions.states import SKIPPED
from flowbrake.processors.model.clock import format_time
from flowbrake.processors.model.events import BadInput, Event
from flowbrake.processors.model.limits import DEAD_LETTER_BYTES, MAX_DETAIL_LENGTH
from flowbrake.processors.model.port import BULK_STEPS, DEAD_LETTERS, LOG, NOTIFICATIONS, SHADOW_LABEL, STEPS, Json
from flowbrake.processors.model.values import clip, to_json
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.workspaces.partition import Partition
from flowbrake.processors.workspaces.workspace import Deployed, Workspace
from flowbrake.state.overlay import encode

ENGINE: Final = "flowbrake"


def _passed_on(event: Event) -> str:
    text = "" if event.conversation is None else f',"conversation":{to_json(event.conversation)}'
    return text if event.party is None else f'{text},"party":{to_json(event.party)}'


def step_execution(
    ws: Workspace, ex: Execution, workflow: Deployed, step: Step, subject: str, cause: str, params: str, more: str
) -> None:
    """`params` is JSON, and `more` is any further members of `data`, each after a comma."""
    ex.seq += 1
    output = (
        f'{{"specversion":"1.0","id":"{ex.id}-s{ex.seq}","type":"step.{step.sent_as}",{workflow.as_source},'
        f'"subject":{to_json(subject)},"time":"{ws.partition.time_text(ws.now)}",'
        f'"cause":"{cause}","priority":"{"low" if ex.low else "regular"}"{_passed_on(ex.event)},'
        f'"data":{{"execution":"{ex.id}","seq":{ex.seq},{workflow.as_named},'
        f'"step":{step.id_json},"event":{to_json(ex.event.id)},"cascade":"{ex.cascade}",'
        f'"sender":{step.sender_json},"params":{params}{more}}}}}'
    )
    ws.partition.emit(BULK_STEPS if ex.low else STEPS, f"{ws.id}/{subject}".encode(), output.encode(), step.sent_as)


def log_entry(ws: Workspace, ex: Execution, verdict: Verdict) -> None:
    """`ex.entries` already counts this one."""
    workflow, event, status = ex.workflow, ex.event, verdict.status
    detail = None if verdict.detail is None else clip(verdict.detail, MAX_DETAIL_LENGTH)
    reason = "null" if verdict.reason is None else f'"{verdict.reason}"'
    timeline = "true" if verdict.timeline else "false"
    more = "" if verdict.setting is None else f',"setting":{to_json(verdict.setting)}'
    if verdict.until is not None:
        more += f',"until":"{format_time(verdict.until - ws.partition.set_back)}"'
    if ex.began_paced:
        more += ',"paced":true'
    label = verdict.label
    if ws.live is not None:
        more, timeline, label = more + ',"shadow":true', "false", SHADOW_LABEL + label
    if status != SKIPPED:
        more += story.opening(ws, ex, status) if ex.entries == 1 else ex.woken
    output = (
        f'{{"specversion":"1.0","id":"{ex.id}-e{ex.entries}","type":"execution.{status}",{workflow.as_source},'
        f'"subject":{to_json(event.subject)},"time":"{ws.partition.time_text(ws.now)}"'
        f'{_passed_on(event)},"data":{{"execution":"{ex.id}",{workflow.as_named},'
        f'"event":{to_json(event.id)},"initiated_by":{to_json(event.source)},'
        f'"status":"{status}","reason":{reason},"detail":{to_json(detail)},'
        f'"cascade":"{ex.cascade}","parent":{to_json(ex.parent)},"depth":{ex.depth},"timeline":{timeline},'
        f'"steps":[{",".join(ex.logged)}]{more}}}}}'
    )
    ws.partition.emit(LOG, ws.key, output.encode(), label)


def _announce(ws: Workspace, topic: str, type: str, data: Json, label: str) -> bytes | None:
    if ws.live is not None:  # a twin logs its executions, and says nothing else
        return None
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
    value = encode(output)
    ws.partition.emit(topic, ws.key, value, label)
    return value


def answer(
    ws: Workspace, command: Event, reason: str | None, detail: str, cancels: int = 0, bulk: Json | None = None
) -> None:
    type = "command.accepted" if reason is None else "command.rejected"
    data: Json = {
        "command": command.id,
        "command_type": command.type,
        "initiated_by": command.source,
        "reason": reason,
        "detail": clip(detail, MAX_DETAIL_LENGTH),
    }
    if cancels:
        data["cancels"] = cancels
    if bulk is not None:
        data["bulk"] = bulk
    _announce(ws, LOG, type, data, type)


def change(ws: Workspace, type: str, data: Json, *facts: str) -> None:
    """Logs a change of state. Each of `facts` names something of which this entry is now the last word."""
    if ws.partition.set_back:  # or a reader would take an earlier entry, dated in the future, for the later
        data = {**data, "clock_set_back": ws.partition.set_back}
    _state(ws, facts, _announce(ws, LOG, type, data, type))


def end_facts(ws: Workspace, *facts: str) -> None:
    _state(ws, facts, None)


def _state(ws: Workspace, facts: tuple[str, ...], value: bytes | None) -> None:
    if ws.live is None:
        ws.partition.facts.extend((f"{ws.scope}/{fact}".encode(), value) for fact in facts)


def notify(ws: Workspace, kind: str, severity: str, detail: str, about: Json, action: Json | None) -> None:
    data = {"severity": severity, "detail": clip(detail, MAX_DETAIL_LENGTH), **about, "action": action}
    _announce(ws, NOTIFICATIONS, f"notification.{kind}", data, kind)


def command(type: str, **arguments: object) -> Json:
    """A notification's `action`."""
    return {"type": type, "data": arguments}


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
    partition.emit(DEAD_LETTERS, (workspace or "").encode(), encode(output), fault.reason)
