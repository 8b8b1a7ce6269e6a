"""Reads one workspace's outputs as a user could: which settings were in force, and what an admin had picked out."""

from collections import defaultdict
from datetime import datetime
from functools import lru_cache

import orjson

UNITS = {"s": 1000, "m": 60_000, "h": 3_600_000, "d": 86_400_000}
CAP_KINDS = {"send_email": "email", "notify": "notification", "webhook": "webhook"} | dict.fromkeys(
    ("send_message", "ai_reply", "ask_question"), "message"
)


def time_of(event):
    return _milliseconds(event["time"])


@lru_cache(1024)
def _milliseconds(text):
    return round(datetime.fromisoformat(text).timestamp() * 1000)


def length(text):
    return int(text[:-1]) * UNITS[text[-1]]


def kind_of(step):
    return CAP_KINDS.get(step["type"].removeprefix("step."), "update")


class Log:
    """Iterate over it for the events. Its methods tell how things stood at the event in hand."""

    def __init__(self, inputs, events):
        self.events = events
        self.inputs = {}  # by id: the first arrival, and the event
        for input in inputs:
            event = orjson.loads(input.value)
            self.inputs.setdefault(event.get("id"), (input.at, event))
        self.entries = {each["data"]["execution"]: each for each in events if each["type"].startswith("execution.")}
        self.commands = [
            (place, time_of(each), self.inputs[each["data"]["command"]][1])
            for place, each in enumerate(events)
            if each["type"] == "command.accepted"
        ]

    def __iter__(self):
        self._policy, self._own, self._holds = {}, {}, defaultdict(dict)
        self.changed_at = 0  # when settings last did
        for place, event in enumerate(self.events):
            type, data, self.now = event["type"], event["data"], time_of(event)
            if type == "policy.changed":
                self._policy, self.changed_at = data["policy"], self.now
            elif type == "workflow.published":
                self._own[data["workflow"]], self.changed_at = data["definition"].get("guards", {}), self.now
            elif type == "execution.held":
                self._holds[data["execution"]].setdefault(data["reason"], (place, self.now))
            yield event

    @property
    def is_adaptive(self):
        return self._policy.get("preset") == "adaptive"

    def workflow_of(self, event):
        return self.entries[event["data"]["execution"]]["data"]["workflow"]

    def setting(self, workflow, name, classic, adaptive):
        """Given each preset's default."""
        value = adaptive if self.is_adaptive else classic
        for layer in (self._policy, self._own[workflow]):
            above = layer.get(name, value)
            value = {**value, **above} if isinstance(value, dict) and isinstance(above, dict) else above
        return value

    def first_held(self, event):
        """Its execution's first hold: where in the log, and when."""
        return min(self._holds[event["data"]["execution"]].values(), default=None)

    def was_picked(self, event, type, *reasons):
        """Whether such a command named its execution, once that was held. Without `reasons`, any hold will do."""
        entry, holds = self.entries[event["data"]["execution"]], self._holds[event["data"]["execution"]]
        reasons = holds.keys() & set(reasons or holds)
        facts = {**entry, "workflow": entry["data"]["workflow"], "event_source": entry["data"]["initiated_by"]}
        return bool(reasons) and any(
            command["type"] == type
            and place > self.first_held(event)[0]
            and at <= self.now
            and command["data"].get("reason") in (None, *reasons)
            and all(
                facts.get(key) == value
                for key, value in command["data"].items()
                if key not in ("reason", "held_before")
            )
            for place, at, command in self.commands
        )
