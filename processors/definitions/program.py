"""Compiles a workflow into a flat program: its steps in written order, each knowing which comes next."""

import sys
from collections import Counter
from collections.abc import Sequence
from typing import Any, Final

import orjson

from flowbrake.processors.definitions import models
from flowbrake.processors.definitions.conditions import Condition, compile_condition
from flowbrake.processors.definitions.problems import InvalidDefinition, Path, Problem, unknown, validate
from flowbrake.processors.definitions.setting_models import written
from flowbrake.processors.definitions.settings import shared_settings
from flowbrake.processors.definitions.templates import Template, compile_template
from flowbrake.processors.model.events import AUTOMATION
from flowbrake.processors.model.limits import KIB, MAX_DEPTH, MAX_INPUT_BYTES, MAX_STEP_NESTING, MAX_WORKFLOW_STEPS
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.values import nests_deeper, to_json

CAP_KINDS: Final = {
    "send_message": "message",
    "ai_reply": "message",
    "ask_question": "message",
    "send_email": "email",
    "notify": "notification",
    "webhook": "webhook",
    "update_field": "update",
    "add_tag": "update",
    "remove_tag": "update",
    "create_record": "update",
    "log_activity": "update",
    "custom": "update",
}
SENDERS: Final = {"ai_reply": "ai", "send_message": "system", "ask_question": "system", "send_email": "system"}
WAITS: Final = ("wait", "goal", "ask_question")
CALLS: Final = ("trigger_workflow", "start_workflow")


class Trigger:
    """What a workflow listens for: in `triggers`, or in `cancel_on`."""

    def __init__(self, workflow: str, index: int, model: models.Listener, condition: Condition | None) -> None:
        self.workflow = workflow
        self.index = index
        self.event = model.event
        self.where = model.where or {}
        self.condition = condition
        self.throttle: int | None = getattr(model, "throttle", None) or None
        self.intercept: bool = getattr(model, "intercept", False)
        paths = [part.lookup.path for part in condition.comparisons()] if condition else []
        self.names_auto_reply = "auto_reply" in paths or "event.data.auto_reply" in paths


class Step:
    """`next`, `then`, `otherwise` and `target` are indexes into the program; its length is the end."""

    def __init__(self, index: int, id: str, spec: Json, model: Any, path: Path) -> None:
        self.index = index
        self.id = id
        self.do = sys.intern(spec["do"])
        self.spec = spec
        self.model = model
        self.path = path
        self.named: bool = model.id is not None
        self.cap = CAP_KINDS.get(self.do)
        self.id_json = to_json(id)
        self.sender = SENDERS.get(self.do)
        self.sender_json = to_json(self.sender)
        self.next = 0
        self.then: int | None = None
        self.otherwise: int | None = None
        self.target: int | None = None
        self.sibling: int | None = None  # the one written next in the same list
        self.enclosing: list[tuple[str, str]] = []  # (branch, arm), from the outside in
        self.condition: Condition | None = None
        self.params = Template(None)
        self.subject: Template | None = None
        self.entry: Json = {"id": id, "do": self.do, "status": "ok", "reason": None}
        self.entry_json = to_json(self.entry)

    def successors(self) -> list[int]:
        if self.then is not None and self.otherwise is not None:
            return [self.then, self.otherwise]
        if self.target is None:
            return [] if self.do == "stop" else [self.next]
        return [self.target] if self.do == "go_to" and self.model.max_laps is None else [self.target, self.next]


class Workflow:
    def __init__(self, definition: Any, policy: Json) -> None:
        """Raises `InvalidDefinition`. `policy` is as `setting_models.written` gives it."""
        self.size = _measure(definition)
        model = _validate(definition)
        problems: list[Problem] = []
        self.definition: Json = definition
        self.id = model.id
        self.tag = AUTOMATION + model.id
        self.published = model.status == "published"
        self.low = model.priority == "low"
        self.guards: Json = written(model.guards) or {}
        self.settings = shared_settings(policy, self.guards)
        self.triggers = _listeners(model.id, model.triggers or [], "triggers", problems)
        self.cancel_on = _listeners(model.id, model.cancel_on or [], "cancel_on", problems)
        self.conditions = _condition(model.conditions, ("conditions",), problems)
        self.steps = _Compiler(problems).compile(model.steps, definition["steps"])
        self.step_named = {step.id: step for step in self.steps}
        self.can_answer = any(step.cap in ("message", "email") or step.do in CALLS for step in self.steps)
        if problems:
            raise InvalidDefinition(problems)


def _measure(definition: Any) -> int:
    if nests_deeper(definition, MAX_DEPTH - 2):  # a command puts it two levels down
        raise InvalidDefinition([Problem((), f"is nested more than {MAX_DEPTH} levels deep")])
    try:
        size = len(orjson.dumps(definition))
    except TypeError as error:
        raise InvalidDefinition([Problem((), f"holds something that JSON can't: {error}")]) from None
    if size > MAX_INPUT_BYTES:
        raise InvalidDefinition([Problem((), f"has {size:,} bytes, and the limit is {MAX_INPUT_BYTES // KIB} KiB")])
    return size


