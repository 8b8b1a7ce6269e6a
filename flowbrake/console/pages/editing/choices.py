"""The ways to save a draft. A button carries its whole choice, and the engine refuses it if that no longer holds."""

import uuid
from collections.abc import Iterator
from typing import Final, Literal

from pydantic import BaseModel, Field

from flowbrake.console.access import Permission, Principal
from flowbrake.console.pages.editing.edits import content_of, new_edit_id, with_status
from flowbrake.console.pages.editing.sheets import Base, PolicySheet, Sheet, WorkflowSheet
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.values import fingerprint, same

Kind = Literal["published", "shadow", "draft", "deleted", "policy"]
STATUSES: Final[list[Kind]] = ["published", "shadow", "draft"]


class Choice(BaseModel):
    kind: Kind
    """Of a workflow, the status that it will have."""
    shown: str = ""
    """The fingerprint of the draft that was reviewed."""
    workflow: str = ""
    """The id that it is saved under."""
    version: int = 0
    """What that id is at now."""
    cancels: int = 0
    retires: tuple[str, int] | None = None
    """The saved edit that this one replaces, with its version."""
    id: str = Field(default_factory=lambda: uuid.uuid4().hex)
    """The command's, so that a double click acts once."""

    def command(self, draft: Json, base: Base) -> Json:
        if self.kind == "policy":
            return {"id": self.id, "type": "policy.set", "data": {"policy": draft, "expected_policy": base.policy}}
        kind, arguments = self._on_workflow(draft)
        return {"id": self.id, "type": kind, "data": arguments | {"max_cancels": self.cancels}}

    def rehearsal(self, draft: Json) -> Json:
        kind, arguments = self._on_workflow(draft)
        return {"type": kind, "data": arguments | {"dry_run": True}}

    def retirement(self) -> Json | None:
        if self.retires is None:
            return None
        arguments = {"workflow": self.retires[0], "expected_version": self.retires[1]}
        return {"id": f"{self.id}-edit", "type": "workflow.delete", "data": arguments}

    def _on_workflow(self, draft: Json) -> tuple[str, Json]:
        if self.kind == "deleted":
            return "workflow.delete", {"workflow": self.workflow, "expected_version": self.version}
        definition = with_status(draft, self.kind, None if self.workflow == str(draft.get("id")) else self.workflow)
        return "workflow.publish", {"definition": definition, "expected_version": self.version}


def choices(sheet: Sheet, principal: Principal, draft: Json, base: Base) -> list[Choice]:
    """Those that this token may make, and that would change something. Their `cancels` are still to be counted."""
    if isinstance(sheet, WorkflowSheet):
        found = list(_for_workflow(sheet, principal, draft, base))
    else:
        assert isinstance(sheet, PolicySheet)
        found = [Choice(kind="policy")] if principal.may_send("policy.set") and not same(draft, sheet.policy) else []
    return [choice.model_copy(update={"shown": fingerprint(draft)}) for choice in found]


def _for_workflow(sheet: WorkflowSheet, principal: Principal, draft: Json, base: Base) -> Iterator[Choice]:
    id, may_publish = str(draft["id"]), principal.may(Permission.PUBLISH)
    status_now = sheet.workflows[id].status if id in sheet.workflows else "draft"
    # A saved edit that someone else has changed meanwhile is left as they saved it.
    edit = sheet.edit if sheet.edit and sheet.is_own(draft) and sheet.edit.state.version == base.edit_version else None
    is_typed = "status" in draft
    for status in [draft["status"]] if is_typed else STATUSES:
        if status != "draft" and not may_publish:
            continue
        stops_it = status != "published" and status_now not in ("draft", status)
        if not stops_it or (is_typed and may_publish):
            target = id
        elif edit and edit.base == sheet.version:
            target = edit.state.id
        else:
            target = new_edit_id(id, sheet.version, sheet.workflows)
        there = sheet.workflows.get(target)
        if there and there.status == status and same(content_of(there.definition, id), content_of(draft, id)):
            continue
        choice = Choice(kind=status, workflow=target, version=there.version if there else 0)
        if edit and target != edit.state.id and principal.may_send("workflow.delete"):
            choice.retires = edit.state.id, edit.state.version
        yield choice
