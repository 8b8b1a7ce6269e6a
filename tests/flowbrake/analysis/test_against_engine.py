"""Seeded random workspaces, checked on paper and then run through the engine. The two must agree."""

import random
import re
from collections import Counter
from typing import ClassVar

import networkx as nx
import orjson
import pytest

from flowbrake.analysis import TriggerGraph, find_warnings
from flowbrake.processors.language import ACTIONS
from flowbrake.processors.model.clock import parse_time
from flowbrake.simulator import simulate
from tests.support.rules import (
    ALL_OFF,
    BY_CAUSE_OFF,
    WINDOWS_OFF,
    hand_off,
    on,
    on_field,
    on_tag,
    rule,
    tag,
    workspace,
    write,
)

WORDS = ["a", "b", "ab"]
PLAIN_STEPS = {
    "send_email": "email.sent",
    "ai_reply": "message.sent",
    "notify": "notification.sent",
    "log_activity": "activity.logged",
    "create_record": "record.created",
}
EVENTS = ["field.changed"] * 4 + ["tag.added"] * 3 + ["tag.removed", *PLAIN_STEPS.values()]
OPERANDS = {
    "field": WORDS,
    "tag": WORDS,
    "new": [*WORDS, 1, True],
    "event.data.new": WORDS,
    "old": WORDS,
    "event.subject": ["deal:1", "deal:2"],
    "event.source": ["user", "api:sync", "automation:w0", "automation:w1"],
}
REFUSED_STEPS = {"chain_reentry", "chain_depth", "workflow_not_found", "workflow_not_published", "step_not_found"}