def _validate(definition: Any) -> models.WorkflowModel:
    try:
        return validate(models.WorkflowModel, definition)
    except InvalidDefinition as error:
        raise InvalidDefinition([_naming_its_step(definition, problem) for problem in error.problems]) from None


def _naming_its_step(node: Any, problem: Problem) -> Problem:
    name = None
    for holder, part in zip((None, *problem.path), problem.path, strict=False):
        node = node.get(part) if isinstance(node, dict) else node[part]
        if holder in ("steps", "then", "else") and isinstance(node, dict):
            name = node.get("id") or node.get("do")
    return problem if name is None else Problem(problem.path, f"step `{str(name)[:80]}`: {problem.message}")


def _condition(mapping: Json | None, path: Path, problems: list[Problem]) -> Condition | None:
    return compile_condition(mapping, path, problems) if mapping else None


def _listeners(workflow: str, given: Sequence[models.Listener], key: str, problems: list[Problem]) -> list[Trigger]:
    return [
        Trigger(workflow, n, model, _condition(model.where, (key, n, "where"), problems))
        for n, model in enumerate(given)
    ]


class _Compiler:
    def __init__(self, problems: list[Problem]) -> None:
        self._problems = problems
        self._steps: list[Step] = []
        self._kinds: Counter[str] = Counter()
        self._arms: dict[int, tuple[list[Step], list[Step]]] = {}

    def compile(self, given: list[Any], specs: list[Json]) -> list[Step]:
        top = self._add_list(given, specs, ("steps",), [])
        self._link(top, len(self._steps))
        self._aim_jumps()
        for step in self._steps:
            if step.do == "go_to" and self._loops_without_waiting(step):
                self._refuse(step, "this loop never waits: put a `wait`, `goal` or `ask_question` on every way round")
        return self._steps

    def _refuse(self, step: Step, message: str, *key: str) -> None:
        self._problems.append(Problem((*step.path, *key), f"step `{step.id}`: {message}"))

    def _add_list(
        self, given: list[Any], specs: list[Json], path: Path, enclosing: list[tuple[str, str]]
    ) -> list[Step]:
        steps = []
        for n, (model, spec) in enumerate(zip(given, specs, strict=True)):
            self._kinds[model.do] += 1
            step = Step(len(self._steps), model.id or f"{model.do}-{self._kinds[model.do]}", spec, model, (*path, n))
            step.enclosing = enclosing
            if step.index == MAX_WORKFLOW_STEPS:
                self._refuse(step, f"a workflow has at most {MAX_WORKFLOW_STEPS} steps")
                raise InvalidDefinition(self._problems)
            if len(enclosing) > MAX_STEP_NESTING:
                self._refuse(step, f"branches are nested at most {MAX_STEP_NESTING} deep")
                raise InvalidDefinition(self._problems)
            steps.append(step)
            self._steps.append(step)
            self._compile_arguments(step)
            if step.do == "branch":
                then = self._add_arm(step, "then", model.then)
                self._arms[step.index] = (then, self._add_arm(step, "else", model.otherwise or []))
        return steps

    def _add_arm(self, branch: Step, arm: str, given: list[Any]) -> list[Step]:
        enclosing = [*branch.enclosing, (branch.id, arm)]
        return self._add_list(given, branch.spec.get(arm) or [], (*branch.path, arm), enclosing)

    def _compile_arguments(self, step: Step) -> None:
        if step.cap is not None:
            own = ("id", "do", "subject", *(("save_as", "timeout") if step.do == "ask_question" else ()))
            step.params = compile_template({key: value for key, value in step.spec.items() if key not in own})
            step.subject = None if step.model.subject is None else compile_template(step.model.subject)
        elif step.do == "wait":
            step.params = compile_template(step.model.until)
        elif step.do in ("branch", "goal"):
            key = "if" if step.do == "branch" else "where"
            found: list[Problem] = []
            step.condition = _condition(step.spec.get(key), (), found)
            self._problems.extend(
                Problem((*step.path, key, *path), f"step `{step.id}`: {message}") for path, message in found
            )

    def _link(self, steps: list[Step], after: int) -> int:
        """Returns where the list begins."""
        following = after
        for step in reversed(steps):
            step.next = following
            step.sibling = None if step is steps[-1] else following
            if step.index in self._arms:
                then, otherwise = self._arms[step.index]
                step.then, step.otherwise = self._link(then, following), self._link(otherwise, following)
            following = step.index
        return following

    def _aim_jumps(self) -> None:
        indexes: dict[str, int] = {}
        for step in self._steps:
            if indexes.setdefault(step.id, step.index) != step.index:
                self._refuse(step, "another step has this id; each needs its own", *(["id"] if step.named else []))
        for step in self._steps:
            if step.do in ("jump_to", "go_to"):
                step.target = indexes.get(step.model.step)
                if step.target is None:
                    self._refuse(step, unknown("step", step.model.step, indexes), "step")

    def _loops_without_waiting(self, go_to: Step) -> bool:
        seen = {len(self._steps)}
        ahead = [] if go_to.target is None else [go_to.target]
        while ahead:
            index = ahead.pop()
            if index not in seen and self._steps[index].do not in WAITS:
                seen.add(index)
                ahead.extend(self._steps[index].successors())
        return go_to.index in seen
