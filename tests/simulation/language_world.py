"""The family of seeds whose rules know the record, the calendar and what became of a step."""

import orjson

from flowbrake.processors.model.limits import MINUTE
from flowbrake.processors.model.port import BULK_STEPS, STEPS
from tests.simulation import adaptive_workspaces, workspaces
from tests.simulation.workspaces import FIELDS, LENGTHS, TAGS, VALUES, some
from tests.simulation.world import NAMES, World

DESK = {"timezone": "Europe/Berlin", "hours": {"mon-fri": ["10:02-10:30", "11:00-17:00"]}}
NEEDED = {"remember": [*FIELDS, "tags", "due"], "calendars": {"desk": DESK}}


def _new_step(chance):
    length = chance.choice(LENGTHS)
    late = some(chance, 0.3, if_past=("stop",))
    match chance.randrange(9):
        case 0 | 1 | 2:
            step = {"do": "try", "action": workspaces.action(chance), "timeout": length, "save_as": "answer"}
            return step | some(chance, 0.6, retries=(1, 4), backoff=("1s", "2m"), **{"else": ([{"do": "notify"}],)})
        case 3 | 4:
            return {"do": "wait", "until": "{{ record.due }}", **late}
        case 5:
            return {"do": "wait", "calendar": "desk", **chance.choice(({"for": length}, {"until": "open"}))}
        case 6:
            return {"do": "wait", "for": "{{ n }}m", **late}
        case 7:
            return {"do": "pick", "from": chance.choice((["ann", "bob"], "{{ record.tags }}")), "save_as": "answer"}
        case _:
            kind = chance.choice(({"do": "ask_number", "max": 2}, {"do": "ask_choice", "options": ["Hello"]}))
            return {**kind, "text": "?", "timeout": length}


def _new_trigger(chance):
    if chance.random() < 0.2:
        return {"schedule": chance.choice(("*/9 9 * * *", "3 * * * 1"))}
    field = {f"record.{chance.choice(FIELDS)}": chance.choice((*VALUES, {"exists": True}))}
    tagged = {"record.tags": {"contains": chance.choice(TAGS)}}
    trigger = {"when": chance.choice((field, field, tagged, {"not": tagged}))}
    return trigger | some(chance, 0.7, **{"for": LENGTHS}) | some(chance, 0.2, calendar=("desk",))


class Definitions:
    caps = staticmethod(workspaces.caps)

    def policy(self, chance):
        """Now and then it loses what the workflows rely on."""
        needed = {name: value for name, value in NEEDED.items() if chance.random() < 0.92}
        base = chance.choice((workspaces, adaptive_workspaces)).policy(chance)
        return base | needed | some(chance, 0.2, remember_for=("10m",))

    def workflow(self, chance, id):
        workflow = workspaces.workflow(chance, id) | some(chance, 0.4, mode=("single", "restart", "once"))
        for _ in range(chance.randint(0, 2)):
            workflow["triggers"].insert(chance.randrange(2), _new_trigger(chance))
        workflow["steps"][:0] = [_new_step(chance) for _ in range(chance.randint(1, 2))]
        return workflow


class LanguageWorld(World):
    definitions = Definitions()
    lengths = (30,)

    def _wind_up(self):
        """Takes the schedules away, under a policy that lets every workflow be published."""
        for name in NAMES:
            self._command(name, "policy.set", policy=self.definitions.policy(self._chance) | NEEDED)
        for (name, _), definition in self._definitions.items():
            triggers = [trigger for trigger in definition["triggers"] if "schedule" not in trigger]
            self._command(name, "workflow.publish", definition=definition | {"triggers": triggers})

    def _moves(self):
        return super()._moves() | {self._result: 6, self._due: 4, self._retime: 2}

    def _result(self, name):
        chance = self._chance
        steps = [value for topic, _, value, _ in self._outputs if topic in (STEPS, BULK_STEPS)]
        if not steps:
            return self._event(name)
        step = orjson.loads(chance.choice(steps[-3:]))
        data = {"step": step["id"], "ok": chance.random() < 0.4, "value": "v", "retry": chance.random() < 0.8}
        self._mutation(step["workspace"], "step.result", source="api:host", data=data)

    def _due(self, name):
        due = self._chance.choice((None, *(self._now + minutes * MINUTE for minutes in (-5, 1, 3, 30, 300))))
        subject = f"r{self._chance.randrange(3)}"
        self._mutation(name, "record.updated", source="user:ann", subject=subject, data={"due": due})

    def _retime(self, name):
        old = self._chance.choice([definition for (owner, _), definition in self._definitions.items() if owner == name])
        steps = [step | {"for": self._chance.choice(LENGTHS)} if "for" in step else step for step in old["steps"]]
        self._command(name, "workflow.publish", definition=old | {"steps": steps}, retime=self._chance.random() < 0.7)
