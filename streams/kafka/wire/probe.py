"""Tries one broker. A client that fails to start says only "Unable to bootstrap"."""

from collections.abc import Mapping
from typing import Any

from aiokafka.conn import create_conn, get_ip_port_afi
from aiokafka.protocol.metadata import MetadataRequest


async def probe(server: str, security: Mapping[str, Any], timeout_ms: int) -> None:
    """Connect to HOST:PORT, log in and ask one question. Raises the OSError or KafkaError that prevents it."""
    host, port, _ = get_ip_port_afi(server)
    link = await create_conn(host, port, request_timeout_ms=timeout_ms, **security)
    try:
        await link.send(MetadataRequest([]))
    finally:
        link.close()
