"""A world that also plays what the adaptive guards look for: robots, feeds, fights, floods, an admin who is told."""

import orjson

from flowbrake.processors.model.limits import DAY, HOUR, MINUTE, SECOND
from flowbrake.processors.model.port import NOTIFICATIONS, STEPS
from tests.simulation import adaptive_workspaces
from tests.simulation.adaptive_workspaces import answerer
from tests.simulation.script import Settle
from tests.simulation.workspaces import CAP_KINDS, some
from tests.simulation.world import World

HOLDS = (
    *("loop", "loop_probe", "repeats", "tug_of_war", "old_news", "recursion", "depth", "cascade_budget"),
    *("frequency_cap", "party_share", "party_flood", "cap_paced"),
    *("rate_cap", "paused", "breaker", "paced", "ping_pong"),
)
ROOMY = dict.fromkeys(CAP_KINDS, 1000)
UNHINDERED = {"hourly_caps": ROOMY, **dict.fromkeys(("cooldown", "dedup", "burst", "debounce", "ping_pong"), False)}
WEBHOOK = {"do": "webhook", "url": "/"}
VOICES = ("message.received", "record.updated")


class AdaptiveWorld(World):
    definitions = adaptive_workspaces
    lengths = (*[10] * 19, 60)

    def _moves(self):
        scenes = (self._fight, self._flood, self._nag, self._import, self._breed, self._window)
        return super()._moves() | {self._held: 3, self._heed: 2, self._robot: 1.8} | dict.fromkeys(scenes, 0.5)

    def _outside(self, name, type, subject, source="api:sync", *, data=None, **attributes):
        """Always regular, so that it is answered in time."""
        event = {"id": f"e{len(self._sent)}", "workspace": name, "type": type, "source": source, "subject": subject}
        self._send(name, "regular", orjson.dumps({**event, "data": data or {}, **attributes}))

    def _steps_of(self, workflow, since):
        steps = (orjson.loads(value) for topic, _, value, _ in self._outputs[since:] if topic == STEPS)
        return [step for step in steps if step["data"]["workflow"] == workflow]

    def _await_step(self, workflow, since, deadline):
        """Lets time pass until the workflow has taken a step, or until the deadline."""
        while not (steps := self._steps_of(workflow, since)) and self._now < deadline:
            due = self._engine.next_due
            self._now = deadline if due is None else max(self._now, min(due, deadline))
            self._do(Settle(self._now))
        return steps

    def _robot(self, name):
        """It replies to each answer, or writes whatever we do. It may tire, and may come back unprompted."""
        chance = self._chance
        voice, lap = chance.choice(VOICES), chance.choice((40, 10 * SECOND, 3 * MINUTE, 5 * HOUR))
        step = {"do": "ai_reply"} if voice == "message.received" else WEBHOOK
        self._publish(name, answerer(chance, "bot", voice, step, **UNHINDERED if chance.random() < 0.8 else {}))
        moves_on, replies = chance.random() < 0.2, chance.choice((1, 1, 1, 1, 2))

        def speak(text="I am away"):
            who = {"party": "robot", "conversation": "c9"} if voice == "message.received" else {}
            subject = f"new{len(self._sent)}" if moves_on else "r9"
            self._outside(name, voice, subject, "contact" if who else "api:sync", data={"text": text}, **who)

        is_feed = chance.random() < 0.25
        for _ in range(10 if is_feed else chance.choice((7, 8, 16, 16, 16))):
            said = len(self._outputs)
            for _ in range(replies):
                speak()
            if chance.random() < 0.03:
                chance.choice((self._admin, self._held))(name)
            if not is_feed and not self._await_step("bot", said, self._now + 40 * max(lap, SECOND)):
                break
            self._now += lap
        for text in chance.choices(("I am away", "I am back", "Is anyone there"), k=chance.choice((0, 1, 4))):
            self._now += chance.choice((0, lap, 4 * lap))
            speak(text)
        if chance.random() < 0.5:
            self._heed(name)
            speak()

    def _scene(self, name, definition, times, pauses, send):
        """One workflow, one kind of event again and again, and perhaps an admin who acts in the middle of it."""
        chance = self._chance
        self._publish(name, definition)
        pause = chance.choice(pauses)
        for number in range(times):
            self._now += pause
            send(number)
            if chance.random() < 0.1:
                chance.choice((self._heed, self._held))(name)

    def _fight(self, name):
        step, type, data = self._chance.choice(
            (
                (
                    {"do": "update_field", "field": "owner", "value": "ann"},
                    "field.changed",
                    {"field": "owner", "new": 0},
                ),
                ({"do": "add_tag", "tag": "hot"}, "tag.removed", {"tag": "hot"}),
            )
        )
        keeper = answerer(self._chance, "keeper", type, step)
        self._scene(name, keeper, 6, (MINUTE, 20 * HOUR), lambda _: self._outside(name, type, "r8", data=data))

    def _flood(self, name):
        """Of one party or of many. At the slowest pace it teaches the cap instead."""
        chance = self._chance
        parties, times = chance.choice((1, 1, 50)), chance.choice((9, 9, 30))
        sender = answerer(chance, "sender", "order.placed", chance.choice(({"do": "send_email"}, WEBHOOK)))
        if parties == 1 and chance.random() < 0.5:
            times, sender["guards"] = 26, UNHINDERED | {"party_share": 1, "hourly_caps": dict.fromkeys(CAP_KINDS, 100)}

        def send(n):
            self._outside(name, "order.placed", f"o{n}", data={"n": n}, party=f"p{n % parties}")

        self._scene(name, sender, times, (0, 0, SECOND, 12 * MINUTE), send)

    def _nag(self, name):
        nag = answerer(self._chance, "nag", "bill.due", {"do": "send_email", "text": "Pay"})
        self._scene(name, nag, 5, (5 * SECOND, 2 * MINUTE), lambda _: self._outside(name, "bill.due", "r1"))

    def _import(self, name):
        greeter = answerer(self._chance, "greeter", "lead.found", {"do": "add_tag", "tag": "hot"}, {"do": "send_email"})

        def send(n):
            self._outside(name, "lead.found", f"r{n}", time=self._now - self._chance.choice((0, HOUR, 3 * DAY)))

        self._scene(name, greeter, 3, (0, SECOND), send)

    def _breed(self, name):
        """The host reports each record that a step made: with its cause, or only with its parameters."""
        breeder = answerer(self._chance, "breeder", "record.created", {"do": "create_record", "kind": "task"})
        has_cause, said = self._chance.random() < 0.5, len(self._outputs)

        def send(n):
            steps = self._steps_of("breeder", said)
            lineage = {"cause": steps[-1]["cause"]} if steps and has_cause else {}
            self._outside(name, "record.created", f"task{n}", data={"kind": "task"}, **lineage)

        self._scene(name, breeder, 5, (SECOND, 6 * SECOND), send)

    def _window(self, name):
        chance = self._chance
        window = chance.choice(({"cooldown": "1m"}, {"dedup": "1m"}, {"burst": {"limit": 1, "window": "1m"}}))
        steps = {"do": "wait", "for": "30s"}, {"do": "notify"}
        timer = answerer(chance, "timer", "due.moved", *steps, in_window=chance.choice(("drop", "latest")), **window)

        def send(_):
            self._outside(name, chance.choice(("due.moved", "due.moved", "due.met")), "r2", conversation="c2")

        self._scene(name, timer | {"cancel_on": [{"event": "due.met"}]}, 5, (SECOND, 25 * SECOND), send)

    def _held(self, name):
        chance = self._chance
        ids = [id for owner, id in self._definitions if owner == name]
        only = some(chance, 0.3, workflow=ids, reason=HOLDS) | some(
            chance,
            0.1,
            party=("pat", "robot", "p0"),
            subject=("r0", "r1", "r9"),
            conversation=("c0", "c9"),
            event_source=("contact", "api:sync"),
            held_before=(self._now, self._now - MINUTE),
        )
        self._command(name, chance.choice(("held.release", "held.release", "held.discard")), **only)

    def _heed(self, name):
        """The admin takes the action of a recent notification, or releases what it would have discarded."""
        told = [orjson.loads(value) for topic, _, value, _ in self._outputs if topic == NOTIFICATIONS]
        if not (told := [each for each in told if each["data"]["action"]]):
            return self._held(name)
        notice = self._chance.choice([*told[-3:], told[-1]])
        type, data = notice["data"]["action"]["type"], notice["data"]["action"]["data"]
        if type == "held.discard" and self._chance.random() < 0.5:
            type = "held.release"
        self._command(notice["workspace"], type, **data)
