"""One workspace as its files describe it."""

from collections.abc import Iterable

from flowbrake.applying.faults import Fault, faults_in
from flowbrake.applying.remote import LiveWorkspace
from flowbrake.files import Document
from flowbrake.processors.definitions.platform import Platform, Terms
from flowbrake.processors.definitions.problems import Problem
from flowbrake.processors.definitions.program import Workflow
from flowbrake.processors.language import LANGUAGE
from flowbrake.processors.model.limits import MAX_DEFINITION_MEMORY, MAX_WORKFLOWS, MIB
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.values import same
from flowbrake.processors.workspaces.workspace import BASE_BYTES


class WrittenWorkspace:
    def __init__(self, name: str, platform: Platform | None = None) -> None:
        """`platform` is a scenario's own."""
        self.name = name
        self.platform = platform
        self.documents: list[Document] = []
        self.workflows: dict[str, Workflow] = {}
        self.policy: Json | None = None
        """None leaves the live policy as it is."""
        self._policy_document: Document | None = None
        self._places: dict[str, tuple[Document, int]] = {}

    def add(self, document: Document, policy: Json | None, workflows: dict[int, Workflow]) -> list[Fault]:
        """The parts of one file, with each workflow under its place in the list."""
        problems = []
        self.documents.append(document)
        if policy is not None and self._policy_document is None:
            self.policy, self._policy_document = policy, document
        elif policy is not None and self._policy_document is not None and not same(policy, self.policy):
            first = f"{self._policy_document.file}:{self._policy_document.line_of(('policy',))}"
            problems.append(Problem(("policy",), f"`{self.name}` has another policy at {first}; keep one of them"))
        for n, workflow in workflows.items():
            if workflow.id in self._places:
                other, index = self._places[workflow.id]
                first = f"{other.file}:{other.line_of(('workflows', index, 'id'))}"
                message = f"`{self.name}` has the workflow `{workflow.id}` at {first} too; keep one of them"
                problems.append(Problem(("workflows", n, "id"), message))
            else:
                self.workflows[workflow.id], self._places[workflow.id] = workflow, (document, n)
        return faults_in(document, problems)

    def faults_of(self, workflow: str | None, problems: Iterable[Problem]) -> list[Fault]:
        """Finds the lines of one workflow's problems or, with None, the policy's."""
        if workflow is None:
            document = self._policy_document or self.documents[0]
            return faults_in(document, [Problem(("policy", *path), message) for path, message in problems])
        document, n = self._places[workflow]
        return faults_in(document, [Problem(("workflows", n, *path), message) for path, message in problems])

    def policy_in_force(self, live: LiveWorkspace) -> Json:
        """Once this has been applied."""
        return LANGUAGE.policy_over(live.terms.defaults, live.policy if self.policy is None else self.policy)

    def objections(self, policy: Json) -> dict[str, list[Fault]]:
        """By workflow, what publishing would refuse under that policy in force."""
        layer = LANGUAGE.read_policy(policy)
        found = {id: workflow.objections(layer) for id, workflow in self.workflows.items()}
        return {id: self.faults_of(id, problems) for id, problems in found.items() if problems}

    def excess(self, terms: Terms, added: list[str], staying: list[Workflow]) -> list[Fault]:
        """Names the first of the `added` workflows for which there is no room."""
        limit, memory = room_for_workflows(terms), BASE_BYTES + sum(workflow.memory for workflow in staying)
        for count, id in enumerate(added, len(staying) + 1):
            memory += self.workflows[id].memory
            if count > limit:
                bound = "the limit" if limit == MAX_WORKFLOWS else "the platform's ceiling"
                message = f"`{self.name}` would have {len(staying) + len(added):,} workflows, and {bound} is {limit:,}"
            elif memory > MAX_DEFINITION_MEMORY:
                message = f"`{self.name}` would take more than {MAX_DEFINITION_MEMORY // MIB} MiB once compiled"
            else:
                continue
            return self.faults_of(id, [Problem((), message)])
        return []


def room_for_workflows(terms: Terms) -> int:
    ceiling = terms.ceilings.workflows
    return MAX_WORKFLOWS if ceiling is None else min(ceiling, MAX_WORKFLOWS)
