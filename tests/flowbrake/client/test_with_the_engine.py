"""`work` and `changes` against the real engine, over both transports."""

import asyncio
import random
import secrets

import pytest

from flowbrake.client import Event, FinalFailure, HttpClient, KafkaClient, changes
from flowbrake.processors.executions.results import FAILURES_IN_A_ROW
from tests.support.console import Serve, accepted, command, publish, read_all
from tests.support.hosts import running, until
from tests.support.workers import Installation, eventually, workflow

POLICY = {"preset": "adaptive", "remember": ["status", "owner", "tags"]}


class OnServer:
    def __init__(self, server):
        self.name, self._server = secrets.token_hex(4), server
        self._admin = server.client("admin", self.name)

    def define(self, *workflows):
        accepted(command(self._admin, "policy.set", policy=POLICY))
        for definition in workflows:
            publish(self._admin, definition)

    def client(self):
        return HttpClient(self._server.url, self._server.token("host", self.name))

    def log(self):
        return read_all(self._admin, "/v1/log")

    def notifications(self):
        return read_all(self._admin, "/v1/notifications")


class OnKafka:
    def __init__(self, kafka):
        self.name, self._kafka = secrets.token_hex(4), kafka

    def define(self, *workflows):
        self._kafka.publish(self.name, workflows, POLICY)
        eventually(lambda: sum(each["type"] == "command.accepted" for each in self.log()) > len(workflows))

    def client(self):
        return KafkaClient(self._kafka.bootstrap, prefix=self._kafka.prefix)

    def log(self):
        return self._read("execution-log")

    def notifications(self):
        return self._read("notifications")

    def _read(self, topic):
        return [each for each in self._kafka.reader(topic).settle(0.2) if each["workspace"] == self.name]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Serve(tmp_path_factory.mktemp("serve")) as server:
        yield server


@pytest.fixture(scope="module")
def kafka(broker, tmp_path_factory):
    with Installation(broker, tmp_path_factory.mktemp("worker"), 1) as installation:
        installation.worker()
        yield installation


@pytest.fixture(params=[pytest.param("kafka", marks=pytest.mark.kafka), "http"])
def site(request):
    if request.param == "kafka":
        return OnKafka(request.getfixturevalue("kafka"))
    return OnServer(request.getfixturevalue("server"))


def event(site, type, subject, **data):
    return Event(workspace=site.name, type=type, source="user:ann", subject=subject, data=data)


def work(site, handler, events, is_over):
    """`handler` is also given the client."""
    client = site.client()

    async def handle(step):
        return await handler(step, client) if step.workspace == site.name else None

    async def main():
        async with running(client, "work", handle):
            await client.publish(*events)
            await until(is_over)

    asyncio.run(main())


def test_a_try_gets_the_value_retries_an_exception_and_gives_up_on_a_final_failure(site):
    call = {"do": "try", "action": {"do": "custom", "name": "plan"}, "retries": 2, "backoff": "10ms", "save_as": "crm"}
    site.define(workflow(call, {"do": "notify", "plan": "{{ crm.plan }}"}))
    attempts, plans = [], {}

    async def handle(step, _client):
        if step.do == "notify":
            plans[step.subject] = step.params["plan"]
            return None
        attempts.append(step)
        if step.subject == "gone":
            raise FinalFailure("no such customer")
        if step.subject == "down" or step.attempt == 1:
            raise OSError("busy")
        return {"plan": "gold"}

    def failed():
        return {each["subject"]: each["data"]["detail"] for each in site.log() if each["type"] == "execution.failed"}

    names = ["flaky", "gone", "down"]
    work(site, handle, [event(site, "record.created", name) for name in names], lambda: plans and len(failed()) == 2)

    assert plans == {"flaky": "gold"}
    assert "no such customer" in failed()["gone"] and "OSError: busy" in failed()["down"]
    for name, numbers in zip(names, ([1, 2], [1], [1, 2, 3]), strict=True):
        own = [step for step in attempts if step.subject == name]
        assert [(step.attempt, step.first_attempt) for step in own] == [(number, own[0].id) for number in numbers]


@pytest.mark.parametrize("mixed", [True, False])
def test_the_admin_is_told_of_plain_steps_that_keep_failing_and_not_of_some_among_many(site, mixed):
    site.define(workflow({"do": "notify", "fails": "{{ fails }}"}) | {"guards": {"burst": "off"}})

    async def handle(step, _client):
        if step.params["fails"] == "yes":
            raise OSError("bounced")

    def failures():
        return sum(each["type"] == "result.failed" for each in site.log())

    outcomes = (["yes", "no"] if mixed else ["yes"]) * FAILURES_IN_A_ROW
    events = [event(site, "record.created", "a", fails=each) for each in outcomes]
    work(site, handle, events, lambda: failures() == FAILURES_IN_A_ROW)

    told = site.notifications() if mixed else eventually(site.notifications, "a notification")
    assert [each["type"] for each in told] == ([] if mixed else ["notification.steps_failing"])


def test_a_ring_of_whens_is_a_loop_though_the_host_never_names_a_cause(site):
    def flip(old, new):
        steps = [{"do": "update_field", "field": "status", "value": new}]
        return {"id": old, "triggers": [{"when": {"record.status": old}, "for": "10ms"}], "steps": steps}

    site.define(flip("open", "pending"), flip("pending", "open"))
    rows = [{"status": "open"}]

    async def handle(step, client):
        rows.append({"status": step.params["value"]})
        await client.publish(*changes(*rows[-2:], workspace=site.name, source="user:ann", subject="a"))

    def stopped():
        return [each["data"]["reason"] for each in site.log() if each["data"].get("reason")]

    work(site, handle, [event(site, "record.created", "a", **rows[0])], stopped)

    assert (stopped(), [row["status"] for row in rows]) == (["cycle"], ["open", "pending", "open"])


def test_the_engine_remembers_each_row_as_it_last_was(site):
    row = {name: f"{{{{ record.{name} }}}}" for name in POLICY["remember"]}
    site.define(workflow({"do": "notify", "row": row}, on="show"))
    chance, events, expected, shown = random.Random(1), [], {}, {}
    values = {"status": ["open", 1, True, None], "owner": ["ann", {"id": 2}], "tags": [[], ["a"], ["a", "b"], ["c"]]}
    for subject in map(str, range(30)):
        old = None
        for _ in range(4):
            new = {name: chance.choice(each) for name, each in values.items()}
            events += changes(old, new, workspace=site.name, source="user:ann", subject=subject)
            expected[subject] = old = new
        events.append(event(site, "show", subject))

    async def handle(step, _client):
        shown[step.subject] = step.params["row"]

    work(site, handle, events, lambda: len(shown) == len(expected))

    assert shown == expected