class RandomWorkspace:
    """Few names and values, so that workflows meet often."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = [f"w{n}" for n in range(self.random.randint(2, 6))]
        self.workflows = [self.workflow(name) for name in self.names]

    def maybe(self, chance, **keys):
        return keys if self.random.random() < chance else {}

    def condition(self, depth=0):
        choose = self.random.choice
        if depth < 2 and self.random.random() < 0.35:
            word = choose(["any", "all", "not", "not"])
            return {word: self.condition(depth + 1) if word == "not" else [self.condition(depth + 1) for _ in "12"]}
        path = choose(list(OPERANDS))
        operand = choose(OPERANDS[path])
        tests = {"ne": operand, "in": [operand, "b"], "exists": choose([True, False]), "contains": operand}
        tests |= dict.fromkeys(("starts_with", "gt", "lte"), str(operand))
        return {path: choose([operand, dict([choose(list(tests.items()))])])}

    def word(self):
        return self.random.choice([*WORDS * 2, "{{ new }}", "a{{ tag }}", "{{ field }}b"])

    def step(self, depth=0):
        choose = self.random.choice
        aimed = self.maybe(0.2, subject=choose(["deal:2", "deal:{{ event.id }}", "{{ event.subject }}"]))
        target = choose([*self.names * 3, "gone"])
        makers = [
            *[lambda: write(self.word(), choose([self.word(), self.word(), 1, True]), **aimed)] * 4,
            *[lambda: tag(self.word(), do=choose(["add_tag", "add_tag", "remove_tag"]), **aimed)] * 3,
            *[lambda: {"do": choose(list(PLAIN_STEPS)), **aimed}] * 2,
            *[lambda: hand_off(target, **self.maybe(0.4, step=choose(["s1", "s2"])))] * 2,
            *[lambda: {"do": "wait", "for": choose(["6s", "2m"])}] * 2,
            lambda: {"do": "start_workflow", "workflow": target},
            lambda: {"do": "jump_to", "step": "s0", "max_jumps": choose([1, 2])},
            lambda: {"do": "stop"},
        ]
        if depth == 0 and self.random.random() < 0.1:
            return {"do": "branch", "if": self.condition(), "then": [self.step(1)], "else": [self.step(1)]}
        return choose(makers)()

    def workflow(self, name):
        triggers = [
            {"event": self.random.choice(EVENTS), **self.maybe(0.7, where=self.condition())}
            for _ in range(self.random.choice([0, 1, 1, 1, 2]))
        ]
        steps = [{**self.step(), "id": f"s{n}"} for n in range(self.random.randint(1, 3))]
        more = self.maybe(0.1, status="draft") | self.maybe(0.15, conditions=self.condition())
        return {"id": name, "triggers": triggers, "steps": steps, **more}

    def scenario(self, mirror="tagged", policy=None):
        """A command starts each workflow in turn, an hour apart."""
        data = {key: self.random.choice(WORDS) for key in ("field", "new", "tag")}
        start = {"type": "workflow.start", "subject": "deal:1", "data": data}
        timeline = [{"at": f"{n}h", "command": {**start, "workflow": name}} for n, name in enumerate(self.names)]
        world = {"mirror": mirror, "delay": self.random.choice(["1s", "2m"])}
        return {**workspace(*self.workflows, policy=policy), "world": world, "timeline": timeline, "until": "2d"}


class RandomModernWorkspace(RandomWorkspace):
    """With remembered fields, `when`, schedules, `try`, `pick`, calendars and modes."""

    POLICY: ClassVar = {"remember": ["a", "b", "tags"], "calendars": {"desk": {"hours": {"mon-fri": "09:00-12:00"}}}}

    def of_the_record(self, depth=0):
        choose = self.random.choice
        if depth < 2 and self.random.random() < 0.35:
            word = choose(["any", "all", "not"])
            parts = [self.of_the_record(depth + 1) for _ in "12"]
            return {word: parts[0] if word == "not" else parts}
        word, any_case = choose(WORDS), {"ignore_case": True}
        if self.random.random() < 0.3:
            return {"record.tags": choose([{"contains": word}] * 3 + [{"contains": word.upper(), **any_case}, [word]])}
        tests = [word, word, {"ne": word}, {"exists": True}, {"eq": word.upper(), **any_case}, {"same_as": "record.b"}]
        return {choose(["record.a", "record.b"]): choose(tests)}

    def condition(self, depth=0):
        around = [self.of_the_record(), {"calendar.desk": "open"}, {"saved": "a"}]
        return self.random.choice(around) if self.random.random() < 0.4 else super().condition(depth)

    def word(self):
        return self.random.choice([*WORDS * 2, "{{ record.a }}", "{{ saved }}", super().word()])

    def step(self, depth=0):
        step, draw = super().step(depth), self.random.random()
        if step["do"] == "create_record":
            step |= self.maybe(0.6, a=self.word())
        if draw < 0.1:
            return {"do": "pick", "from": WORDS, "save_as": "saved"}
        if draw < 0.5 and step["do"] in ACTIONS:
            fallback = self.maybe(0.7, **{"else": [super().step(1)]})
            return {"do": "try", "action": step, "retries": self.random.choice([0, 1]), "save_as": "saved", **fallback}
        return step

    def workflow(self, name):
        workflow, choose = super().workflow(name), self.random.choice
        when = {"when": self.of_the_record(), **choose([{}, {"for": "3m"}, {"for": "1h", "calendar": "desk"}])}
        more = choose([[when]] * 5 + [[on("step.result", ok=False)], [{"schedule": "30 15 5 * *"}], []])
        triggers = workflow["triggers"][: choose([0, 0, 1])] + more
        return workflow | {"triggers": triggers} | self.maybe(0.3, mode=choose(["single", "restart", "once"]))

    def scenario(self, mirror="tagged", policy=None):
        """The engine has seen the record that the commands name."""
        scenario = super().scenario(mirror, policy)
        made = [{"at": 0, "event": {"type": "record.created", "subject": "deal:1"}}]
        failing = self.random.sample(["update_field", "add_tag", "send_email", "notify"], 2)
        results = [{"step": do, "fail": self.random.choice([0, 1, 2]), "value": "a"} for do in failing]
        return scenario | {"timeline": made + scenario["timeline"], "world": {**scenario["world"], "results": results}}


def states(outcome):
    return {execution.state for execution in outcome.executions.values()}


@pytest.mark.parametrize(("preset", "guards"), [("classic", ["cycle", "depth"]), ("adaptive", ["cycle"])])
def test_default_guards_end_every_cascade(preset, guards):
    ended_by = Counter()
    for seed in range(150):
        outputs = []
        scenario = {**RandomWorkspace(seed).scenario(policy={"preset": preset}), "start": "2026-01-01T00:00:00Z"}
        outcome = simulate(scenario, max_executions=20_000, on_output=outputs.append)
        last = max(parse_time(orjson.loads(value)["time"]) for _, _, value, _ in outputs)
        assert not outcome.overran and last < parse_time("2026-01-02T00:00:00Z"), f"seed {seed}"
        assert "waiting" not in states(outcome), f"seed {seed}"
        ended_by.update(states(outcome))
    assert min(ended_by[f"skipped/{guard}"] for guard in ("self_trigger", *guards)) >= 3


@pytest.mark.parametrize("preset", ["classic", "adaptive"])
def test_whatever_the_engine_meets_was_foreseen(preset):
    tried = Counter()
    for seed in range(450 if preset == "classic" else 250):
        made = RandomWorkspace(seed)
        mirror = ("tagged", "tagged", "tag_only", "untagged")[seed % 4]
        policy = {"preset": preset, **WINDOWS_OFF, "max_depth": 2 + seed % 5, "cascade_budget": 40}
        graph = TriggerGraph(workspace(*made.workflows, policy=policy))
        kinds = {warning.kind for warning in find_warnings(graph)}
        outcome = simulate(made.scenario(mirror, policy), max_executions=300)
        met = states(outcome)

        assert "loop" in kinds or not met & {"skipped/cycle", "skipped/self_trigger"}, f"seed {seed}"
        assert "loop" in kinds or not met & {"held/recursion", "held/loop"}, f"seed {seed}"
        assert kinds & {"loop", "depth"} or not met & {"skipped/depth", "held/depth"}, f"seed {seed}"
        assert "jump" in kinds or "failed/jump_target_not_found" not in met, f"seed {seed}"
        assert "handoff" in kinds or not REFUSED_STEPS & outcome.step_reasons.keys(), f"seed {seed}"
        starts = starts_met(outcome)
        assert starts <= starts_foreseen(graph), f"seed {seed}"
        tried.update({"starts with no loop": bool(starts) and "loop" not in kinds}, **dict.fromkeys(met, 1))
    assert min(tried[case] for case in ("starts with no loop", "skipped/cycle", "failed/jump_target_not_found")) >= 5


def test_what_the_engine_meets_by_when_and_by_results_was_foreseen():
    tried = Counter()
    for seed in range(200, 400):
        made = RandomModernWorkspace(seed)
        policy = {**made.POLICY, **WINDOWS_OFF, "max_depth": 2 + seed % 5, "cascade_budget": 40}
        graph = TriggerGraph(workspace(*made.workflows, policy=policy))
        kinds = {warning.kind for warning in find_warnings(graph)}
        outcome = simulate(made.scenario(("tagged", "tag_only")[seed % 2], policy), max_executions=300)
        met, starts = states(outcome), starts_met(outcome)

        assert "loop" in kinds or not met & {"skipped/cycle", "skipped/self_trigger"}, f"seed {seed}"
        assert kinds & {"loop", "depth"} or "skipped/depth" not in met, f"seed {seed}"
        assert "jump" in kinds or "failed/jump_target_not_found" not in met, f"seed {seed}"
        assert starts <= starts_foreseen(graph), f"seed {seed}"
        tried.update({edge.via for edge in graph.edges() if edge[:2] in starts} | met)
    assert min(tried[case] for case in ("when", "step.result", "skipped/cycle", "skipped/already_ran")) >= 5


def starts_met(outcome):
    return {
        (outcome.executions[execution.parent].workflow, execution.workflow)
        for execution in outcome.executions.values()
        if execution.parent and execution.state not in ("skipped/conditions", "skipped/no_change")
    }


def starts_foreseen(graph):
    """By the workflow of the execution, whichever hand-offs it has made."""
    edges = list(graph.edges())
    hand_offs = nx.DiGraph([edge[:2] for edge in edges if edge.via == "trigger_workflow"])
    hand_offs.add_nodes_from(graph.workflows)
    return {
        (runner, edge.target)
        for edge in edges
        if edge.via != "trigger_workflow"
        for runner in {edge.source, *nx.ancestors(hand_offs, edge.source)}
    }


def random_ring(chance):
    """Workflows that form just one loop, each with guards of its own, and the event that enters it."""
    size = chance.randint(1, 4)
    links = []
    for n in range(size):
        aimed = chance.choice([{}, {}, {}, {"subject": "team:1"}, {"subject": "deal:{{ event.id }}"}])
        options = [
            (on_tag(f"t{n}"), tag(f"t{n}", **aimed)),
            (on_field(f"f{n}"), write(f"f{n}", chance.choice(["x", "{{ event.id }}", "{{ new }}"]), **aimed)),
            (on_field(f"f{n}", new="x"), write(f"f{n}", "x", **aimed)),
            (on("record.created", **{"event.source": {"in": ["user", f"automation:w{n - 1}"]}}), "create_record"),
            (None, {"do": "start_workflow", "workflow": f"w{n}"}),
        ]
        links.append(chance.choice(options[: 3 if n == 0 else 5]))
    workflows = []
    for n, (trigger, _) in enumerate(links):
        guards = {name: chance.random() < 0.4 for name in ("no_change", "self_trigger", "cycle")}
        guards["max_depth"] = chance.choice([False, False, 3, 7])
        guards["cascade_budget"] = chance.choice([False, False, 2, 9])
        workflows.append(rule(f"w{n}", trigger, links[(n + 1) % size][1], guards=guards))
    entrance = links[0][0]
    return workflows, {"type": entrance["event"], "subject": "deal:1", "data": {"new": "first", **entrance["where"]}}


def test_the_guard_that_is_named_is_the_one_that_ends_the_loop():
    named = Counter()
    for seed in range(300):
        workflows, event = random_ring(random.Random(seed))
        document = workspace(*workflows, policy=ALL_OFF)
        (warning,) = [found for found in find_warnings(document) if found.kind == "loop"]
        guard = re.search(r"`(\w+)` ends it|No guard ends it", warning.detail)[1]
        outcome = simulate({**document, "timeline": [{"at": 0, "event": event}]}, max_executions=40)
        assert states(outcome) - {"completed"} == ({f"skipped/{guard}"} if guard else set()), f"seed {seed}"
        assert outcome.overran == (guard is None), f"seed {seed}"
        named[guard] += 1
    assert named.keys() == {"no_change", "self_trigger", "cycle", "depth", "cascade_budget", None}


def random_ring_of_whens(chance):
    """Each moves a record's stage on, by a plain step or in a `try`, and the last moves it back."""
    size = chance.randint(2, 4)
    workflows = []
    for n in range(size):
        guards = {name: chance.random() < 0.25 for name in ("no_change", "self_trigger", "cycle")}
        guards["max_depth"] = chance.choice([False, False, False, 3, 7])
        guards["recursion"] = chance.choice([False, False, False, 2])
        when = {"when": {"record.stage": f"s{n}"}, "for": chance.choice([0, "1m", "3d"])}
        trigger = chance.choice([when, when, on_field("stage", new=f"s{n}")])
        step = write("stage", f"s{(n + 1) % size}")
        mode = chance.choice(["parallel"] * 6 + ["once", "restart"])
        workflows.append(
            rule(f"w{n}", trigger, chance.choice([step, {"do": "try", "action": step}]), guards=guards, mode=mode)
        )
    return workflows


