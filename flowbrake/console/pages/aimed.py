"""For a record's page: the steps that executions on other records aimed at it."""

from flowbrake.console.history import LogFilter, Workspace
from flowbrake.processors.model.port import Json


def aimed_at(workspace: Workspace, subject: str, before: int) -> Json:
    aimed = workspace.search.steps_aimed_at(subject, before=before)
    senders = {}
    for execution in {item.event["data"]["execution"] for item in aimed.items}:
        for entry in workspace.log(LogFilter(execution=execution, executions_only=True), limit=1).items:
            senders[execution] = entry.event["subject"]
    return {"aimed": aimed, "senders": senders}
