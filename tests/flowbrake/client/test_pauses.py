"""`heed_pauses` and `start="latest"`, with the real engine over both transports."""

import asyncio
import secrets
from contextlib import ExitStack, asynccontextmanager

import pytest

from flowbrake.client import BlockingClient, Event, HttpClient, KafkaClient
from tests.support.console import Serve, accepted, command, publish
from tests.support.hosts import running, until
from tests.support.workers import Installation, eventually

NO_LIMITS = dict.fromkeys(("dedup", "burst", "hourly_caps", "breaker"), "off")


@pytest.fixture(scope="module", params=["http", pytest.param("kafka", marks=pytest.mark.kafka)])
def engine(request, tmp_path_factory):
    """A server, and the Kafka that it is beside, if any."""
    folder, kafka = tmp_path_factory.mktemp("pauses"), None
    with ExitStack() as stack:
        if request.param == "kafka":
            kafka = stack.enter_context(Installation(request.getfixturevalue("broker"), folder, 2))
            kafka.worker(wait=False)
        yield stack.enter_context(Serve(folder, *(kafka.flags if kafka else ()))), kafka


class Tenant:
    """Has the workflows `mail` and `hook`. A step is named `record/anything`."""

    def __init__(self, server, name=None):
        self.name, self._cursor = name or secrets.token_hex(4), "0"
        self.api = server.client("owner", self.name)
        self.order("policy.set", policy=NO_LIMITS)
        for name in ("mail", "hook"):
            self.define(name)

    def define(self, name, **more):
        steps = [{"do": "send_email", "name": "{{ name }}"}]
        publish(self.api, {"id": name, "triggers": [{"event": name}], "steps": steps, **more})

    def order(self, kind, **data):
        accepted(command(self.api, kind, **data))

    def emit(self, workflow, *names, expect=None, **attributes):
        """Returns once their steps have left the engine."""
        usual = {"type": workflow, "source": "user", **attributes}
        events = [usual | {"id": name, "subject": name.split("/")[0], "data": {"name": name}} for name in names]
        self.api.post("/v1/events", json=events).raise_for_status()
        left = len(names) if expect is None else expect
        while left:
            page = self.api.get("/v1/steps", params={"after": self._cursor, "wait": 60}).json()
            assert page["items"]
            self._cursor, left = page["next"], left - len(page["items"])


class Hosts:
    """Hosts of all workspaces that share one place, which is the latest at the start."""

    def __init__(self, engine, folder):
        self.server, self.kafka = engine
        self._token, self._folder, self._marks = self.server.token("host", None), folder, 0
        self.seen, self.open = [], asyncio.Event()
        self.open.set()
        self.acme, self.other = Tenant(self.server), Tenant(self.server)
        with BlockingClient(self.client()) as client:
            client.publish(Event(workspace=self.acme.name, type="opened", source="user", subject="host"))

    def client(self, heed_pauses=True):
        options = {"start": "latest", "heed_pauses": heed_pauses}
        if self.kafka:
            return KafkaClient(self.kafka.bootstrap, prefix=self.kafka.prefix, group=self.acme.name, **options)
        return HttpClient(self.server.url, self._token, bookmark=self._folder / "bookmark", **options)

    async def handle(self, step):
        self.seen.append(step.params["name"])
        if "slow" in step.params["name"]:
            await self.open.wait()

    @asynccontextmanager
    async def running(self, concurrency=4, **options):
        async with running(self.client(**options), "consume", self.handle, concurrency=concurrency) as self._task:
            yield

    async def has(self, *names):
        await until(lambda: set(names) <= set(self.seen) or (self._task.done() and self._task.result()))

    async def caught_up(self):
        """Another tenant's new steps, in every partition, have been carried out."""
        self._marks += 1
        names = [f"other-{number}/{self._marks}" for number in range(12)]
        await asyncio.to_thread(self.other.emit, "mail", *names)
        await self.has(*names)

    async def told(self, kind, **data):
        """Gives the host the two seconds that it is promised."""
        await asyncio.to_thread(self.acme.order, kind, **data)
        await asyncio.sleep(2)

    @property
    def of_acme(self):
        return [name for name in self.seen if not name.startswith("other")]


@pytest.fixture
def hosts(engine, tmp_path):
    return Hosts(engine, tmp_path)


def assert_once_and_in_order(seen, sent):
    def by_record(names):
        return sorted(names, key=lambda name: name.split("/")[0])

    assert by_record(seen) == by_record(sent)


def test_steps_in_the_pool_are_kept_back_and_outlast_a_restart(hosts):
    first, queued, beside = "a/slow", [f"a/{number}" for number in range(5)], [f"b{number}/0" for number in range(8)]

    async def main():
        hosts.open.clear()
        hosts.acme.emit("mail", first, *queued[:3], *beside)
        hosts.acme.emit("hook", queued[3])
        hosts.acme.emit("mail", queued[4])
        async with hosts.running():
            await hosts.has(first, *beside)
            await hosts.told("workspace.pause")
            hosts.open.set()
            await hosts.caught_up()
        async with hosts.running():
            await hosts.caught_up()
            assert sorted(hosts.of_acme) == [first, *beside]
            hosts.acme.order("workspace.resume")
            hosts.acme.emit("hook", "a/new")
            await hosts.has("a/new")
        async with hosts.running():
            await hosts.caught_up()

    asyncio.run(main())
    assert_once_and_in_order(hosts.of_acme, [first, *queued, *beside, "a/new"])
    assert len(hosts.seen) == len(set(hosts.seen))


