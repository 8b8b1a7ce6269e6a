"""What is open in the editor: a workflow or the policy, as it is now and as it was when the edit began."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import NamedTuple

from pydantic import BaseModel, Field

from flowbrake.console.errors import Refused
from flowbrake.console.history import Version, Workspace
from flowbrake.console.pages.editing import typed
from flowbrake.console.pages.editing.documents import to_yaml
from flowbrake.console.pages.editing.edits import content_of, edit_named, edits_of, with_status, without_edits
from flowbrake.console.pages.editing.starters import STARTERS
from flowbrake.processors.language import LANGUAGE
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.values import same


class Address(BaseModel):
    """With none of these, it is a new workflow."""

    policy: bool = False
    workflow: str = ""
    version: int | None = Field(default=None, ge=0, lt=1 << 63)
    """One to go back to."""
    template: str = "blank"


class Base(BaseModel):
    """What the edit began from. It travels with the text."""

    version: int = Field(default=0, ge=0, lt=1 << 63)
    edit_version: int = 0
    """Of the saved edit, if one was opened."""
    policy: Json = Field(default_factory=dict)


class Overtaken(NamedTuple):
    """Someone else has changed it since the edit began."""

    was: Json | None
    """None if that is no longer kept."""
    now: Json | None
    """None if it has been deleted."""
    by: Version | None = None


class Sheet(ABC):
    is_policy = False

    def __init__(self, workspace: Workspace, address: Address) -> None:
        self.workspace = workspace
        self.address = address
        self.workflows = workspace.workflows()

    def afresh(self) -> "Sheet":
        return open_sheet(self.workspace, self.address)

    @abstractmethod
    def opening(self) -> tuple[str, Base]:
        """The text to begin with."""

    @abstractmethod
    def read(self, text: str) -> Json:
        """Raises `Mistaken`."""

    @abstractmethod
    def overtaken(self, base: Base, draft: Json) -> Overtaken | None: ...

    @abstractmethod
    def rebased(self, base: Base) -> Base:
        """As if the edit had begun now."""

    @abstractmethod
    def once_published(self, draft: Json) -> Json:
        """The whole workspace with the draft live, under the policy that would be in force."""

    def _document(self, policy: Json, definitions: list[Json]) -> Json:
        return {"workspace": self.workspace.name, "policy": policy, "workflows": definitions}


class PolicySheet(Sheet):
    is_policy = True

    @cached_property
    def policy(self) -> Json:
        return self.workspace.policy()

    def opening(self) -> tuple[str, Base]:
        return to_yaml(self.policy), Base(policy=self.policy)

    def read(self, text: str) -> Json:
        return typed.read_policy(text)

    def overtaken(self, base: Base, draft: Json) -> Overtaken | None:
        return None if same(base.policy, self.policy) else Overtaken(base.policy, self.policy)

    def rebased(self, base: Base) -> Base:
        return Base(policy=self.policy)

    def once_published(self, draft: Json) -> Json:
        policy = LANGUAGE.policy_over(self.workspace.terms().defaults, draft)
        return self._document(policy, list(without_edits(self.workflows).values()))


class WorkflowSheet(Sheet):
    def __init__(self, workspace: Workspace, address: Address) -> None:
        super().__init__(workspace, address)
        self.edit = edit_named(address.workflow, self.workflows)
        self.id = self.edit.of if self.edit else address.workflow
        self.state = self.workflows.get(self.id)
        self.version = self.state.version if self.state else 0

    @cached_property
    def other_edits(self) -> list[str]:
        return [edit.state.id for edit in edits_of(self.id, self.workflows) if edit != self.edit]

    def opening(self) -> tuple[str, Base]:
        address, base = self.address, Base(version=self.version)
        if not address.workflow:
            if address.template not in STARTERS:
                raise Refused(404, "There is no such template.", "template")
            return STARTERS[address.template].text, base
        opened = self.workflows.get(address.workflow)
        kept = opened if address.version is None else self.workspace.version(address.workflow, address.version)
        if kept is None:
            raise Refused(404, "That version is not kept." if opened else "This workspace has no such workflow.")
        if self.edit is None or self.state is None:
            return to_yaml(content_of(kept.definition)), base
        base = Base(version=self.edit.base, edit_version=self.edit.state.version)
        return to_yaml(content_of(kept.definition, self.state.definition["id"])), base

    def read(self, text: str) -> Json:
        return typed.read_workflow(text, self.workspace.policy_in_force(), self.workflows.keys() - {self.id})

    def is_own(self, draft: Json) -> bool:
        """Under another id, the text makes a new workflow."""
        return str(draft["id"]) == self.id

    def overtaken(self, base: Base, draft: Json) -> Overtaken | None:
        if base.version == self.version or not self.is_own(draft):
            return None
        was, now = (self.workspace.version(self.id, each) for each in (base.version, self.version))
        return Overtaken(was and was.definition, now and now.definition, now)

    def rebased(self, base: Base) -> Base:
        return base.model_copy(update={"version": self.version})

    def once_published(self, draft: Json) -> Json:
        others = [each for id, each in without_edits(self.workflows).items() if id != str(draft["id"])]
        return self._document(self.workspace.policy_in_force(), [*others, with_status(draft, "published")])


def open_sheet(workspace: Workspace, address: Address) -> Sheet:
    return (PolicySheet if address.policy else WorkflowSheet)(workspace, address)
