"""The operator's platform file: a policy that lies under each tenant's, and ceilings that no tenant can lift."""

from typing import Any, Final, NamedTuple

import orjson

from flowbrake.processors.definitions.language import Language
from flowbrake.processors.definitions.problems import InvalidDefinition, Problem
from flowbrake.processors.definitions.settings import is_off
from flowbrake.processors.model.limits import KIB, MAX_INPUT_BYTES
from flowbrake.processors.model.port import Json

MAX_PLATFORM_BYTES: Final = MAX_INPUT_BYTES - 4 * KIB  # it travels as one command


class Ceilings:
    """Of one workspace. None is no ceiling."""

    __slots__ = ("held", "starts_a_minute", "steps_an_hour", "workflows")

    def __init__(self, given: Json) -> None:
        """As `written` gives them."""
        self.steps_an_hour: dict[str, int] = given.get("steps_an_hour", {})
        self.starts_a_minute: int | None = given.get("starts_a_minute")
        self.workflows: int | None = given.get("workflows")
        self.held: int | None = given.get("held")

    def written(self) -> Json:
        return {name: limit for name in self.__slots__ if (limit := getattr(self, name)) not in (None, {})}


class Terms(NamedTuple):
    """What the platform says of one workspace."""

    defaults: Json
    ceilings: Ceilings

    def written(self) -> Json:
        return {"defaults": self.defaults, "ceilings": self.ceilings.written()}


def read_terms(written: Json) -> Terms:
    return Terms(written["defaults"], Ceilings(written["ceilings"]))


class Platform:
    def __init__(self, language: Language, document: Any, *, is_stored: bool = False) -> None:
        """Raises `InvalidDefinition`. What `is_stored` was checked when it came."""
        if not is_stored:
            language.check_platform(document)
            if len(orjson.dumps(document)) > MAX_PLATFORM_BYTES:
                raise InvalidDefinition([Problem((), f"is larger than the limit of {MAX_PLATFORM_BYTES // KIB} KiB")])
        self.document: Json = document
        self._language = language
        self._own: Json = document.get("workspaces") or {}
        self._usual = Terms(document.get("defaults") or {}, Ceilings(_over({}, document.get("ceilings"))))

    def terms_for(self, workspace: str) -> Terms:
        own, usual = self._own.get(workspace), self._usual
        if not own:
            return usual
        defaults = self._language.policy_over(usual.defaults, own.get("defaults") or {})
        return Terms(defaults, Ceilings(_over(usual.ceilings.written(), own.get("ceilings"))))


def _over(below: Json, above: Any) -> Json:
    """Ceilings, without those that are off."""
    if is_off(above):
        return {}
    merged = dict(below)
    for name, limit in (above or {}).items():
        merged[name] = _over(below.get(name, {}), limit) if isinstance(limit, dict) else limit
    return {name: limit for name, limit in sorted(merged.items()) if not is_off(limit)}
