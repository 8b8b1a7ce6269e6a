"""Connects aiokafka's clients to one cluster, and says why if that fails."""

import asyncio
from dataclasses import dataclass, field
from ssl import SSLContext
from typing import Any, Final, Literal

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, errors
from aiokafka.errors import KafkaConnectionError, KafkaError, OutOfOrderSequenceNumber, UnknownProducerId

from .base import ClientError, Refused, Unavailable
from .oauth import OAuth, Tokens
from .probe import probe
from .rebootstrap import RebootstrappingConsumer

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


@dataclass(frozen=True)
class Sasl:
    mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"]
    username: str
    password: str = field(repr=False)


class Brokers:
    def __init__(self, broker: str, tls: SSLContext | None, sasl: Sasl | OAuth | None, timeout: float) -> None:
        self._broker, self._tls, self._timeout = broker, tls, timeout
        self._tokens = Tokens(sasl) if isinstance(sasl, OAuth) else None
        self._mechanism = sasl and (sasl.mechanism if isinstance(sasl, Sasl) else "OAUTHBEARER")
        protocol = "SSL" if tls else "PLAINTEXT"
        self.settings: dict[str, Any] = {
            "bootstrap_servers": broker,
            "client_id": "flowbrake-client",
            "request_timeout_ms": round(timeout * 1000),
            "security_protocol": f"SASL_{protocol}" if sasl else protocol,
            "ssl_context": tls,
        }
        if isinstance(sasl, Sasl):
            self.settings.update(
                sasl_mechanism=self._mechanism, sasl_plain_username=sasl.username, sasl_plain_password=sasl.password
            )
        elif sasl:
            self.settings.update(sasl_mechanism=self._mechanism, sasl_oauth_token_provider=self._tokens)

    async def consumer(self, **settings: Any) -> AIOKafkaConsumer:
        """A started one, which the caller must stop."""
        consumer = RebootstrappingConsumer(**self.settings, **settings)
        try:
            await self.start(consumer)
        except BaseException:
            await consumer.stop()
            raise
        return consumer

    async def start(self, client: AIOKafkaProducer | AIOKafkaConsumer) -> None:
        try:
            async with asyncio.timeout(self._timeout):
                await client.start()
        except (KafkaConnectionError, TimeoutError) as error:
            raise await self._why_unreachable() from error
        except KafkaError as error:
            raise self.failure(error) from error

    async def _why_unreachable(self) -> ClientError:
        """aiokafka says "Unable to bootstrap" whatever the cause, so connect once more to learn it."""
        if trouble := self.login_trouble():
            return trouble
        try:
            await probe(self._broker, self._tls, self._timeout)
        except OSError as error:
            return Unavailable(f"Can't connect to Kafka at {self._broker}. Check the address and TLS: {error!r}")
        if self._mechanism and await self._login_fails():
            secret = "the scope and the extensions" if self._tokens else "the username and password"
            return self.login_trouble() or Refused(
                f"Kafka at {self._broker}: Authentication failed with SASL mechanism {self._mechanism}. "
                f"Check {secret}, and that this address offers the mechanism."
            )
        return Unavailable(f"Kafka at {self._broker} doesn't answer. Check whether it expects TLS or SASL.")

    async def _login_fails(self) -> bool:
        """Tried anew once the broker has answered, since it may have been starting the first time."""
        producer = AIOKafkaProducer(**self.settings)
        try:
            await asyncio.wait_for(producer.start(), self._timeout)
        except (KafkaError, TimeoutError) as error:
            return isinstance(error, KafkaError)
        finally:
            await producer.stop()
        return False

    def login_trouble(self) -> ClientError | None:
        """Why no token gets in at present, which is then the cause of whatever else has failed."""
        trouble = self._tokens and self._tokens.trouble
        return (Unavailable if trouble.may_pass else Refused)(trouble.sentence) if trouble else None

    def failure(self, error: KafkaError) -> ClientError:
        kind = Unavailable if error.retriable or isinstance(error, _PRODUCER_LOST + _OUTAGES) else Refused
        return kind(f"Kafka at {self._broker}: {error}")
