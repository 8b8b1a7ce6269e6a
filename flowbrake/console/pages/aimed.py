"""Steps that are found by whom they went to, each with the record of the execution that sent it."""

from flowbrake.console.history import Item, LogFilter, Workspace
from flowbrake.processors.model.port import Json


def aimed_at(workspace: Workspace, subject: str, before: int) -> Json:
    """For a record's page."""
    found = workspace.search.steps_aimed_at(subject, before=before)
    return {"aimed": with_senders(workspace, found.items), "aimed_before": found.next}


def with_senders(workspace: Workspace, steps: list[Item]) -> list[tuple[Json, str | None]]:
    senders = {}
    for execution in {item.event["data"]["execution"] for item in steps}:
        for entry in workspace.log(LogFilter(execution=execution, executions_only=True), limit=1).items:
            senders[execution] = entry.event["subject"]
    return [(item.event, senders.get(item.event["data"]["execution"])) for item in steps]
