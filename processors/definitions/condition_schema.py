"""The grammar of conditions as JSON Schema, for editors. `compile_condition` is what checks them."""

from typing import Any, Final

from pydantic import GetJsonSchemaHandler
from pydantic_core import CoreSchema, core_schema

from flowbrake.processors.model.port import Json

_ORDERED: Final = {"type": ["number", "string"]}
_OPERATORS: Final = {
    "eq": {},
    "ne": {},
    **dict.fromkeys(("gt", "gte", "lt", "lte"), _ORDERED),
    "in": {"type": "array"},
    "contains": {},
    "starts_with": {"type": "string"},
    "exists": {"type": "boolean"},
    "matches": {"type": "string", "description": "A regular expression in RE2's syntax, sought anywhere in the text."},
    "same_as": {"type": "string", "minLength": 1, "description": "Another path, whose value it must equal."},
    "ignore_case": {"type": "boolean", "description": "The operators beside it take no notice of letter case."},
}
_REFERENCE: Final = "flowbrake.Condition"


class ConditionSchema:
    """Annotates a mapping that is a condition."""

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> Json:
        reference: dict[str, Any] = handler(
            core_schema.definitions_schema(
                core_schema.definition_reference_schema(_REFERENCE), [core_schema.any_schema(ref=_REFERENCE)]
            )
        )
        several = {"type": "array", "items": dict(reference)}
        handler.resolve_ref_schema(reference).update(
            description="Holds when all its entries do. A key is a path, with a value to equal or with operators.",
            type="object",
            properties={"any": several, "all": several, "not": dict(reference)},
            # These two keywords pass whatever is no mapping, as a literal must.
            additionalProperties={"properties": _OPERATORS, "additionalProperties": False},
        )
        return reference
