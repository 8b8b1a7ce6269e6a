"""Asks a broker the one question that needs no login, to tell a wrong address or certificate from a wrong password."""

import asyncio
import struct
from contextlib import closing
from ssl import SSLContext
from typing import Final
from urllib.parse import urlsplit

_DEFAULT_PORT: Final = 9092
_CORRELATION_ID: Final = b"ping"
# The length, then the header of an ApiVersions request (key 18, version 0) with no client id. It has no body.
_API_VERSIONS: Final = struct.pack(">ihh4sh", 10, 18, 0, _CORRELATION_ID, -1)


async def probe(broker: str, tls: SSLContext | None, seconds: float) -> None:
    """Raise an OSError that gives the cause, unless the first address in `broker` answers as Kafka does."""
    address = urlsplit("//" + broker.split(",")[0].strip())
    try:
        host, port = address.hostname, address.port or _DEFAULT_PORT
    except ValueError:  # IPv6 with no brackets
        host, port = address.netloc, _DEFAULT_PORT
    async with asyncio.timeout(seconds):
        reader, writer = await asyncio.open_connection(host or "", port, ssl=tls)
        with closing(writer):
            writer.write(_API_VERSIONS)
            try:
                header = await reader.readexactly(8)
            except asyncio.IncompleteReadError:
                raise ConnectionError("The connection was closed with no answer.") from None
    if not header.endswith(_CORRELATION_ID):
        raise ConnectionError("The answer is not in Kafka's protocol.")
