"""What a live workspace has found out about an event, passed on so that its twin sees what a live rule would."""

from flowbrake.processors.definitions.remembered import REMEMBER
from flowbrake.processors.guards.kit.guard import Arrival
from flowbrake.processors.model.lineage import Lineage
from flowbrake.processors.model.port import Json
from flowbrake.processors.pipeline.remembering import ARCHIVED
from flowbrake.processors.workspaces.surroundings import Record, keep_record, record_of
from flowbrake.processors.workspaces.workspace import Workspace


def gather(ws: Workspace, arrival: Arrival) -> Json | None:
    """None where the event can't concern the twin."""
    event, remembers = arrival.event, REMEMBER.of(ws.settings)
    if not (remembers or event.type == ARCHIVED or event.type in ws.listeners.heard_in_twin):
        return None
    insight: Json = {}
    if arrival.is_answer:
        insight["is_answer"] = True
    if arrival.is_restored and arrival.lineage is not None and arrival.lineage.parent is not None:
        insight["source"], insight["lineage"] = event.source, arrival.lineage.to_row()
    record = record_of(ws, event.subject) if remembers else None
    if record is not None and record["fields"]:
        insight["fields"], insight["set_at"] = dict(record["fields"]), dict(record["set_at"])
    return insight


def learn(twin: Workspace, arrival: Arrival, insight: Json) -> None:
    arrival.is_answer = "is_answer" in insight
    if "lineage" in insight:
        arrival.event, arrival.lineage = arrival.sent.tagged(insight["source"]), Lineage(*insight["lineage"])
        arrival.is_restored = True
    subject = arrival.sent.subject
    if "fields" in insight and record_of(twin, subject) is None:  # it may know the record from before the twin began
        record: Record = {"fields": insight["fields"], "set_at": insight["set_at"]}
        keep_record(twin, subject, record, twin.now)
