"""Writes a random script while it runs it, undisturbed, so that the host can answer what the engine asks for."""

import orjson

from flowbrake.processors.engine import Engine
from flowbrake.processors.model.limits import DAY, HOUR, MINUTE, SECOND
from flowbrake.processors.model.port import BULK_STEPS, STEPS
from flowbrake.state.memory import MemoryStore
from tests.simulation import promises, workspaces
from tests.simulation.script import Input, Settle, result_of
from tests.simulation.workspaces import EVENT_TYPES, FIELDS, TAGS, VALUES, WITNESS, WORKFLOWS

START = 1_767_603_600_000  # 2026-01-05T09:00:00Z
NAMES = ("w", "w1:a")  # the second begins as the first one's keys do
MOVES = (*[16] * 15, 100)  # most scripts are short, since a seed's worth is in its new workspace
PAUSES = (0, 0, 0, 0, 1, 300, SECOND, 5 * SECOND, 20 * SECOND, MINUTE, 70 * SECOND, 8 * MINUTE)
LONG_PAUSES = (HOUR, 25 * HOUR)
HELD = ("release", "discard", "latest")
MIRRORS = {
    "step.update_field": "field.changed",
    "step.add_tag": "tag.added",
    "step.remove_tag": "tag.removed",
    "step.create_record": "record.created",
    "step.log_activity": "activity.logged",
}


