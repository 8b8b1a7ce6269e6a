"""The trigger `when`: a condition on a record's remembered fields, which must hold for some time."""

from typing import Annotated, ClassVar, Self

from pydantic import Field, model_validator

from flowbrake.processors.definitions.calendars import unknown_calendar
from flowbrake.processors.definitions.conditions import compile_condition
from flowbrake.processors.definitions.models import NeededClause
from flowbrake.processors.definitions.paths import Lookup
from flowbrake.processors.definitions.patterns import Patterns
from flowbrake.processors.definitions.problems import Duration, Id, Problem, Strict
from flowbrake.processors.definitions.remembered import REMEMBER, field_read_by
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.values import clip

MAX_WATCHES = 5  # of one workflow, since a record keeps a mark for each that holds
ONE_KIND = "a trigger has one of `event`, `when` and `schedule`: make each a trigger of its own"


class WhenModel(Strict):
    """Fires once each time that the condition has held on a record for so long."""

    misplaced: ClassVar[dict[str, str]] = {
        "schedule": ONE_KIND,
        "where": "`where` goes with `event`: put these clauses in `when`",
    }
    when: Annotated[NeededClause, Field(json_schema_extra={"minProperties": 1})]
    length: Duration = Field(default=0, alias="for")
    calendar: Id | None = None

    @model_validator(mode="after")
    def _has_a_clause(self) -> Self:
        if not self.when:
            raise ValueError("`when` takes a condition, such as {record.status: pending}")
        return self


class Watch:
    """`index` is its place among all the workflow's triggers."""

    def __init__(
        self, workflow: str, index: int, model: WhenModel, problems: list[Problem], patterns: Patterns
    ) -> None:
        self.workflow = workflow
        self.index = index
        self.when = model.when
        self.length = model.length
        self.calendar = model.calendar
        self.condition = compile_condition(model.when, ("triggers", index, "when"), problems, patterns)

    def objections(self, policy: Json) -> list[Problem]:
        place, remembered = ("triggers", self.index), tuple(policy.get(REMEMBER.name, ()))
        faults = {lookup.path: _unwatchable(lookup, remembered) for lookup in self.condition.lookups()}
        found = [Problem((*place, "when"), fault) for fault in faults.values() if fault is not None][:10]
        if (fault := unknown_calendar(self.calendar, policy)) is not None:
            found.append(Problem((*place, "calendar"), fault))
        return found


def _unwatchable(lookup: Lookup, remembered: tuple[str, ...]) -> str | None:
    path = clip(lookup.path, 80)
    if lookup.path == "event.subject" or field_read_by(lookup, remembered) is not None:
        return None
    if lookup.names_a_field:
        return f"`{path}` would never have a value: add `{path.split('.')[1]}` to `policy.remember`"
    if lookup.names_a_calendar:
        return f"`when` can't watch `{path}`: give the trigger a `calendar`, or test it in `conditions`"
    return f"`when` reads the record, and no event: write `record.{path.removeprefix('event.').removeprefix('data.')}`"
