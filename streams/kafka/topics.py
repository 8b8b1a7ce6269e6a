"""Reads topics.yaml, and creates or checks those topics on a broker."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Final, NamedTuple

from aiokafka import errors
from ruamel.yaml import YAML

from flowbrake.processors.model.port import Lane
from flowbrake.streams.kafka.connection import Connection, KafkaUnusable
from flowbrake.streams.kafka.wire.admin import Admin

COMMANDS: Final = "commands"
FORWARDED_COMMANDS: Final = "commands-forwarded"
CHANGELOG: Final = "state-changelog"
FACTS: Final = "workspace-facts"

MESSAGE_LIMIT: Final = "max.message.bytes"
DEFAULT_PARTITIONS: Final = 8
BROKER_DEFAULT: Final = -1
SETTLE_SECONDS: Final = 30


@dataclass(frozen=True)
class Topic:
    name: str
    about: str
    lane: Lane | None = None
    forwards: str | None = None
    requires: Mapping[str, str] = field(default_factory=dict)
    defaults: Mapping[str, int] = field(default_factory=dict)


class Found(NamedTuple):
    """A topic as the broker has it."""

    partitions: int
    replication: int
    settings: dict[str, str]
    id: str


class Layout(NamedTuple):
    """The topics of an installation that is fit for use, by their names in topics.yaml."""

    cluster: str
    brokers: int
    partitions: int
    topics: dict[str, Found]

    @property
    def ids(self) -> dict[str, str]:
        """Of the topics that workers read."""
        return {name: topic.id for name, topic in self.topics.items() if declared()[name].lane or name == CHANGELOG}

    @property
    def message_limits(self) -> dict[str, int]:
        """The largest record batch that each topic takes, of those that workers write."""
        return {
            name: int(topic.settings[MESSAGE_LIMIT])
            for name, topic in self.topics.items()
            if MESSAGE_LIMIT in topic.settings and (declared()[name].forwards or not declared()[name].lane)
        }


@cache
def declared() -> dict[str, Topic]:
    document = YAML(typ="safe").load(files("flowbrake").joinpath("topics.yaml").read_bytes())
    return {name: Topic(name, **entry) for name, entry in document.items()}


async def check_topics(connection: Connection, names: Iterable[str] | None = None) -> Layout:
    """Raise KafkaUnusable unless the broker answers and these topics (by default all) are as declared."""
    wanted = list(names or declared())
    async with _admin(connection) as admin:
        found = await _describe(admin, connection, wanted)
        cluster, brokers = await admin.cluster_id(), len(admin.advertised())
    if missing := [connection.topic(name) for name in wanted if name not in found]:
        others = f" (and {len(missing) - 1} more)" if len(missing) > 1 else ""
        raise KafkaUnusable(
            f"The topic {missing[0]}{others} is missing on {connection.broker}: "
            "run `flowbrake topics apply` with the same --broker and --prefix."
        )
    return Layout(cluster, brokers, _require_fit(connection, found), found)


async def apply_topics(
    connection: Connection, partitions: int | None = None, replication: int | None = None
) -> tuple[Layout, list[str]]:
    """Create the topics that are missing, and name them. Those that exist are checked and never changed."""
    async with _admin(connection) as admin:
        found = await _describe(admin, connection, declared())
        if found:
            existing = _require_fit(connection, found)
            if partitions not in (None, existing):
                raise KafkaUnusable(
                    f"The topics exist with {existing} partitions, not {partitions}, and that count can't change: "
                    "use another --prefix for a new installation."
                )
            partitions = existing
        missing = [topic for topic in declared().values() if topic.name not in found]
        if missing:
            await _create(admin, connection, missing, partitions or DEFAULT_PARTITIONS, replication or BROKER_DEFAULT)
            found = await _settled(admin, connection)
        cluster, brokers = await admin.cluster_id(), len(admin.advertised())
    return Layout(cluster, brokers, _require_fit(connection, found), found), [topic.name for topic in missing]


@asynccontextmanager
async def _admin(connection: Connection) -> AsyncIterator[Admin]:
    await connection.check()
    admin = Admin(**connection.client_kwargs(), request_timeout_ms=SETTLE_SECONDS * 1000)
    try:
        await admin.start()
        yield admin
    except errors.NodeNotReadyError as error:
        advertised = ", ".join(admin.advertised())
        raise KafkaUnusable(
            f"The Kafka broker at {connection.broker} sends clients on to {advertised}, which can't be reached: "
            "check its advertised.listeners."
        ) from error
    except errors.KafkaError as error:
        raise KafkaUnusable(f"The Kafka broker at {connection.broker} failed a request: {error}") from error
    finally:
        await admin.close()


async def _describe(admin: Admin, connection: Connection, names: Iterable[str]) -> dict[str, Found]:
    short = {connection.topic(name): name for name in names}
    shapes = {}
    for shape in await admin.shapes(short):
        _require_access(shape.error_code, shape.topic)
        if shape.partitions:
            shapes[shape.topic] = shape
    found = {}
    for name, code, settings in await admin.configurations(shapes):
        _require_access(code, name)
        if not code:
            found[short[name]] = Found(shapes[name].partitions, shapes[name].replication, settings, shapes[name].id)
    return {name: found[name] for name in short.values() if name in found}


def _require_access(code: int, topic: str) -> None:
    if code == errors.TopicAuthorizationFailedError.errno:
        raise KafkaUnusable(f"This Kafka user may not describe the topic {topic} and its settings.")


def _require_fit(connection: Connection, found: Mapping[str, Found]) -> int:
    """The partition count that the topics share."""
    first = next(iter(found))
    for name, topic in found.items():
        if topic.partitions != found[first].partitions:
            raise KafkaUnusable(
                f"The topic {connection.topic(name)} has {topic.partitions} partitions and {connection.topic(first)} "
                f"has {found[first].partitions}: all of an installation's topics need the same count."
            )
        for setting, value in declared()[name].requires.items():
            if topic.settings.get(setting) != value:
                raise KafkaUnusable(
                    f"The topic {connection.topic(name)} has {setting}={topic.settings.get(setting)} "
                    f"and needs {value}: change that setting on the broker."
                )
    return found[first].partitions


async def _create(admin: Admin, connection: Connection, topics: list[Topic], partitions: int, replication: int) -> None:
    wanted = {
        connection.topic(topic.name): {name: str(value) for name, value in {**topic.defaults, **topic.requires}.items()}
        for topic in topics
    }
    for name, code, message in await admin.create(wanted, partitions, replication):
        if code == errors.InvalidReplicationFactorError.errno and replication == BROKER_DEFAULT:
            raise KafkaUnusable(f"The topic {name} can't be created without --replication: {message}")
        if code not in (errors.NoError.errno, errors.TopicAlreadyExistsError.errno):
            raise KafkaUnusable(f"The topic {name} can't be created: {message or errors.for_code(code).__name__}")


async def _settled(admin: Admin, connection: Connection) -> dict[str, Found]:
    """A new topic is unknown for a moment."""
    for _ in range(SETTLE_SECONDS * 10):
        found = await _describe(admin, connection, declared())
        if len(found) == len(declared()):
            return found
        await asyncio.sleep(0.1)
    raise KafkaUnusable(f"The new topics didn't appear on {connection.broker} within {SETTLE_SECONDS} s.")