def test_the_guard_that_is_named_ends_a_ring_of_whens():
    named = Counter()
    event = {"type": "field.changed", "subject": "deal:1", "data": {"field": "stage", "new": "s0"}}
    for seed in range(120):
        document = workspace(*random_ring_of_whens(random.Random(seed)), policy={**ALL_OFF, "remember": ["stage"]})
        (warning,) = [found for found in find_warnings(document) if found.kind == "loop"]
        guard = re.search(r"`(\w+)` ends it|No guard ends it", warning.detail)[1]
        outcome = simulate({**document, "timeline": [{"at": 0, "event": event}], "until": "200d"}, max_executions=40)
        assert states(outcome) - {"completed", "waiting"} == ({f"skipped/{guard}"} if guard else set()), f"seed {seed}"
        assert outcome.overran == (guard is None), f"seed {seed}"
        assert "goes round again only if" not in warning.detail, f"seed {seed}"
        named[guard] += 1
    assert named.keys() == {"cycle", "depth", "recursion", "already_ran", None}


def test_under_adaptive_the_named_guard_holds_or_skips_as_is_said():
    named = Counter()
    for seed in range(300):
        chance = random.Random(seed)
        workflows, event = random_ring(chance)
        for workflow in workflows:
            workflow["guards"]["recursion"] = chance.choice([False, False, 2, 3])
            workflow["guards"]["over_chain_limit"] = chance.choice(["hold", "hold", "skip"])
        policy = {"preset": "adaptive", **chance.choice([{}, {"dedup": "1m", "burst": True, "in_window": "latest"}])}
        document = workspace(*workflows, policy=policy)
        (warning,) = [found for found in find_warnings(document) if found.kind == "loop"]
        guard, how = re.search(r"(?:`(\w+)` ends it|No guard)([^.]*)", warning.detail).groups()
        outcome = simulate({**document, "timeline": [{"at": 0, "event": event}]}, max_executions=40)
        state = guard and f"{'held' if 'held, and an admin is told' in how else 'skipped'}/{guard}"
        assert states(outcome) - {"completed", "waiting"} == ({state} if guard else set()), f"seed {seed}"
        assert list(outcome.notifications) == ([guard] if "held" in how else []), f"seed {seed}"
        assert outcome.overran == (guard is None), f"seed {seed}"
        assert "`dedup`" not in warning.detail, f"seed {seed}"
        named[state] += 1
    assert named.keys() >= {"held/recursion", "skipped/recursion", "held/depth", "held/cascade_budget", None}


