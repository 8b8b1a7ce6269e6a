"""Triggers and conditions, in words."""

from typing import Final

import orjson

from flowbrake.processors.model.clock import format_duration, parse_duration
from flowbrake.processors.model.port import Json
from flowbrake.processors.pipeline import timetable

OPERATORS: Final = {
    "eq": "is",
    "ne": "is not",
    "gt": ">",
    "gte": "≥",
    "lt": "<",
    "lte": "≤",
    "in": "is one of",
    "contains": "contains",
    "starts_with": "starts with",
    "matches": "matches",
    "same_as": "is the same as",
    "exists": "exists",
}
IGNORE_CASE: Final = "ignore_case"


def describe_trigger(trigger: Json) -> str:
    if "schedule" in trigger:
        return f'the schedule "{trigger["schedule"]}" in {trigger.get("timezone") or "UTC"}'
    if "when" in trigger:
        return f"when {describe_condition(trigger['when'])}{_how_long(trigger)}"
    text = str(trigger.get("event"))
    if where := trigger.get("where"):
        text += f" where {describe_condition(where)}"
    return text


def describe_start(entry: Json, definition: Json | None) -> str | None:
    """The trigger that an execution's first entry names, as the version of that time has it. None if it names none."""
    data, triggers = entry["data"], (definition or {}).get("triggers") or []
    if (index := data.get("trigger")) is not None:
        return describe_trigger(triggers[index]) if index < len(triggers) else f"number {index + 1} of that version"
    if data["initiated_by"] == timetable.SOURCE and data["parent"] is None:
        return " or ".join(describe_trigger(each) for each in triggers if "schedule" in each) or "a schedule"
    return None


def _how_long(watch: Json) -> str:
    length, calendar = parse_duration(watch.get("for") or 0), watch.get("calendar")
    if not length:
        return f", once the calendar {calendar} is open" if calendar else ""
    # Three days of open time would mislead, where the file says 72h.
    written = watch["for"] if isinstance(watch["for"], str) else format_duration(length)
    return f", for {written}" + (f" of open time in the calendar {calendar}" if calendar else "")


def name_trigger(trigger: Json) -> str:
    """For a list of workflows, which has no room for conditions."""
    if "schedule" in trigger:
        return f"schedule {trigger['schedule']}"
    return "a record's state" if "when" in trigger else str(trigger.get("event"))


def describe_condition(condition: Json) -> str:
    """A condition in words: `field is "stage" and amount ≥ 1000`."""
    clauses = []
    for key, value in condition.items():
        if key in ("any", "all") and isinstance(value, list):
            clauses.append("(" + (" or " if key == "any" else " and ").join(map(describe_condition, value)) + ")")
        elif key == "not" and isinstance(value, dict | list):
            clauses.append(f"not {describe_condition({'all': value if isinstance(value, list) else [value]})}")
        elif isinstance(value, dict) and value and value.keys() <= {*OPERATORS, IGNORE_CASE}:
            case = " in any case" if value.get(IGNORE_CASE) else ""
            clauses += [_compare(key, name, operand, case) for name, operand in value.items() if name != IGNORE_CASE]
        else:
            clauses.append(_compare(key, "eq", value))
    return " and ".join(clauses)


def _compare(path: str, operator: str, operand: object, case: str = "") -> str:
    if operator == "exists":
        return f"{path} exists" if operand else f"{path} is missing"
    return f"{path} {OPERATORS[operator]} {operand if operator == 'same_as' else orjson.dumps(operand).decode()}{case}"
