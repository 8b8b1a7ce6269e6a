"""Sends one workspace's commands in order, and collects their answers from the log."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

import orjson
from aiokafka import AIOKafkaProducer, errors

from flowbrake.processors.model import port
from flowbrake.processors.model.port import Json
from flowbrake.streams.kafka.connection import Connection, KafkaUnusable
from flowbrake.streams.kafka.partitioner import partition_of
from flowbrake.streams.kafka.reader import Reader
from flowbrake.streams.kafka.routing import STRUCTURED
from flowbrake.streams.kafka.topics import COMMANDS, check_topics


async def ask(connection: Connection, workspace: str, commands: Sequence[Json], seconds: float) -> dict[str, Json]:
    """The answers that came within that time, by the id of their command."""
    layout = await check_topics(connection, [COMMANDS, port.LOG])
    key = workspace.encode()
    log = connection.topic(port.LOG), partition_of(key, layout.partitions)
    unanswered, answers, sent = {command["id"] for command in commands}, {}, False
    reader = Reader(connection, [port.LOG])
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await reader.start()
                offset = (await reader.ends([log]))[log]
                await _send(connection, key, commands)
                sent = True
                while unanswered:
                    fetched = await reader.read(log, offset)
                    offset = fetched.next_offset
                    ours = (each for batch in fetched.batches for each in batch.records() if each.key == key)
                    for answer in (
                        orjson.loads(each.value) for each in ours if each.value and b'"command.' in each.value
                    ):
                        if (name := answer["data"].get("command")) in unanswered:
                            unanswered.remove(name)
                            answers[name] = answer
    except errors.MessageSizeTooLargeError as error:
        raise KafkaUnusable(
            f"The topic {connection.topic(COMMANDS)} refused the commands as larger than its max.message.bytes: "
            "raise that setting, and publish again."
        ) from error
    except errors.KafkaError as error:
        raise KafkaUnusable(f"The Kafka broker at {connection.broker} failed a request: {error}") from error
    finally:
        await reader.close()
    if not sent:
        raise KafkaUnusable(f"The Kafka broker at {connection.broker} didn't confirm the commands in {seconds:g} s.")
    return answers


async def _send(connection: Connection, key: bytes, commands: Sequence[Json]) -> None:
    producer = AIOKafkaProducer(**connection.client_kwargs(), enable_idempotence=True)  # so a retry keeps the order
    topic = connection.topic(COMMANDS)
    try:
        await producer.start()
        await asyncio.gather(
            *[await producer.send(topic, orjson.dumps(each), key, headers=STRUCTURED) for each in commands]
        )
    finally:
        with suppress(TimeoutError):  # it would flush for ever to a broker that is gone
            await asyncio.wait_for(producer.stop(), 1)
