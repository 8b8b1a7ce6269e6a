"""Tries one broker. A client that fails to start says only "Unable to bootstrap"."""

from collections.abc import Mapping
from typing import Any, Final

from aiokafka.conn import create_conn, get_ip_port_afi
from aiokafka.protocol.metadata import MetadataRequest

_INIT_PRODUCER_ID: Final = 22


class NoTransactions(OSError):
    """The broker is from before Kafka 0.11."""


async def probe(server: str, security: Mapping[str, Any], timeout_ms: int) -> None:
    """Connect to HOST:PORT, log in and ask one question. Raises the OSError or KafkaError that prevents it."""
    host, port, _ = get_ip_port_afi(server)
    link = await create_conn(host, port, request_timeout_ms=timeout_ms, **security)
    try:
        if _INIT_PRODUCER_ID not in link._versions:
            raise NoTransactions
        await link.send(MetadataRequest([]))
    finally:
        link.close()
