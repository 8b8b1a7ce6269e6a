"""All that a workspace file may say, put together from the guards' settings and the kinds of step."""

from collections.abc import Sequence
from functools import cached_property, lru_cache, reduce
from operator import or_
from typing import Annotated, Any

import orjson
from pydantic import BeforeValidator, Discriminator, Field, Tag, create_model

from flowbrake.processors.definitions.calendars import CALENDARS, MAX_CALENDARS
from flowbrake.processors.definitions.models import Listener, WorkflowModel, WorkspaceModel
from flowbrake.processors.definitions.problems import Id, Strict, validate
from flowbrake.processors.definitions.schedules import ScheduleModel
from flowbrake.processors.definitions.settings import Setting, Settings
from flowbrake.processors.definitions.step import StepKind
from flowbrake.processors.definitions.watches import ONE_KIND, WhenModel
from flowbrake.processors.definitions.written import COUNT, UNSET, as_given, group, or_off
from flowbrake.processors.model.port import Json


class Language:
    def __init__(self, settings: Sequence[Setting[Any]], kinds: Sequence[StepKind], misplaced: dict[str, str]) -> None:
        """`misplaced` has what to say of keys that people take for settings."""
        self.kinds = {kind.do: kind for kind in kinds}
        self.known_settings = [setting for setting in settings if setting.place != "trigger"]
        self._trigger_settings = [setting for setting in settings if setting.place == "trigger"]
        self._misplaced = misplaced | {
            setting.name: f"`{setting.name}` {_WHERE_IT_GOES[setting.place]}"
            for setting in settings
            if setting.place != "anywhere"
        }
        self._settings_of = lru_cache(maxsize=256)(lambda layers: Settings(self.known_settings, orjson.loads(layers)))

    def settings(self, *layers: Json) -> Settings:
        """Most workflows have the same settings. With one object for them all, it stays in the processor's cache."""
        light = [{**layer, CALENDARS.name: True} if layer.get(CALENDARS.name) else layer for layer in layers if layer]
        return self._settings_of(orjson.dumps(light))

    def read_policy(self, policy: object) -> Json:
        """The layer that `settings` takes. Raises `InvalidDefinition`."""
        layer: Json = {} if policy is None else as_given(validate(self._models["PolicyModel"], policy))
        return layer

    def policy_over(self, defaults: Json, policy: Json) -> Json:
        """The one policy that two make together. All three are as they would be written."""
        if not (defaults and policy):
            return policy or defaults
        merged = {**defaults, **policy}
        for setting in self.known_settings:
            if setting.name in defaults and setting.name in policy:
                below, above = defaults[setting.name], policy[setting.name]
                if setting is CALENDARS:  # each is replaced whole
                    merged[setting.name] = dict(list({**above, **below, **above}.items())[:MAX_CALENDARS])
                else:
                    merged[setting.name] = setting.combine(below, above)
        return merged

    def check_platform(self, document: object) -> None:
        validate(self._platform_model, document)

    def platform_schema(self) -> Json:
        return self._platform_model.model_json_schema()

    def read_workflow(self, definition: object) -> WorkflowModel:
        return validate(self._workflow_model, definition)

    def schema(self) -> Json:
        assert self._workflow_model
        WorkspaceModel.model_rebuild(_types_namespace=self._models)
        return WorkspaceModel.model_json_schema()

    @cached_property
    def _workflow_model(self) -> type[WorkflowModel]:
        for model in (*(kind.model for kind in self.kinds.values() if kind.branches or kind.attempts), WorkflowModel):
            model.model_rebuild(_types_namespace=self._models)
        return WorkflowModel

    @cached_property
    def _platform_model(self) -> type[Strict]:
        advice = "a ceiling has no default: give a number, or `off`"
        limit = or_off(COUNT, advice)
        by_kind = group("StepCeilingsModel", **{kind.cap: limit for kind in self.kinds.values() if kind.cap})
        ceilings = group(
            "CeilingsModel", steps_an_hour=or_off(by_kind, advice), starts_a_minute=limit, workflows=limit, held=limit
        )
        terms = {"defaults": self._models["PolicyModel"] | None, "ceilings": or_off(ceilings, advice) | None}
        own: Any = group("TermsModel", **terms) | None
        model: type[Strict] = group("PlatformModel", **terms, workspaces=dict[Id, own] | None)
        model.misplaced = {"policy": "a platform's policy is called `defaults`"} | dict.fromkeys(
            ("workspace", "workflows"), "this belongs in a workspace file, and not in a platform file"
        )
        return model

    @cached_property
    def _models(self) -> dict[str, Any]:
        """What `models` refers to by name."""
        own = [setting for setting in self.known_settings if setting.place == "anywhere"]
        on_trigger: dict[str, Any] = {setting.name: (setting.form | None, None) for setting in self._trigger_settings}
        any_step = reduce(or_, (kind.model for kind in self.kinds.values()))
        actions = {do: kind.model for do, kind in self.kinds.items() if kind.cap is not None and not kind.waits}
        by_event: Any = create_model("TriggerModel", __base__=Listener, **on_trigger, intercept=(bool, False))
        by_event.misplaced = _NOT_WITH_AN_EVENT
        any_trigger = reduce(
            or_,
            (
                Annotated[model, Tag(f"<{key}>")]
                for key, model in zip(_TRIGGER_KEYS, (by_event, WhenModel, ScheduleModel), strict=True)
            ),
        )
        return {
            "AnyAction": Annotated[
                reduce(or_, actions.values()), Field(discriminator="do"), BeforeValidator(self._can_be_tried)
            ],
            "AnyStep": Annotated[any_step, Field(discriminator="do")],
            "TriggerModel": Annotated[any_trigger, Discriminator(_kind_of_trigger)],
            "GuardsModel": self._settings_model("GuardsModel", "One workflow's own settings.", own),
            "PolicyModel": self._settings_model(
                "PolicyModel", "The settings of a whole workspace.", self.known_settings
            ),
        }

    def _can_be_tried(self, action: Any) -> Any:
        do = action.get("do") if isinstance(action, dict) else None
        if isinstance(do, str) and (kind := self.kinds.get(do)) is not None and (kind.cap is None or kind.waits):
            raise ValueError(
                f"`{do}` can't be tried: `action` takes a step that the host carries out, such as `webhook`"
            )
        return action

    def _settings_model(self, name: str, about: str, settings: Sequence[Setting[Any]]) -> type[Strict]:
        fields: dict[str, Any] = {setting.name: (setting.form, UNSET) for setting in settings}
        model: type[Strict] = create_model(name, __base__=Strict, __doc__=about, **fields)
        model.misplaced = self._misplaced
        return model


def _kind_of_trigger(given: Any) -> str:
    """In brackets, so that a problem's place doesn't take it for the key."""
    keys = given if isinstance(given, dict) else {}
    named = next((key for key in _TRIGGER_KEYS if key in keys), None)
    return f"<{named or ('when' if 'for' in keys else 'schedule' if 'timezone' in keys else 'event')}>"


_TRIGGER_KEYS = ("event", "when", "schedule")
_NOT_WITH_AN_EVENT = {
    "when": f"{ONE_KIND}. An event's condition is `where`",
    "schedule": ONE_KIND,
    "cron": "unknown key `cron`; did you mean `schedule`?",
    "for": "`for` goes with `when`",
}
_WHERE_IT_GOES = {"policy": "is for the whole workspace: set it in `policy`", "trigger": "is set on a trigger"}
