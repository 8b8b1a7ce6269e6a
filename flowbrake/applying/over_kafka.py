"""The installation through its topics: what is live comes from `workspace-facts`, and commands go to `commands`."""

import asyncio
import uuid
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

import orjson

from flowbrake.applying.remote import Answer, LiveWorkspace, Order, Sender, Unreachable, Version, read_answer
from flowbrake.processors.definitions.platform import Platform
from flowbrake.processors.language import LANGUAGE
from flowbrake.processors.model.port import LOG, Json
from flowbrake.processors.tables import keys
from flowbrake.streams.kafka.connection import Connection
from flowbrake.streams.kafka.publishing import Publisher
from flowbrake.streams.kafka.topics import FACTS

PLATFORM_FACT = f"{keys.part('')}/platform".encode()


class KafkaRemote:
    def __init__(self, runner: asyncio.Runner, publisher: Publisher) -> None:
        self._run = runner.run
        self._publisher = publisher

    def read(self, names: Collection[str] | None) -> dict[str, LiveWorkspace]:
        wanted = None if names is None else set(names)

        def is_wanted(key: bytes) -> bool:
            workspace, fact = _split(key)
            is_definition = fact == "policy" or fact.startswith("workflow/")
            return key == PLATFORM_FACT or (is_definition and (wanted is None or workspace in wanted))

        partition_of = self._publisher.partition_of
        partitions = self._publisher.partitions if names is None else {partition_of(name) for name in names}
        live = {name: LiveWorkspace(name) for name in names or ()}
        platforms: dict[int, Platform] = {}
        for (partition, _), value in self._run(self._publisher.latest(FACTS, partitions, is_wanted)).items():
            entry = orjson.loads(value)
            name, data = entry["workspace"], entry["data"]
            if entry["type"] == "platform.changed":
                platforms[partition] = Platform(LANGUAGE, data["platform"], is_stored=True)
            elif entry["type"] == "policy.changed" and data["policy"]:
                live.setdefault(name, LiveWorkspace(name)).policy = data["policy"]
            elif entry["type"] == "workflow.published":
                live.setdefault(name, LiveWorkspace(name)).workflows[data["workflow"]] = _version(data)
        for name, workspace in live.items():
            if platform := platforms.get(partition_of(name)):
                workspace.terms = platform.terms_for(name)
        return live

    def version(self, workspace: str, workflow: str, number: int | None) -> Version | None:
        return self._run(self._find_version(workspace, workflow, number))

    async def _find_version(self, workspace: str, workflow: str, number: int | None) -> Version | None:
        """The facts have the last few versions, and the log has those within its retention."""
        scope, found, found_under = f"{keys.part(workspace)}/version/".encode(), None, b""
        for topic, prefix in ((FACTS, scope), (LOG, workspace.encode())):
            async for _, key, value in self._publisher.scan(topic, [self._publisher.partition_of(workspace)]):
                if not key.startswith(prefix):
                    continue
                if value is None:  # a workflow was deleted, which may be another
                    found = None if key == found_under else found
                elif b'"workflow.published"' in value or b'"workspace.deleted"' in value:
                    match orjson.loads(value):
                        case {"type": "workspace.deleted", "workspace": name} if name == workspace:
                            found = None
                        case {"type": "workflow.published", "workspace": name, "data": data} if name == workspace:
                            if data["workflow"] == workflow and number in (None, data["version"]):
                                found, found_under = _version(data), key
            if found:
                break
        return found

    def ask(self, orders: Sequence[Order], sender: Sender) -> list[Answer]:
        envelope = {"specversion": "1.0", "source": sender.source}
        commands = [{**envelope, "id": sender.id_prefix + uuid.uuid4().hex, **order._asdict()} for order in orders]
        answers = self._run(self._publisher.ask(commands))
        self._require_all(len(answers), len(commands), "commands")
        return [read_answer(answers[command["id"]]) for command in commands]

    def platform(self) -> Json:
        partitions = self._publisher.partitions
        facts = self._run(self._publisher.latest(FACTS, partitions, PLATFORM_FACT.__eq__))
        platforms = [orjson.loads(value)["data"]["platform"] for value in facts.values()]
        platforms += [{}] * (len(partitions) - len(platforms))
        if any(platform != platforms[0] for platform in platforms):
            raise Unreachable("The partitions have different platforms: run `flowbrake platform apply` again.")
        platform: Json = platforms[0]
        return platform

    def set_platform(self, platform: Json, source: str) -> list[Answer]:
        answers = self._run(self._publisher.set_platform(platform, source))
        self._require_all(len(answers), len(self._publisher.partitions), "partitions")
        return list(map(read_answer, answers.values()))

    def _require_all(self, answered: int, sent: int, what: str) -> None:
        if answered < sent:
            raise Unreachable(
                f"No worker answered for {sent - answered:,} of {sent:,} {what} in {self._publisher.seconds:g} s. "
                "What was sent is queued, and is carried out once `flowbrake worker` runs with the same --prefix."
            )


def _split(key: bytes) -> tuple[str, str]:
    """A fact's workspace, which is preceded by its length, and the fact's name."""
    length, _, rest = key.decode(errors="replace").partition(":")
    return (rest[: int(length)], rest[int(length) + 1 :]) if length.isdecimal() else ("", "")


def _version(data: Json) -> Version:
    return Version(data["version"], data["definition"])


@contextmanager
def open_kafka(connection: Connection, seconds: float) -> Iterator[KafkaRemote]:
    with asyncio.Runner() as runner:
        publisher = Publisher(connection, seconds)
        try:
            runner.run(publisher.start())
            yield KafkaRemote(runner, publisher)
        finally:
            runner.run(publisher.close())
