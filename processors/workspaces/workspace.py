"""One tenant as the engine holds it: its policy, its workflows, and a ledger of what it has in hand."""

from typing import Any, Final, NotRequired, TypedDict, cast

from xxhash import xxh32_intdigest

from flowbrake.processors.definitions.calendars import read_calendars
from flowbrake.processors.definitions.platform import Terms, read_terms
from flowbrake.processors.definitions.program import Workflow
from flowbrake.processors.definitions.settings import SHADOW
from flowbrake.processors.definitions.triggers import TriggerIndex
from flowbrake.processors.definitions.watches import Watch
from flowbrake.processors.model.calendar import Calendar
from flowbrake.processors.model.limits import KIB, MAX_ID_LENGTH, MAX_WORKFLOWS
from flowbrake.processors.model.lineage import code_of
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.values import fingerprint, to_json
from flowbrake.processors.tables import keys
from flowbrake.processors.tables.busy import BusyRow
from flowbrake.processors.tables.counters import Counts
from flowbrake.processors.tables.table import ExpiringTable, OrderedTable, Owner, Table
from flowbrake.processors.workspaces.ledger import LEDGERS, Ledger
from flowbrake.processors.workspaces.partition import Partition

BASE_BYTES: Final = 4 * KIB  # of memory, with no workflow
MAX_CREATIONS: Final = 64
TWIN_SCOPE: Final = "~"
TWIN_MARK: Final = "~" * (MAX_ID_LENGTH + 1)  # before a twin's name in the agenda; no tenant's is so long


FormerLengths = dict[str, list[list[Any]]]
"""For each wait that was edited: the serial of the last timer before each edit, and its length until then."""


class WorkflowRow(TypedDict):
    definition: Json
    version: int
    paused: str | None
    raised_caps: Json
    former_lengths: NotRequired[FormerLengths]


class Standing(TypedDict, total=False):
    """What few workspaces have, and so is kept out of the ledger."""

    terms: Json
    """Where they are not the platform's present ones."""
    stopped_by: str
    resumed_at: int
    twin: Json
    """What its twin has been given, while it has one."""


STANDINGS: Final = Table[Standing]("3")
POLICIES: Final = Table[Json]("Y")  # as it was written
WORKFLOWS: Final = OrderedTable[WorkflowRow]("W")  # by code
WORKFLOW_COUNTS: Final = ExpiringTable[Counts]("n")  # by workflow; the caps and the breaker each count their own in it
WORKSPACE_COUNTS: Final = ExpiringTable[Counts]("b")  # the breaker's `live` and `paced`
CEILING_COUNTS: Final = ExpiringTable[Counts]("4")  # of the workspace
LEARNED: Final = ExpiringTable[Json]("h")  # by workflow: its peaks of each kind of step


class Deployed(Workflow):
    """A workflow in its workspace, with its version and what an admin or a cap has done to it."""

    def __init__(self, workspace: "Workspace", definition: Any) -> None:
        super().__init__(workspace.partition.language, definition, workspace.policy)
        self.as_source = f'"source":{to_json(self.tag)},"workspace":{to_json(workspace.id)}'  # in its outputs
        self.as_named = ""
        self._is_in_twin = workspace.live is not None
        self.published = self.published or (self._is_in_twin and self.is_shadow)
        self.listens = self._starts_here()
        self._version = 0
        self.version = 0
        self.paused: str | None = None  # the reason with which it holds
        self.raised_caps: Json = {}  # those that `workflow.resume` set
        self.former_lengths: FormerLengths = {}
        self.scope = workspace.scope + keys.part(self.id)
        self.code = workspace.code_of(self.id)
        self.counts = BusyRow(WORKFLOW_COUNTS, self.scope)
        self.learned = BusyRow(LEARNED, self.scope)
        self.marks: dict[str, Watch] = {}
        """Its `when` triggers, by the mark that each leaves on a record. A mark follows the condition."""
        for watch in self.watches:
            mark = self.code + fingerprint(watch.when)[:8]
            self.marks[mark + str(sum([other.startswith(mark) for other in self.marks]))] = watch

    @property
    def version(self) -> int:
        return self._version

    @version.setter
    def version(self, version: int) -> None:
        self._version = version
        self.as_named = f'"workflow":{to_json(self.id)},"version":{version}'

    def apply(self, policy: Json) -> None:
        raised = {"hourly_caps": self.raised_caps} if self.raised_caps else {}
        self.settings = self.language.settings(policy, self.guards, raised)
        self.listens = self._starts_here()

    def _starts_here(self) -> bool:
        """A workflow in shadow is started only in the twin, and any other only in the live workspace."""
        return self.published and self._is_in_twin == (self.is_shadow or SHADOW.of(self.settings))


