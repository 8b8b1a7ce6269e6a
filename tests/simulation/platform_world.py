"""The family of seeds with an operator: ceilings and defaults, stops, shadow, erasure and deletion."""

from collections import defaultdict

import orjson

from flowbrake.processors.model.limits import HOUR
from tests.simulation import language_world, promises
from tests.simulation.language_world import NEEDED, LanguageWorld
from tests.simulation.log import kind_of, time_of
from tests.simulation.workspaces import WORKFLOWS, some
from tests.simulation.world import HELD, NAMES


class Definitions(language_world.Definitions):
    def policy(self, chance):
        return super().policy(chance) | some(chance, 0.15, shadow=("on", "off"))

    def workflow(self, chance, id):
        return super().workflow(chance, id) | some(chance, 0.35, status=("shadow",))


def _terms(chance):
    by_kind = some(chance, 0.7, **dict.fromkeys(promises.DEFAULT_CAPS, (0, 1, 3, "off")))
    ceilings = some(chance, 0.5, steps_an_hour=(by_kind,), starts_a_minute=(1, 3, "off"), held=(4, 50))
    defaults = some(chance, 0.25, preset=("adaptive",), hold_for=("1h",), shadow=("on",), cooldown=("off",))
    return {"defaults": defaults, "ceilings": ceilings}


class PlatformWorld(LanguageWorld):
    definitions = Definitions()

    def _wind_up(self):
        self._platform({})
        for name in NAMES:
            self._order(name, "operator", "workspace.resume")
        super()._wind_up()

    def _moves(self):
        operating = {self._govern: 4, self._stop: 3, self._erase: 3, self._switch: 2, self._delete: 0.4}
        return super()._moves() | operating

    def _order(self, name, source, type, **data):
        command = {"id": f"c{len(self._sent)}", "workspace": name, "type": type, "source": source, "data": data}
        self._send(name, "commands", orjson.dumps(command))

    def _platform(self, document):
        self._order("", "operator", "platform.set", platform=document)

    def _govern(self, name):
        self._platform(_terms(self._chance) | some(self._chance, 0.3, workspaces=({name: _terms(self._chance)},)))

    def _stop(self, name):
        source = self._chance.choice(("operator", "user:admin"))
        if self._chance.random() < 0.4:
            self._order(name, source, "workspace.pause")
        else:
            self._order(name, source, "workspace.resume", held=self._chance.choice(HELD))

    def _erase(self, name):
        self._command(name, "record.erase", **self._chance.choice(({"party": "pat"}, {"subject": "r0"})))

    def _switch(self, name):
        old = self._chance.choice([definition for (owner, _), definition in self._definitions.items() if owner == name])
        self._publish(name, old | {"status": "published" if old.get("status") == "shadow" else "shadow"})

    def _delete(self, name):
        self._command(name, "workspace.delete")
        self._command(name, "policy.set", policy=NEEDED)
        self._publish(name, self.definitions.workflow(self._chance, WORKFLOWS[0]))

    @staticmethod
    def check_outputs(script, events, floors):
        promises.check_ids_and_faults(events)
        for name in NAMES:
            own = [event for event in events if event["workspace"] == name]
            promises.every_execution_ends_once(own)
            _nothing_leaves_a_stop_or_shadow(own)
            _no_ceiling_is_passed(name, own, [event for event in events if event["type"] == "platform.changed"])


def _nothing_leaves_a_stop_or_shadow(events):
    in_shadow, is_stopped = {event["data"]["execution"] for event in events if event["data"].get("shadow")}, False
    for event in events:
        if event["type"].startswith("workspace."):
            is_stopped = event["type"] == "workspace.paused"
        elif event["type"].startswith("step."):
            assert not is_stopped, f"a step left a stopped workspace: {event}"
            assert event["data"]["execution"] not in in_shadow, f"a step left shadow: {event}"


def _no_ceiling_is_passed(name, events, changes):
    """By the terms that have held since before a step, and of the steps since they began."""
    sent = defaultdict(list)
    for event in events:
        now = time_of(event)
        if event["type"] == "workspace.deleted":
            sent.clear()
        earlier = [change for change in changes if time_of(change) <= now]
        if not event["type"].startswith("step.") or not earlier or time_of(earlier[-1]) == now:
            continue
        platform, kind = earlier[-1]["data"]["platform"], kind_of(event)
        layers = (platform, platform.get("workspaces", {}).get(name, {}))
        limit = {key: it for layer in layers for key, it in layer.get("ceilings", {}).get("steps_an_hour", {}).items()}
        times = sent[earlier[-1]["id"], kind]
        times.append(now)
        if limit.get(kind, "off") != "off":
            assert sum(now - time < HOUR for time in times) <= limit[kind], f"a ceiling was passed by {event}"
