"""Which steps can make a `when` begin to hold, or cease to.

A step can if the condition may come out so after its write, and the write may have turned one of the comparisons that
way. So adding the tag `reminded` leads to no `when` that only asks for the absence of `exempt`.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any, Final

from flowbrake.analysis.effects import Effect
from flowbrake.analysis.partial import UNKNOWN, foresee, is_settled, may_give, path_of, value_at
from flowbrake.analysis.table import Effects, EventTable
from flowbrake.processors.definitions.conditions import Caseless, Combination, Comparison, Condition, Not
from flowbrake.processors.definitions.paths import descend
from flowbrake.processors.definitions.program import Trigger, Workflow
from flowbrake.processors.definitions.watches import Watch
from flowbrake.processors.model.values import MISSING
from flowbrake.processors.pipeline.remembering import TAGS

ADDS: Final = {"tag.added": True, "tag.removed": False}


class _Writes(EventTable):
    """Steps that write one field, by what the record then holds."""

    def __init__(self, effects: list[Effect], field: str, remembered: tuple[str, ...]) -> None:
        super().__init__(effects, self._value_after)
        self._field, self._remembered = field, remembered

    def _value_after(self, effect: Effect, path: str) -> Any:
        return _read(self._remembered, {self._field: effect.known.get("new", UNKNOWN)}, effect, path)

    def may_turn(self, comparison: Comparison, outcome: bool) -> Effects:
        paths = (lookup.path for lookup in comparison.lookups())
        reads_it = any(_is_within(path, self._field) for path in paths)
        return self.compare(comparison, outcome) if reads_it else frozenset()


class _Tagging(_Writes):
    """Steps that add a tag, or those that remove one. Either leaves the other tags as they were."""

    def __init__(self, effects: list[Effect], adds: bool, remembered: tuple[str, ...]) -> None:
        super().__init__(effects, TAGS, remembered)
        self._adds = adds
        self._events = EventTable(effects)

    def compare(self, comparison: Comparison, outcome: bool) -> Effects:
        if outcome != self._adds and (is_that_tag := tag_asked_for(comparison)) is not None:
            return self._events.compare(is_that_tag, False)
        return super().compare(comparison, outcome)

    def may_turn(self, comparison: Comparison, outcome: bool) -> Effects:
        if (is_that_tag := tag_asked_for(comparison)) is None:
            return super().may_turn(comparison, outcome)
        return self._events.compare(is_that_tag, True) if outcome == self._adds else frozenset()


def tag_asked_for(comparison: Comparison) -> Comparison | None:
    """For `record.tags contains …`, the test of a tag event for that tag."""
    if comparison.lookup.path != f"record.{TAGS}" or not comparison.name.startswith("contains"):
        return None
    return (Caseless if isinstance(comparison, Caseless) else Comparison)("tag", "eq", comparison.operand)


class Writers:
    """All the steps of a workspace that write what it remembers."""

    def __init__(self, effects: list[Effect], remembered: tuple[str, ...]) -> None:
        by_write: dict[tuple[str, str], list[Effect]] = defaultdict(list)
        for effect in effects:
            for field in _fields_written(effect, remembered):
                by_write[effect.via, field].append(effect)
        self._writes = [
            _Tagging(some, ADDS[via], remembered) if via in ADDS else _Writes(some, field, remembered)
            for (via, field), some in by_write.items()
        ]
        # On a record that the engine hasn't seen, a `when` begins with the first write, whichever field that is of.
        called = {effect.step.model.workflow for effect in effects if not effect.is_event}
        writes = [effect for some in by_write.values() for effect in some]
        workflows = {effect.workflow for effect in writes if effect.workflow.id not in called}
        informed = {workflow for workflow in workflows if _starts_on_known_records(workflow, remembered)}
        firsts = [effect for effect in writes if effect.record != "same" or effect.workflow not in informed]
        self._first_writes = EventTable(firsts, partial(_after_first_write, remembered))
        made = [effect for effect in effects if remembered and effect.via == "record.created"]
        self._creations = EventTable(made, partial(_after_creation, remembered))

    def may_begin(self, watch: Watch) -> Effects:
        on_new_records = (table.may_pass(watch.condition) for table in (self._first_writes, self._creations))
        return self._may_turn(watch.condition, True).union(*on_new_records)

    def may_end(self, watch: Watch) -> Effects:
        return self._may_turn(watch.condition, False)

    def _may_turn(self, condition: Condition, outcome: bool) -> Effects:
        found: set[Effect] = set()
        leaves = list(_leaves(condition, outcome))
        for writes in self._writes:
            if turning := frozenset().union(*(writes.may_turn(*leaf) for leaf in leaves)):
                found |= turning & writes.select(condition, outcome)
        return frozenset(found)


def _leaves(condition: Condition, outcome: bool) -> Iterator[tuple[Comparison, bool]]:
    """Each comparison, with the outcome of it that helps the whole towards this one."""
    if isinstance(condition, Comparison):
        yield condition, outcome
    elif isinstance(condition, Combination):
        for part in condition.parts:
            yield from _leaves(part, outcome != isinstance(condition, Not))


def _fields_written(effect: Effect, remembered: tuple[str, ...]) -> list[str]:
    if effect.via in ADDS:
        return [TAGS] if TAGS in remembered else []
    if effect.via != "field.changed":
        return []
    if is_settled(field := effect.known["field"]):
        return [field] if field in remembered else []
    return [name for name in remembered if may_give(True, Comparison("field", "eq", name), field)]


def _starts_on_known_records(workflow: Workflow, remembered: tuple[str, ...]) -> bool:
    def is_folded(trigger: Trigger) -> bool:
        if trigger.event == "field.changed":
            required = trigger.condition.required() if trigger.condition else []
            return any(path_of(it) == "field" and it.name == "eq" and it.operand in remembered for it in required)
        return trigger.event == "record.created" or (trigger.event in ADDS and TAGS in remembered)

    return (
        bool(workflow.triggers or workflow.watches)
        and not workflow.schedules
        and all(map(is_folded, workflow.triggers))
    )


def _is_within(path: str, field: str) -> bool:
    return f"{path}.".startswith(f"record.{field}.")


def _read(remembered: tuple[str, ...], fields: dict[str, Any], effect: Effect, path: str) -> Any:
    """The value at a path of a `when`, where no more is known of the record than these fields."""
    if path == "event.subject":
        return value_at(effect.known, path)
    names = [name for name in remembered if _is_within(path, name)]
    value = fields.get(names[0], UNKNOWN) if len(names) == 1 else UNKNOWN
    if value is UNKNOWN:
        return value
    return descend(value, path.removeprefix(f"record.{names[0]}").split(".")[1:])


def _after_first_write(remembered: tuple[str, ...], effect: Effect, path: str) -> Any:
    written = _fields_written(effect, remembered)
    value = effect.known["new"] if is_settled(effect.known.get("field", UNKNOWN)) else UNKNOWN
    if effect.via in ADDS and is_settled(tag := effect.known["tag"]):
        value = [tag] if ADDS[effect.via] else []
    return _read(remembered, dict.fromkeys(remembered, MISSING) | dict.fromkeys(written, value), effect, path)


def _after_creation(remembered: tuple[str, ...], effect: Effect, path: str) -> Any:
    """The host may fill in the fields that the step leaves out."""
    given = {name: foresee(value) for name, value in effect.parameters.items() if name in remembered}
    return _read(remembered, given, effect, path)
