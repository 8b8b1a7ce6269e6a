"""Keeps a request to commit from ending a later transaction than its own.

The request names the producer and its epoch, and no transaction. One that got no answer is sent again, while the first
may still be on its way. If that arrives during the next transaction, the broker commits whatever part of it is there.
A new epoch makes the broker refuse it.
"""

import asyncio
from typing import Any, Final

from aiokafka import AIOKafkaProducer, errors
from aiokafka.client import CoordinationType
from aiokafka.producer.transaction_manager import PidAndEpoch
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.transaction import EndTxnRequest
from aiokafka.protocol.types import CompactString, Int16, Int32, Int64, Schema, TaggedFields

_RETRY_SECONDS: Final = 0.05
_IDENTITY: Final = (("producer_id", Int64), ("producer_epoch", Int16), ("tags", TaggedFields))


class _Reply(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 22, 3
    SCHEMA = Schema(("throttle_time_ms", Int32), ("error_code", Int16), *_IDENTITY)


class _FromEpoch(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, FLEXIBLE_VERSION = 22, 3, True
    RESPONSE_TYPE = _Reply
    SCHEMA = Schema(("transactional_id", CompactString("utf-8")), ("transaction_timeout_ms", Int32), *_IDENTITY)


class _NextEpoch(Request[_FromEpoch]):  # type: ignore[misc]
    """Unlike aiokafka's own InitProducerId it names the present epoch, so a producer that was fenced stays fenced."""

    API_KEY = 22

    def __init__(self, state: Any) -> None:
        self._fields = state.transactional_id, state.transaction_timeout_ms, state.producer_id, state.producer_epoch

    def build(self, version: Any) -> Any:
        return version(*self._fields, {})


class Epoch:
    """Watches one transactional producer's requests."""

    def __init__(self, producer: AIOKafkaProducer) -> None:
        self._producer, self._send = producer, producer.client.send
        self.has_stray_commit = False
        producer.client.send = self._watched_send

    async def _watched_send(self, node: int, request: Any, **options: Any) -> Any:
        try:
            return await self._send(node, request, **options)
        except errors.KafkaError as error:
            was_sent = not isinstance(error, errors.NodeNotReadyError)
            self.has_stray_commit |= was_sent and isinstance(request, EndTxnRequest)
            raise

    async def renew(self) -> None:
        """Between two transactions. It retries for ever, and needs Kafka 2.5 or later."""
        sender, state = self._producer._sender, self._producer._txn_manager
        while True:
            node = await sender._find_coordinator(CoordinationType.TRANSACTION, state.transactional_id)
            try:
                reply = await self._send(node, _NextEpoch(state))
                if not reply.error_code:
                    break
                raise errors.for_code(reply.error_code)()
            except errors.InvalidProducerEpoch:
                raise errors.ProducerFenced from None
            except errors.KafkaError as error:
                if not (error.retriable or isinstance(error, errors.ConcurrentTransactions)):
                    raise
            sender._coordinator_dead(CoordinationType.TRANSACTION)
            await asyncio.sleep(_RETRY_SECONDS)
        state._pid_and_epoch = PidAndEpoch(reply.producer_id, reply.producer_epoch)
        state._sequence_numbers.clear()
        self.has_stray_commit = False