def said_and_done(kind, workflows, event, policy=None, **script):
    """Under the adaptive preset: the one warning of this kind, and what the engine makes of the event."""
    document = workspace(*workflows, policy={"preset": "adaptive", **(policy or {})})
    (warning,) = [found for found in find_warnings(document) if found.kind == kind]
    timeline = [{"at": 0, "event": {"subject": "deal:1", **event}}]
    return warning.detail, simulate({**document, "timeline": timeline, **script}, max_executions=300)


def test_a_chain_past_its_depth_is_held():
    chain = [rule(f"w{n}", on_tag(f"t{n}"), tag(f"t{n + 1}")) for n in range(21)]
    said, done = said_and_done("depth", chain, {"type": "tag.added", "data": {"tag": "t0"}})
    assert "w20 will be held as `depth`, and an admin told" in said
    assert (done.counts()["executions"]["w20"], done.notifications) == ({"held/depth": 1}, {"depth": 1})
    assert find_warnings(workspace(*chain[:20], policy={"preset": "adaptive"})) == []


@pytest.mark.parametrize(
    ("params", "policy", "state"),
    [
        ({"kind": "task"}, {}, "skipped/self_trigger"),
        ({"kind": "task"}, {"echo_records": False}, "held/loop"),
        ({}, {}, "held/loop"),
    ],
)
def test_a_created_record_needs_the_hosts_lineage_unless_echo_knows_it(params, policy, state):
    spawn = rule("spawn", on("record.created"), {"do": "create_record", **params})
    said, done = said_and_done("loop", [spawn], {"type": "record.created"}, policy, world={"mirror": "untagged"})
    assert states(done) == {"completed", state}
    assert ("This needs the host" in said) == ("`loop` looks for it" in said) == (state == "held/loop")


