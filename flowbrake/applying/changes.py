"""One change to a workspace, and the command that makes it only if nothing else has changed meanwhile."""

from dataclasses import dataclass
from typing import Final, Literal

from flowbrake.applying.remote import LiveWorkspace, Order
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.values import same

Kind = Literal["policy", "add", "edit", "delete"]
OVERTAKEN: Final = ("version_conflict", "workflow_not_found")
"""The rejections of a change to something that is no longer as it was read."""


@dataclass(eq=False)
class Change:
    workspace: str
    workflow: str | None
    """None for the policy."""
    before: Json | None
    after: Json | None
    version: int = 0
    cancels: int = 0

    @property
    def kind(self) -> Kind:
        if self.workflow is None:
            return "policy"
        return "add" if self.before is None else "delete" if self.after is None else "edit"

    @property
    def target(self) -> str:
        return "policy" if self.workflow is None else f"workflow {self.workflow}"

    def order(self, *, force: bool, retime: bool = False) -> Order:
        if self.workflow is None:
            return Order(self.workspace, "policy.set", {"policy": self.after, "expected_policy": self.before})
        guards: Json = {"expected_version": self.version} | ({} if force else {"max_cancels": 0})
        if self.after is None:
            return Order(self.workspace, "workflow.delete", {"workflow": self.workflow, **guards})
        also = {"retime": True} if retime and self.before is not None else {}
        return Order(self.workspace, "workflow.publish", {"definition": self.after, **guards, **also})

    def dry_run(self, new_policy: Json | None) -> Order:
        workspace, type, data = self.order(force=True)
        under = {"policy": new_policy} if new_policy is not None and self.after is not None else {}
        return Order(workspace, type, {**data, **under, "dry_run": True})

    def is_made_in(self, live: LiveWorkspace) -> bool:
        if self.workflow is None:
            return same(live.policy, self.after)
        current = live.workflows.get(self.workflow)
        return same(current and current.definition, self.after)
