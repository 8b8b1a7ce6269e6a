"""Compiles a workflow into a flat program: its steps in written order, each knowing which comes next."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Final

import orjson

from flowbrake.processors.definitions import models
from flowbrake.processors.definitions.calendars import unknown_calendar
from flowbrake.processors.definitions.conditions import Condition, compile_condition
from flowbrake.processors.definitions.language import Language
from flowbrake.processors.definitions.paths import Context
from flowbrake.processors.definitions.patterns import Patterns
from flowbrake.processors.definitions.problems import InvalidDefinition, Path, Problem, unknown
from flowbrake.processors.definitions.readings import Opening
from flowbrake.processors.definitions.schedules import MAX_SCHEDULES, Schedule, ScheduleModel
from flowbrake.processors.definitions.step import Step
from flowbrake.processors.definitions.watches import MAX_WATCHES, Watch, WhenModel
from flowbrake.processors.definitions.written import as_given
from flowbrake.processors.model.events import AUTOMATION, Event
from flowbrake.processors.model.limits import KIB, MAX_DEPTH, MAX_INPUT_BYTES, MAX_STEP_NESTING, MAX_WORKFLOW_STEPS
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.values import nests_deeper
from flowbrake.processors.model.work import Meter, OverBudget, count_values

PLACEHOLDERS_IN_A_UNIT: Final = 16

# What a compiled definition takes in memory, roughly. It decides what may be published, so no real size is asked for.
BYTES_A_VALUE: Final = 100
BYTES_A_PATH: Final = 300
BYTES_A_TRIGGER: Final = 800
BYTES_A_STEP: Final = 1500


class Trigger:
    """What a workflow listens for: in `triggers`, or in `cancel_on`."""

    def __init__(self, workflow: str, index: int, model: models.Listener, condition: Condition | None) -> None:
        self.workflow = workflow
        self.index = index
        self.model = model
        self.event = model.event
        self.where = model.where or {}
        self.condition = condition
        self.throttle: int | None = getattr(model, "throttle", None) or None
        self.intercept: bool = getattr(model, "intercept", False)
        paths = [lookup.path for lookup in condition.lookups()] if condition else []
        self.names_auto_reply = "auto_reply" in paths or "event.data.auto_reply" in paths

    def matches(self, event: Event, context: Context, meter: Meter) -> bool | None:
        """For an event of its type. None where the meter doesn't allow finding out."""
        try:
            return self.condition is None or self.condition.holds(event, context, meter)
        except OverBudget:
            return None