def test_more_than_is_read_ahead_is_kept_back_and_holds_up_no_other_workflow(hosts):
    kept = [f"r{number % 7}/{number}" for number in range(1500)]
    hosts.acme.define("mail", guards={"hourly_caps": {"email": len(kept)}})
    hosts.acme.emit("mail", *kept, "past/the cap", expect=len(kept))
    hosts.acme.emit("hook", "r0/hook")
    hosts.acme.order("workflow.pause", workflow="mail")  # after the cap's own pause, which keeps nothing back

    async def main():
        async with hosts.running(concurrency=None):
            await hosts.has("r0/hook")
            await hosts.caught_up()
            assert hosts.of_acme == ["r0/hook"]
        hosts.acme.order("workflow.resume", workflow="mail")
        async with hosts.running():
            await hosts.has(kept[10])
        async with hosts.running():
            await hosts.has(*kept, "past/the cap")

    asyncio.run(main())
    assert_once_and_in_order(hosts.of_acme, ["r0/hook", *kept, "past/the cap"])


def test_a_second_pause_stops_the_handing_over(hosts):
    kept = ["a/0", "a/slow", "a/2", "a/3"]
    hosts.acme.emit("mail", *kept)
    hosts.acme.order("workspace.pause")

    async def main():
        hosts.open.clear()
        async with hosts.running():
            await hosts.caught_up()
            hosts.acme.order("workspace.resume")
            await hosts.has("a/slow")
            await hosts.told("workflow.pause", workflow="mail")
            hosts.open.set()
            await hosts.caught_up()
            assert hosts.of_acme == kept[:2]
            hosts.acme.order("workflow.resume", workflow="mail", held="latest")
            await hosts.has(*kept)

    asyncio.run(main())
    assert hosts.of_acme == kept


@pytest.mark.parametrize(
    ("orders", "left"),
    [
        ([("workspace.resume", {"held": "discard"})], []),
        ([("record.erase", {"party": "ann@example.org"}), ("workspace.resume", {})], ["a/hook"]),
        ([("record.erase", {"subject": "a"}), ("workspace.resume", {})], []),
        ([("workflow.delete", {"workflow": "mail"}), ("workspace.resume", {})], ["a/hook"]),
    ],
)
def test_kept_steps_go_with_a_discard_an_erasure_or_their_workflow(hosts, orders, left):
    hosts.acme.emit("mail", "a/mail", party="ann@example.org")
    hosts.acme.emit("hook", "a/hook")
    hosts.acme.order("workspace.pause")

    async def main():
        async with hosts.running():
            await hosts.caught_up()
            for kind, data in orders:
                hosts.acme.order(kind, **data)
            hosts.acme.emit("hook", "a/new")
            await hosts.has("a/new")

    asyncio.run(main())
    assert hosts.of_acme == [*left, "a/new"]


def test_kept_steps_go_with_their_workspace_and_a_new_one_of_that_name_is_not_paused(hosts):
    hosts.acme.emit("mail", *(f"a/{number}" for number in range(200)))
    hosts.acme.order("workspace.pause")

    async def main():
        async with hosts.running():
            await hosts.caught_up()
            await asyncio.to_thread(hosts.acme.order, "workspace.delete")
            Tenant(hosts.server, hosts.acme.name).emit("mail", "a/new")
            await hosts.has("a/new")

    asyncio.run(main())
    assert hosts.of_acme == ["a/new"]


def test_what_an_hourly_cap_let_through_is_carried_out_and_survives_a_discard(hosts):
    hosts.acme.define("mail", guards={"hourly_caps": {"email": 2}})
    hosts.acme.emit("mail", "a/0", "a/slow", "a/held", expect=2)
    eventually(lambda: hosts.acme.api.get("/v1/workflows/mail").json()["paused"])

    async def main(*names):
        async with hosts.running():
            await hosts.has(*names)

    asyncio.run(main("a/0", "a/slow"))
    hosts.acme.order("workflow.resume", workflow="mail", held="discard")
    hosts.acme.emit("mail", "b/0", "b/1", "b/held", expect=2)
    eventually(lambda: hosts.acme.api.get("/v1/workflows/mail").json()["paused"])
    hosts.acme.order("workflow.resume", workflow="mail", held="discard")
    asyncio.run(main("b/0", "b/1"))


def test_without_the_option_a_pause_keeps_nothing_back_and_the_latest_skips_only_what_came_before(engine, tmp_path):
    Tenant(engine[0]).emit("mail", *(f"old{number}/0" for number in range(12)))
    hosts = Hosts(engine, tmp_path)
    hosts.acme.emit("mail", "a/meanwhile")
    hosts.acme.order("workspace.pause")

    async def main():
        async with hosts.running(concurrency=None, heed_pauses=False):
            await hosts.has("a/meanwhile")
            await hosts.caught_up()

    asyncio.run(main())
    assert hosts.of_acme == ["a/meanwhile"]


def test_a_tenants_token_learns_only_its_own_pauses_and_steps(engine):
    acme, other = Tenant(engine[0]), Tenant(engine[0])
    other.emit("mail", "a/theirs")
    other.order("workspace.pause")
    host = engine[0].client("host", acme.name)
    before = host.get("/v1/pauses").json()
    assert before["items"] == host.get("/v1/steps").json()["items"] == []
    acme.order("workflow.pause", workflow="mail")
    assert host.get("/v1/pauses", params={"after": before["next"], "wait": 60}).json()["items"] == [
        {"workspace": acme.name, "workflow": "mail", "paused": True, "discarded_before": None}
    ]