class Workspace(Owner):
    def __init__(self, partition: Partition, id: str, live: "Workspace | None" = None) -> None:
        """Given the `live` one, this is its *twin*, in which shadow work runs on rows of its own."""
        self.salt = "" if live is None else TWIN_SCOPE  # keeps a twin's keys and ids apart from the live ones
        super().__init__(partition.overlay, partition.expiry, self.salt + keys.part(id))
        self.partition = partition
        self.id = id
        self.name = id if live is None else TWIN_MARK + id
        self.live = live
        self.loaded_twin: Workspace | None = None
        self.for_twin: Json | None = None  # where the twin is to get the input in hand, what goes with it
        self.key = id.encode()
        self.seed = xxh32_intdigest(self.key)
        self.now = partition.clock  # the engine's clock, for the work in hand
        self.rescheduled = False  # its entry in the agenda may be out of date
        self.counts = BusyRow(WORKSPACE_COUNTS, self.scope)
        self.ceiling_counts = BusyRow(CEILING_COUNTS, self.scope)
        self._ledger_key = LEDGERS.key(self.scope)
        stored = LEDGERS.get(self, self._ledger_key)
        self.ledger: Ledger = stored if isinstance(stored, Ledger) else Ledger(**stored or {})
        self.written_policy: Json = (POLICIES.get(self, POLICIES.key(self.scope)) if stored else None) or {}
        self.standing: Standing = (STANDINGS.get(self, STANDINGS.key(self.scope)) if stored else None) or {}
        self.stopped_by: str | None = self.standing.get("stopped_by")
        self.has_a_twin = "twin" in self.standing
        pinned = self.standing.get("terms")
        self.terms = partition.platform.terms_for(id) if pinned is None else read_terms(pinned)
        self.ceilings = self.terms.ceilings
        self.policy = self.policy_with(self.written_policy)
        self.settings = partition.language.settings(self.policy)
        self.workflows: dict[str, Deployed] = {}
        self.names: dict[str, str] = {}  # of workflows, by code
        self.memory = BASE_BYTES
        self._index: Listeners | None = None
        self._calendars: dict[str, Calendar] | None = None
        for key in WORKFLOWS.scan(self, WORKFLOWS.key(self.scope), MAX_WORKFLOWS) if stored else ():
            self._load(WORKFLOWS.require(self, key))

    def _load(self, row: WorkflowRow) -> None:
        workflow = Deployed(self, row["definition"])
        workflow.version, workflow.paused, workflow.raised_caps = row["version"], row["paused"], row["raised_caps"]
        workflow.former_lengths = row.get("former_lengths", {})
        if workflow.raised_caps:
            workflow.apply(self.policy)
        self._add(workflow)

    def _add(self, workflow: Deployed) -> None:
        self.workflows[workflow.id] = workflow
        self.names[workflow.code] = workflow.id
        self.memory += workflow.memory
        self._index = None

    def code_of(self, workflow_id: str) -> str:
        return code_of(keys.part(self.id) + workflow_id)

    def save_ledger(self) -> None:
        LEDGERS.put(self, self._ledger_key, self.ledger)

    def save_workflow(self, workflow: Deployed) -> None:
        key = WORKFLOWS.key(self.scope, workflow.code)
        row: WorkflowRow = {
            "definition": workflow.definition,
            "version": workflow.version,
            "paused": workflow.paused,
            "raised_caps": workflow.raised_caps,
        }
        if workflow.former_lengths:
            row["former_lengths"] = workflow.former_lengths
        if self.workflows.get(workflow.id) is workflow:
            WORKFLOWS.put(self, key, row)
            return
        if workflow.id in self.workflows:
            self.remove_workflow(self.workflows[workflow.id])
        WORKFLOWS.add(self, key, row)
        self._add(workflow)

    def remove_workflow(self, workflow: Deployed) -> None:
        WORKFLOWS.delete(self, WORKFLOWS.key(self.scope, workflow.code))
        del self.workflows[workflow.id], self.names[workflow.code]
        self.memory -= workflow.memory
        self._index = None

    def save_standing(self) -> None:
        self.stopped_by, self.has_a_twin = self.standing.get("stopped_by"), "twin" in self.standing
        key = STANDINGS.key(self.scope)
        if self.standing:
            STANDINGS.put(self, key, cast("Standing", dict(sorted(self.standing.items()))))
        elif STANDINGS.get(self, key) is not None:
            STANDINGS.delete(self, key)

    def stop(self, by: str | None) -> None:
        """None resumes it."""
        if self.live is None:
            self.partition.stopped += (by is not None) - (self.stopped_by is not None)
        if by is not None:
            self.standing["stopped_by"] = by
        elif self.standing.pop("stopped_by", None) is not None:
            self.standing["resumed_at"] = self.now
        self.save_standing()

    def policy_with(self, written: Json) -> Json:
        """What would be in force if that were the workspace's own, as `Language.read_policy` gives it."""
        language = self.partition.language
        merged = language.policy_over(self.terms.defaults, written)
        return language.read_policy(merged) if merged else {}

    def save_policy(self, written: Json, terms: Terms) -> None:
        if written is not self.written_policy:
            POLICIES.put(self, POLICIES.key(self.scope), written)
        if self.live is None and terms.written() == self.partition.platform.terms_for(self.id).written():
            self.standing.pop("terms", None)
        else:
            self.standing["terms"] = terms.written()
        self.save_standing()
        self._apply(written, terms)

    def follow_platform(self) -> None:
        """Takes the terms that it would have if it were loaded now."""
        terms = self.partition.platform.terms_for(self.id)
        if "terms" not in self.standing and terms.written() != self.terms.written():
            self._apply(self.written_policy, terms)

    def _apply(self, written: Json, terms: Terms) -> None:
        self.written_policy, self.terms, self.ceilings = written, terms, terms.ceilings
        self.policy = self.policy_with(written)
        self.settings = self.partition.language.settings(self.policy)
        self._calendars = self._index = None
        for workflow in self.workflows.values():
            workflow.apply(self.policy)

    @property
    def memory_with_twin(self) -> int:
        return self.memory if self.loaded_twin is None else self.memory + self.loaded_twin.memory

    @property
    def twin(self) -> "Workspace":
        if self.loaded_twin is None:
            self.loaded_twin = Workspace(self.partition, self.id, self)
        return self.loaded_twin

    def workflow_or_remains(self, id: str, version: int) -> Deployed:
        """A deleted workflow's executions still get their last entry, which needs no more than this."""
        workflow = self.workflows.get(id)
        if workflow is None:
            workflow = Deployed(self, {"id": id, "steps": []})
            workflow.version = version
        return workflow

    @property
    def calendars(self) -> dict[str, Calendar]:
        if self._calendars is None:
            self._calendars = read_calendars(self.policy)
        return self._calendars

    @property
    def listeners(self) -> "Listeners":
        if self._index is None:
            self._index = Listeners(list(self.workflows.values()))
        return self._index


class Listeners:
    """Who may care about an event, so that one that concerns nobody costs no read."""

    def __init__(self, workflows: list[Deployed]) -> None:
        self.triggers = TriggerIndex(trigger for one in workflows if one.listens for trigger in one.triggers)
        self.cancel_on = TriggerIndex(trigger for one in workflows for trigger in one.cancel_on)
        watching = sorted([one for one in workflows if one.marks], key=lambda one: one.id)
        self.watches = {mark: watch for one in watching for mark, watch in one.marks.items()}
        self.marks = list(self.watches)
        self.awaited = {step.awaits for one in workflows for step in one.steps if step.awaits is not None}
        shadowed = [
            trigger for one in workflows if one.status != "draft" and not one.listens for trigger in one.triggers
        ]
        canceling = [trigger for one in workflows for trigger in one.cancel_on]
        self.heard_in_twin = {trigger.event for trigger in shadowed + canceling} | self.awaited
        made = {tuple(sorted(step.params.value)) for one in workflows for step in one.steps if step.creates_a_record}
        self.creations = sorted(made - {()}, key=lambda names: (-len(names), names))[:MAX_CREATIONS]
        """The names of the parameters with which steps make records."""