class Workflow:
    def __init__(self, language: Language, definition: Any, policy: Json) -> None:
        """Raises `InvalidDefinition`. `policy` is as `Language.read_policy` gives it."""
        data_memory = _measure(definition)
        model = _validate(language, definition)
        problems: list[Problem] = []
        patterns = Patterns()
        self.language = language
        self.definition: Json = definition
        self.id = model.id
        self.tag = AUTOMATION + model.id
        self.status: str = model.status
        self.published = model.status == "published"
        self.is_shadow = model.status == "shadow"
        self.low = model.priority == "low"
        self.guards: Json = as_given(model.guards) or {}
        self.settings = language.settings(policy, self.guards)
        self.mode: str = model.mode
        self.has_a_mode = model.mode != "parallel"
        written = list(enumerate(model.triggers or []))
        self.triggers = _listeners(model.id, model.triggers or [], "triggers", problems, patterns)
        self.watches = [Watch(model.id, n, it, problems, patterns) for n, it in written if isinstance(it, WhenModel)]
        self.schedules = [Schedule(n, it) for n, it in written if isinstance(it, ScheduleModel)]
        if len(self.watches) > MAX_WATCHES or len(self.schedules) > MAX_SCHEDULES:
            limits = f"{MAX_WATCHES} triggers with `when`, and {MAX_SCHEDULES} with `schedule`"
            problems.append(Problem(("triggers",), f"a workflow has at most {limits}"))
        self.cancel_on = _listeners(model.id, model.cancel_on or [], "cancel_on", problems, patterns)
        self.conditions = _condition(model.conditions, ("conditions",), problems, patterns)
        self.openings: dict[int, Opening] = {}  # by trigger, each made at its first start
        self.usual_opening = ""  # the text of the first of those, once it is known to be always the same
        self.steps = _Compiler(language, problems, patterns).compile(model.steps, definition["steps"])
        self.step_named = {step.id: step for step in self.steps if step.tried_by is None}
        self.speaks = any(step.kind.sender for step in self.steps)
        self.calls = frozenset(step.model.workflow for step in self.steps if step.kind.calls)
        self.can_answer = self.speaks or bool(self.calls)
        self.has_effects = bool(self.calls) or any(step.cap for step in self.steps)
        self.creates_records = any(step.creates_a_record for step in self.steps)
        if problems:
            raise InvalidDefinition(problems)
        self.memory = data_memory + self._program_memory() + patterns.memory

    def objections(self, policy: Json) -> list[Problem]:
        """Why it can't be published. One that is stored loads all the same: its policy may have changed since."""
        found = [problem for watch in self.watches for problem in watch.objections(policy)]
        for step in self.steps:
            if (missing := unknown_calendar(step.calendar, policy)) is not None:
                found.append(Problem((*step.path, "calendar"), f"step `{step.id}`: {missing}"))
            faults = [*step.params.faults, *(step.subject.faults if step.subject else ())]
            found += [Problem((*step.path, *it.place_in(step.spec)), f"step `{step.id}`: {it}") for it in faults]
        return found

    def _program_memory(self) -> int:
        triggers = [*self.triggers, *self.cancel_on]
        conditions = [self.conditions, *(it.condition for it in triggers), *(it.condition for it in self.steps)]
        conditions += [watch.condition for watch in self.watches]
        paths = sum(len(condition.lookups()) for condition in conditions if condition is not None)
        paths += sum(step.count_placeholders() for step in self.steps)
        listening = len(triggers) + len(self.watches) + len(self.schedules)
        return BYTES_A_STEP * (1 + len(self.steps)) + BYTES_A_TRIGGER * listening + BYTES_A_PATH * paths


def _measure(definition: Any) -> int:
    """The memory that it takes as plain data."""
    if nests_deeper(definition, MAX_DEPTH - 2):  # a command puts it two levels down
        raise InvalidDefinition([Problem((), f"is nested more than {MAX_DEPTH} levels deep")])
    try:
        text: bytes = orjson.dumps(definition)
    except TypeError as error:
        raise InvalidDefinition([Problem((), f"holds something that JSON can't: {error}")]) from None
    if (size := len(text)) > MAX_INPUT_BYTES:
        raise InvalidDefinition([Problem((), f"has {size:,} bytes, and the limit is {MAX_INPUT_BYTES // KIB} KiB")])
    return size * (2 if text.isascii() else 6) + BYTES_A_VALUE * count_values(text)


def _validate(language: Language, definition: Any) -> models.WorkflowModel:
    try:
        return language.read_workflow(definition)
    except InvalidDefinition as error:
        raise InvalidDefinition([_naming_its_step(definition, problem) for problem in error.problems]) from None


def _naming_its_step(node: Any, problem: Problem) -> Problem:
    name = None
    for holder, part in zip((None, *problem.path), problem.path, strict=False):
        node = node.get(part) if isinstance(node, dict) else node[part]
        if holder in ("steps", "then", "else") and isinstance(node, dict):
            name = node.get("id") or node.get("do")
    return problem if name is None else Problem(problem.path, f"step `{str(name)[:80]}`: {problem.message}")


def _condition(mapping: Json | None, path: Path, problems: list[Problem], patterns: Patterns) -> Condition | None:
    return compile_condition(mapping, path, problems, patterns) if mapping else None


