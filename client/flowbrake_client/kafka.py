"""The client over Kafka. The host chooses the version of aiokafka, so this file keeps to its public API."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from functools import partial
from ssl import SSLContext
from typing import Any, Final, Literal, NoReturn, Self

from .base import Client, ClientError, Refused, StepHandler, Unavailable
from .messages import Event, Step
from .pool import Pool
from .probe import probe
from .tasks import first_error

try:
    from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, errors
    from aiokafka.errors import KafkaConnectionError, KafkaError, OutOfOrderSequenceNumber, UnknownProducerId

    from .lane import SETTINGS, GapHandler, Lane, SerialLane
    from .lane import Gap as Gap
    from .pooled_lane import PooledLane
    from .producer import Producer
    from .rebootstrap import RebootstrappingConsumer, RebootstrappingProducer
    from .resets import survive_resets
except ModuleNotFoundError as missing:
    raise ModuleNotFoundError(
        'KafkaClient needs aiokafka, which the extra `kafka` adds: pip install "flowbrake-client[kafka]"',
        name=missing.name,
    ) from missing

log = logging.getLogger(__name__)

_LANE_SUFFIX: Final = {"regular": "", "low": "-bulk"}
_STRUCTURED: Final = [("content-type", b"application/cloudevents+json")]
# aiokafka doesn't call these retriable, though a later call may well go through.
_OUTAGES: Final = (
    errors.KafkaTimeoutError,
    errors.KafkaUnavailableError,
    errors.BrokerNotAvailableError,
    errors.ReplicaNotAvailableError,
    errors.ProducerClosed,
)
# These pass, since a new producer follows.
_PRODUCER_LOST: Final = (OutOfOrderSequenceNumber, UnknownProducerId)

_LaneMaker = Callable[[AIOKafkaConsumer], Lane]


@dataclass(frozen=True)
class Sasl:
    mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"]
    username: str
    password: str = field(repr=False)


class KafkaClient(Client):
    """Publishes to `mutations` and reads `step-executions`, each with its `-bulk` twin, for every workspace.

    Hosts with the same `group` share the steps, and the broker remembers how far they have come. If it has
    removed steps that they had yet to read, `consume` logs that and awaits `on_gap`, which may raise to end it.
    """

    _producer: Producer
    _lookup: asyncio.Lock

    def __init__(
        self,
        broker: str,
        *,
        prefix: str = "",
        group: str = "host",
        tls: SSLContext | None = None,
        sasl: Sasl | None = None,
        timeout: float = 30,
        on_gap: GapHandler | None = None,
    ) -> None:
        survive_resets()
        self._broker = broker
        self._prefix = prefix
        self._group = group
        self._tls = tls
        self._sasl = sasl
        self._timeout = timeout
        self._on_gap = on_gap
        self._topics: set[str] = set()
        protocol = "SSL" if tls else "PLAINTEXT"
        self._settings: dict[str, Any] = {
            "client_id": "flowbrake-client",
            "request_timeout_ms": round(timeout * 1000),
            "security_protocol": f"SASL_{protocol}" if sasl else protocol,
            "ssl_context": tls,
        }
        if sasl:
            self._settings.update(
                sasl_mechanism=sasl.mechanism, sasl_plain_username=sasl.username, sasl_plain_password=sasl.password
            )

    async def __aenter__(self) -> Self:
        self._lookup = asyncio.Lock()
        # aiokafka's default partitioner is murmur2, as the workers expect. Idempotence keeps the order through retries.
        make = partial(
            RebootstrappingProducer, bootstrap_servers=self._broker, enable_idempotence=True, **self._settings
        )
        self._producer = Producer(make, self._start, self._timeout)
        await self._producer.started()
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._producer.stop(self._timeout)

    async def publish(self, *events: Event) -> None:
        encoded = [event.encode() for event in events]
        try:
            async with asyncio.timeout(self._timeout):
                records = [
                    (
                        await self._topic("mutations" + _LANE_SUFFIX[event.priority]),
                        str(event.workspace).encode(),
                        value,
                    )
                    for event, value in zip(events, encoded, strict=True)
                ]
                await self._producer.send(records, headers=_STRUCTURED)
        except TimeoutError:
            raise Unavailable(f"Kafka at {self._broker} didn't confirm the events in {self._timeout:g} s.") from None
        except KafkaError as error:
            raise self._failure(error) from error

    async def consume(self, handler: StepHandler, *, concurrency: int | None = None) -> NoReturn:
        if concurrency is not None:
            pool = Pool(handler, concurrency)
            pooled = partial(PooledLane, pool=pool, on_gap=self._on_gap, seconds=self._timeout)
            await self._read_lanes(pooled, pool.failure())

        # The lanes take turns, so a bulk backlog delays live work by one step at most.
        turn = asyncio.Lock()

        async def in_turn(step: Step) -> None:
            await turn.acquire()
            await handler(step)
            turn.release()  # not if it raised: the other lane must start no step while this one leaves its group

        await self._read_lanes(partial(SerialLane, handler=in_turn, on_gap=self._on_gap))

    async def _read_lanes(self, make: _LaneMaker, *beside: Coroutine[Any, Any, NoReturn]) -> NoReturn:
        try:
            await first_error(*(self._read_lane(suffix, make) for suffix in _LANE_SUFFIX.values()), *beside)
        except KafkaError as error:
            raise self._failure(error) from error

    async def _read_lane(self, suffix: str, make: _LaneMaker) -> NoReturn:
        topic = await self._topic("step-executions" + suffix)
        while True:
            consumer = RebootstrappingConsumer(
                bootstrap_servers=self._broker,
                group_id=self._prefix + self._group + suffix,
                **SETTINGS,
                **self._settings,
            )
            lane = make(consumer)
            try:
                await lane.join(topic, self._start)
                await lane.run()
            finally:
                await lane.close(self._timeout)
            log.warning("The consumer of %s broke off, and a new one takes its place.", topic)

    async def _topic(self, name: str) -> str:
        """The topic's full name. Asking the broker for it by name could create it, with the wrong settings."""
        topic = self._prefix + name
        if topic not in self._topics:
            async with self._lookup:  # so that many calls at once open one connection
                if topic not in self._topics:
                    self._topics = await self._all_topics()
        if topic not in self._topics:
            raise Refused(
                f"Kafka at {self._broker} has no topic {topic}. Check the prefix, or run `flowbrake topics apply`."
            )
        return topic

    async def _all_topics(self) -> set[str]:
        # Only a consumer can list them.
        consumer = AIOKafkaConsumer(bootstrap_servers=self._broker, **self._settings)
        try:
            await self._start(consumer)
            return set(await consumer.topics())
        finally:
            await consumer.stop()

    async def _start(self, client: AIOKafkaProducer | AIOKafkaConsumer) -> None:
        try:
            async with asyncio.timeout(self._timeout):
                await client.start()
        except (KafkaConnectionError, TimeoutError) as error:
            raise await self._why_unreachable() from error
        except KafkaError as error:
            raise self._failure(error) from error

    async def _why_unreachable(self) -> ClientError:
        """aiokafka says "Unable to bootstrap" whatever the cause, so connect once more to learn it."""
        try:
            await probe(self._broker, self._tls, self._timeout)
        except OSError as error:
            return Unavailable(f"Can't connect to Kafka at {self._broker}. Check the address and TLS: {error!r}")
        if self._sasl and await self._login_fails():
            return Refused(
                f"Kafka at {self._broker}: Authentication failed with SASL mechanism {self._sasl.mechanism}. "
                "Check the username and password, and that this address offers the mechanism."
            )
        return Unavailable(f"Kafka at {self._broker} doesn't answer. Check whether it expects TLS or SASL.")

    async def _login_fails(self) -> bool:
        """Tried anew once the broker has answered, since it may have been starting the first time."""
        producer = AIOKafkaProducer(bootstrap_servers=self._broker, **self._settings)
        try:
            await asyncio.wait_for(producer.start(), self._timeout)
        except (KafkaError, TimeoutError) as error:
            return isinstance(error, KafkaError)
        finally:
            await producer.stop()
        return False

    def _failure(self, error: KafkaError) -> ClientError:
        kind = Unavailable if error.retriable or isinstance(error, _PRODUCER_LOST + _OUTAGES) else Refused
        return kind(f"Kafka at {self._broker}: {error}")