def test_a_cap_that_paces_is_not_said_to_end_a_loop():
    again = rule("again", on_tag("a"), tag("a"), guards={**BY_CAUSE_OFF, "recursion": False})
    event = {"type": "tag.added", "data": {"tag": "a"}}
    said, done = said_and_done("loop", [again], event, {"hourly_caps": {"update": 50}})
    assert "a cap only slows it" in said
    assert done.overran


@pytest.mark.parametrize(
    ("guard", "workflows", "event"),
    [
        (
            "tug_of_war",
            [rule(new, on_field("f", new=old), write("f", new)) for old, new in ("ab", "ba")],
            {"type": "field.changed", "data": {"field": "f", "new": "a"}},
        ),
        ("repeats", [rule("mail", on("email.sent"), {"do": "send_email", "text": "Hi"})], {"type": "email.sent"}),
    ],
)
def test_a_guard_that_goes_by_content_is_named_where_it_ends_a_loop(guard, workflows, event):
    said, done = said_and_done("loop", workflows, event, {**BY_CAUSE_OFF, "recursion": False})
    assert f"`{guard}` if" in said
    assert f"held/{guard}" in states(done) or guard in done.step_reasons


@pytest.mark.parametrize(
    ("event", "texts", "sent"),
    [("signup", ["Hi", "Hi"], 1), ("signup", ["Hi", "Hello"], 2), ("message.received", ["Hi", "Hi"], 2)],
)
def test_a_double_message_says_whether_repeats_skips_the_second(event, texts, sent):
    twins = [rule(f"w{n}", on(event), {"do": "send_email", "text": text}) for n, text in enumerate(texts)]
    said, done = said_and_done("double_message", twins, {"type": event, "source": "contact"})
    assert (done.steps["send_email"], "`repeats` skips the second" in said) == (sent, sent == 1)
