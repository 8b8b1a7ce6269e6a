"""Why one workflow can't run another. Such a refusal fails the one step, and the caller goes on."""

from typing import Final

from flowbrake.processors.definitions.program import Workflow
from flowbrake.processors.executions.reasons import Reason
from flowbrake.processors.executions.states import FAILED

Refusal = tuple[Reason, str]

NOT_FOUND: Final = Reason("workflow_not_found", FAILED, "A step named a workflow that doesn't exist")
NOT_PUBLISHED: Final = Reason("workflow_not_published", FAILED, "A step named a workflow that is a draft")


def unstartable(target: Workflow | None, name: str) -> Refusal | None:
    if target is None:
        return NOT_FOUND, f"there is no workflow `{name}`"
    if target.published:
        return None
    return NOT_PUBLISHED, f"`{name}` is {'in shadow' if target.is_shadow else 'a draft'}"
