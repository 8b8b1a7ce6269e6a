"""aiokafka's clients, made to go back to the bootstrap addresses when no broker that they know answers.

aiokafka uses those addresses once. It would wait for ever where the brokers have moved, or where it last looked while
a cluster was starting and the one broker that it saw has since died.
"""

import asyncio
from contextlib import suppress
from typing import Any, Final

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.errors import KafkaError

_LOOK_SECONDS: Final = 2


class _Rebootstrapping:
    _lookout: asyncio.Task[None] | None = None

    async def start(self) -> None:
        await super().start()  # type: ignore[misc]
        self._lookout = asyncio.create_task(self._look_out())

    async def stop(self) -> None:
        if self._lookout:
            self._lookout.cancel()
        await super().stop()  # type: ignore[misc]

    async def _look_out(self: Any) -> None:
        # A consumer's is private. It is read here so that an aiokafka without it would lose only this task.
        client = self.client if isinstance(self, AIOKafkaProducer) else self._client
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            if not await _reaches_a_broker(client):
                while not await client.force_metadata_update():  # also after a bootstrap, which forgets the topics
                    with suppress(KafkaError):
                        await client.bootstrap()
                    await asyncio.sleep(_LOOK_SECONDS)


class RebootstrappingProducer(_Rebootstrapping, AIOKafkaProducer):  # type: ignore[misc]
    pass


class RebootstrappingConsumer(_Rebootstrapping, AIOKafkaConsumer):  # type: ignore[misc]
    pass


async def _reaches_a_broker(client: Any) -> bool:
    """Sends nothing on a connection that is open."""
    for broker in client.cluster.brokers():
        if await client.ready(broker.nodeId):
            return True
    return False