class World:
    """All due work is done before each input, as in `run`. An `orderly` world sends nothing to the low topic."""

    definitions = workspaces
    lengths = MOVES
    check_outputs = staticmethod(promises.check_outputs)

    def __init__(self, chance, *, orderly):
        self.script = []
        self.setup = 0  # how many inputs it took to define the workspaces
        self._chance, self._orderly = chance, orderly
        self._engine = Engine(MemoryStore())
        self._outputs = []
        self._now = START
        self._sent = []
        self._steps = []  # that the host has yet to answer
        self._executions = []
        self._definitions = {}

    def play(self):
        chance = self._chance
        for name, count in zip(NAMES, (chance.randint(2, 4), 1), strict=True):
            self._command(name, "policy.set", policy=self.definitions.policy(chance))
            self._command(name, "workflow.publish", definition=WITNESS)
            for id in WORKFLOWS[:count]:
                self._publish(name, self.definitions.workflow(chance, id))
        self.setup = len(self._sent)
        moves = self._moves()
        for move in chance.choices(list(moves), list(moves.values()), k=chance.choice(self.lengths)):
            self._now += chance.choice(LONG_PAUSES if chance.random() < 0.03 else PAUSES)
            move(NAMES[chance.random() < 0.2])
        self._wind_up()
        return result_of(self._engine, self._outputs)

    def to_the_end(self):
        """All outputs, until nothing is left to happen."""
        self._do(Settle(self._now + 1000 * DAY))
        return self._outputs

    def _wind_up(self):
        """Ends what would go on for ever."""

    def _moves(self):
        """Each with its weight."""
        moves = {self._event: 9, self._echo: 7, self._admin: 6, self._again: 1.5, self._chat: 0.5, self._junk: 0.2}
        return moves | {self._pile: 0.2}

    def _do(self, call):
        self.script.append(call)
        call.apply(self._engine)
        outputs = self._engine.take_outputs()
        self._outputs += outputs
        for topic, _, value, label in outputs:
            if topic in (STEPS, BULK_STEPS):
                self._steps.append(value)
            elif label.startswith(("waiting", "held", "paused_by_failure")):
                self._executions.append(value)

    def _send(self, name, lane, value):
        self._now += lane == "commands"  # or it would go before the events of that millisecond
        self._do(Settle(self._now))
        self._sent.append((name, lane, value))
        self._do(Input(name, lane, len(self._sent), self._now, value))

    def _mutation(self, name, type, **attributes):
        event = {"id": f"e{len(self._sent)}", "workspace": name, "type": type, **attributes}
        is_low = self._chance.random() < 0.15
        if is_low and self._orderly:
            event["priority"] = "low"
        self._send(name, "low" if is_low and not self._orderly else "regular", orjson.dumps(event))

    def _command(self, name, type, **data):
        command = {"id": f"c{len(self._sent)}", "workspace": name, "type": type, "source": "user:admin", "data": data}
        self._send(name, "commands", orjson.dumps(command))

    def _publish(self, name, definition):
        self._definitions[name, definition["id"]] = definition
        self._command(name, "workflow.publish", definition=definition)

    def _event(self, name):
        chance = self._chance
        type = "record.archived" if chance.random() < 0.05 else chance.choice(EVENT_TYPES)
        data = {"n": chance.randrange(4), "tag": chance.choice(TAGS), "text": "hello", "field": chance.choice(FIELDS)}
        data |= {"old": chance.choice(VALUES), "new": chance.choice(VALUES), "auto_reply": chance.random() < 0.05}
        if chance.random() < 0.05:
            data["long"] = "x" * 8000
        record = chance.randrange(3)
        more = {"conversation": f"c{record}", "party": "pat"} if chance.random() < 0.7 else {}
        if chance.random() < 0.5:
            more["time"] = self._now + chance.choice((0, -HOUR, 5 * MINUTE))
        source = chance.choice(("user:ann", "contact", "contact", "api:sync", "system", "automation:a"))
        self._mutation(name, type, source=source, subject=f"r{record}", data=data, **more)

    def _echo(self, name):
        """The host reports a step: with its cause, with only its tag, or with neither."""
        if not self._steps:
            return self._event(name)
        chance = self._chance
        step = orjson.loads(self._steps.pop(chance.choice((-1, -1, -1, 0))))
        params = step["data"]["params"]
        carried = chance.choice((("source", "cause"), ("source", "cause"), ("source",), ()))
        kept = {key: step[key] for key in ("subject", "conversation", "party", *carried) if key in step}
        type = MIRRORS.get(step["type"], "message.received")
        self._mutation(
            step["workspace"], type, **{"source": "api:sync", **kept}, data={**params, "new": params.get("value")}
        )

    def _chat(self, name):
        """A correspondent that writes at an even pace, falls silent, and writes again."""
        for pause in (70, 70, 70, 70, self._chance.choice((70, 400, 4000))):
            self._now += pause * SECOND
            self._mutation(name, "message.received", source="contact", conversation="c0", party="pat", subject="r0")

    def _pile(self, name):
        """Held work, of which some is on one record, and what an admin does about it."""
        self._command(name, "workflow.pause", workflow="a")
        for record in (0, 1, 2, 0, 3):
            self._command(name, "workflow.start", workflow="a", subject=f"r{record}")
        self._command(name, "workflow.resume", workflow="a", held=self._chance.choice((*HELD, "latest")))

    def _again(self, _):
        self._send(*self._chance.choice(self._sent[-8:]))

    def _junk(self, name):
        self._send(name, "regular", orjson.dumps({"workspace": name}))

    def _admin(self, name):
        chance = self._chance
        id = chance.choice([id for owner, id in self._definitions if owner == name])
        match chance.randrange(16):
            case 0:
                self._publish(name, self.definitions.workflow(chance, chance.choice(WORKFLOWS)))
            case 1:
                old = self._definitions[name, id]
                self._publish(
                    name, {**old, "steps": chance.choice((old["steps"][:-1], [*old["steps"], {"do": "stop"}]))}
                )
            case 2:
                self._command(name, chance.choice(("workflow.delete", "workflow.pause")), workflow=id)
            case 3:
                self._command(name, "workflow.pause", workflow=id)
            case 4 | 5 | 6:
                raised = {"hourly_caps": self.definitions.caps(chance)} if chance.random() < 0.3 else {}
                self._command(name, "workflow.resume", workflow=id, held=chance.choice(HELD), **raised)
            case 7 | 8:
                self._command(
                    name, "breaker.reset", held=chance.choice(HELD), to=chance.choice(("half_open", "closed"))
                )
            case 9:
                self._command(name, "policy.set", policy=self.definitions.policy(chance))
            case 10:
                self._command(name, "workflow.start", workflow=id, subject="r0", conversation="c0", data={"n": 2})
            case 11 | 12:
                subjects = [f"r{chance.randrange(5)}" for _ in range(chance.randint(2, 7))]
                self._command(name, "workflow.start", workflow=id, subjects=subjects)
            case 13 if self._executions:
                entry = orjson.loads(chance.choice(self._executions[-5:]))
                type = chance.choice(("execution.cancel", "execution.restart"))
                self._command(entry["workspace"], type, execution=entry["data"]["execution"])
            case _:
                on = chance.choice(({}, {"subject": "r0"}))
                self._command(name, chance.choice(("execution.cancel", "execution.restart")), workflow=id, **on)
