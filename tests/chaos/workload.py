"""What a workspace runs, and the seeded input that it gets.

Every verdict here rests on stored rows and on the order and append times of the input, so a lost or doubled row shows.
None rests on a race between a timer and an input, which a command that overtakes another workspace's backlog may turn.
"""

import itertools
import random

import orjson

from tests.chaos import adaptive_workload as adaptive

SHORT_WAIT_MS = 2000
POLICY = {"dedup": "5s", "cooldown": "10s", "hourly_caps": False, "breaker": False}
BREAKER = {"limit": 1500, "window": "24h", "paced": 1_000_000}


def _workflow(name, on, *steps, **more):
    return {"id": name, "triggers": [{"event": on}], "steps": list(steps), **more}


def _greet(text):
    return _workflow("greet", "record.created", {"do": "send_email", "text": text + " {{ n }}"})


WORKFLOWS = [
    _greet("Hello"),
    _workflow("probe", "probe", {"do": "log_activity"}),
    _workflow("review", "review.due", {"do": "notify"}, {"do": "trigger_workflow", "workflow": "probe"}),
    _workflow(
        "invoice",
        "invoice.due",
        {"do": "webhook", "url": "https://billing.example/{{ n }}"},
        guards={"hourly_caps": {"webhook": 100}},
    ),
    _workflow(
        "nurture",
        "deal.opened",
        {"do": "goal", "event": "deal.won", "save_as": "won"},
        {"do": "update_field", "field": "opened_by", "value": "{{ n }}"},
        cancel_on=[{"event": "deal.lost"}],
    ),
    _workflow(
        "support",
        "message.received",
        {"do": "ask_question", "text": "Which order?", "save_as": "order"},
        {"do": "send_message", "text": "Looking for {{ order }}"},
    ),
]
FOLLOW_UP = _workflow("follow-up", "form.submitted", {"do": "wait", "for": f"{SHORT_WAIT_MS}ms"}, {"do": "notify"})

# type: (share in 1,000, kind of record, how many such records). Few records make windows and waits meet often.
MIX = {
    "page.viewed": (349, "page", 1000),
    "record.created": (300, "contact", 200),
    "form.submitted": (60, "form", 100_000),
    "deal.opened": (50, "deal", 300),
    "deal.won": (30, "deal", 300),
    "deal.lost": (20, "deal", 300),
    "message.received": (60, "chat", 100),
    "invoice.due": (30, "invoice", 500),
    "review.due": (50, "review", 500),
    "redelivered": (50, "", 1),
    "": (1, "nameless", 1),  # a dead letter
}
_OTHER_VIEWS = MIX["page.viewed"][0] - sum(share for share, *_ in adaptive.MIX.values())
ADAPTIVE_MIX = {**MIX, "page.viewed": (_OTHER_VIEWS, *MIX["page.viewed"][1:]), **adaptive.MIX}
ADAPTIVE_WORKFLOWS = [_workflow(id, on, step, guards=guards) for id, (on, step, guards) in adaptive.WORKFLOWS.items()]


class Script:
    """One workspace's input. One with a breaker has no short wait, whose end would race the breaker's opening.

    About half of the others are adaptive.
    """

    def __init__(self, workspace, seed, has_breaker):
        self.workspace, self._has_breaker = workspace, has_breaker
        self._random, self._serials = random.Random(f"{seed}/{workspace}"), itertools.count()
        self.is_adaptive = not has_breaker and self._random.random() < 0.5
        self._mix = ADAPTIVE_MIX if self.is_adaptive else MIX
        self._types = [kind for kind, (share, *_) in self._mix.items() for _ in range(share)]
        self._recent, self.repeats = [self.probe()] * 256, 0

    def setup(self):
        policy = {**POLICY, "breaker": BREAKER} if self._has_breaker else POLICY
        workflows = WORKFLOWS if self._has_breaker else [*WORKFLOWS, FOLLOW_UP]
        if self.is_adaptive:
            policy, workflows = adaptive.POLICY, [*workflows, *ADAPTIVE_WORKFLOWS]
        published = [self._command("workflow.publish", definition=each) for each in workflows]
        return [self._command("policy.set", policy=policy), *published]

    def probe(self):
        """An event that always leaves a log entry."""
        serial = next(self._serials)
        return self._event(serial, "probe", f"probe:{serial}")

    def events(self, count):
        chance, recent = self._random.random, self._recent
        for kind in self._random.choices(self._types, k=count):
            if kind == "record.synced":
                record = f"mirror:{next(self._serials)}"
                yield from (self._event(next(self._serials), kind, record) for _ in range(adaptive.PROBED_START))
                continue
            if kind == "redelivered":
                self.repeats += 1
                yield recent[int(chance() * len(recent))]
                continue
            serial, (_, record, records) = next(self._serials), self._mix[kind]
            recent[serial % len(recent)] = value = self._event(serial, kind, f"{record}:{int(chance() * records)}")
            yield value

    def commands(self):
        """Only the last may leave work for later slices, since a command after it would race those."""
        pick = self._random.choice
        held = pick(["release", "latest", "discard"])
        at_once = [
            self._command("workflow.pause", workflow="review"),
            self._command("workflow.publish", definition=_greet(pick(["Hello", "Hi", "Welcome"]))),
            self._command("workflow.start", workflow="greet", subject="contact:1"),
            self._command("workflow.delete", workflow="absent"),
        ]
        sliced = [
            self._command("workflow.resume", workflow="review", held=held),
            self._command("workflow.resume", workflow="invoice", held=held),
            self._command("workflow.start", workflow="greet", subjects=[f"import:{n}" for n in range(400)]),
            self._command("execution.cancel", workflow="nurture"),
        ]
        if self._has_breaker:
            sliced += [self._command("breaker.reset", held=held, to="closed")] * 4
        if self.is_adaptive:
            for kind in ("held.release", "held.discard") * 2:
                narrower = pick([{}, {}, {}, {"party": "asker:0"}, {"subject": "bill:1"}, {"reason": "cap_paced"}])
                sliced.append(self._command(kind, workflow=pick(adaptive.HOLDERS), **narrower))
        first = pick(at_once)
        return [first, pick([first, pick(at_once)]), pick(sliced)]

    def _event(self, serial, kind, subject):
        event = {"id": serial, "workspace": self.workspace, "type": kind, "source": "contact", "subject": subject}
        event["data"] = {"n": serial}
        if kind == "message.received":
            event["conversation"], event["data"]["text"] = subject, f"order {serial}"
        if kind in adaptive.MIX:
            event |= adaptive.attributes(kind, subject)
        return orjson.dumps(event)

    def _command(self, kind, **data):
        name = f"command-{next(self._serials)}"
        return orjson.dumps({"id": name, "workspace": self.workspace, "type": kind, "source": "user:ann", "data": data})