def _listeners(
    workflow: str, given: Sequence[Any], key: str, problems: list[Problem], patterns: Patterns
) -> list[Trigger]:
    return [
        Trigger(workflow, n, model, _condition(model.where, (key, n, "where"), problems, patterns))
        for n, model in enumerate(given)
        if isinstance(model, models.Listener)
    ]


class _Compiler:
    def __init__(self, language: Language, problems: list[Problem], patterns: Patterns) -> None:
        self._language = language
        self._problems = problems
        self._patterns = patterns
        self._steps: list[Step] = []
        self._kinds: Counter[str] = Counter()
        self._arms: dict[int, tuple[list[Step], list[Step]]] = {}

    def compile(self, given: list[Any], specs: list[Json]) -> list[Step]:
        top = self._add_list(given, specs, ("steps",), [])
        self._link(top, len(self._steps))
        self._aim_jumps()
        for step in self._steps:
            if step.kind.verify is not None and (fault := step.kind.verify(step, self._steps)) is not None:
                self._refuse(step, fault)
        return self._steps

    def _refuse(self, step: Step, message: str, *key: str) -> None:
        self._problems.append(Problem((*step.path, *key), f"step `{step.id}`: {message}"))

    def _add_list(
        self, given: list[Any], specs: list[Json], path: Path, enclosing: list[tuple[str, str]]
    ) -> list[Step]:
        steps = []
        for n, (model, spec) in enumerate(zip(given, specs, strict=True)):
            self._kinds[model.do] += 1
            id = model.id or f"{model.do}-{self._kinds[model.do]}"
            step = Step(self._language.kinds[model.do], len(self._steps), id, spec, model, (*path, n))
            step.enclosing = enclosing
            if self._kinds.total() > MAX_WORKFLOW_STEPS:
                self._refuse(step, f"a workflow has at most {MAX_WORKFLOW_STEPS} steps")
                raise InvalidDefinition(self._problems)
            if len(enclosing) > MAX_STEP_NESTING:
                self._refuse(step, f"branches are nested at most {MAX_STEP_NESTING} deep")
                raise InvalidDefinition(self._problems)
            steps.append(step)
            self._steps.append(step)
            self._compile_arguments(step)
            if step.kind.branches:
                then = self._add_arm(step, "then", model.then)
                self._arms[step.index] = (then, self._add_arm(step, "else", model.otherwise or []))
            elif step.kind.attempts:
                then = [self._add_action(step)]
                self._arms[step.index] = (then, self._add_arm(step, "else", model.otherwise or []))
        return steps

    def _add_action(self, attempt: Step) -> Step:
        model, path = attempt.model.action, (*attempt.path, "action")
        kind = self._language.kinds[model.do]
        action = Step(kind, len(self._steps), model.id or attempt.id, attempt.spec["action"], model, path)
        action.enclosing, action.tried_by = attempt.enclosing, attempt
        self._steps.append(action)
        self._compile_arguments(action)
        return action

    def _add_arm(self, branch: Step, arm: str, given: list[Any]) -> list[Step]:
        enclosing = [*branch.enclosing, (branch.id, arm)]
        return self._add_list(given, branch.spec.get(arm) or [], (*branch.path, arm), enclosing)

    def _compile_arguments(self, step: Step) -> None:
        if (key := step.kind.condition) is not None:
            found: list[Problem] = []
            step.condition = _condition(step.spec.get(key), (), found, self._patterns)
            self._problems.extend(
                Problem((*step.path, key, *path), f"step `{step.id}`: {message}") for path, message in found
            )
        if step.kind.prepare is not None:
            step.kind.prepare(step)
        step.weight = step.count_placeholders() // PLACEHOLDERS_IN_A_UNIT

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
            if step.tried_by is None and indexes.setdefault(step.id, step.index) != step.index:
                self._refuse(step, "another step has this id; each needs its own", *(["id"] if step.named else []))
        for step in self._steps:
            if step.jumps_to is not None:
                step.target = indexes.get(step.jumps_to)
                if step.target is None:
                    self._refuse(step, unknown("step", step.jumps_to, indexes), "step")
