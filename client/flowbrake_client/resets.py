"""Makes aiokafka outlast a reset connection under uvloop. The workers use this file too, through a link.

uvloop raises RuntimeError at a write to a socket that was just reset. That ends whichever of aiokafka's tasks met it,
and if it is the one that refreshes metadata, every later request waits for ever.
https://github.com/aio-libs/aiokafka/issues/1038
"""

from functools import cache
from typing import Any

from aiokafka.conn import AIOKafkaConnection, CloseReason
from aiokafka.errors import KafkaConnectionError, KafkaError


@cache
def survive_resets() -> None:
    """For every connection in this process. It then fails as it does under asyncio's own loop."""
    send = AIOKafkaConnection.send

    def send_or_break(connection: Any, *request: Any, **options: Any) -> Any:
        try:
            return send(connection, *request, **options)
        except KafkaError:  # also a RuntimeError
            raise
        except RuntimeError:
            connection.close(reason=CloseReason.CONNECTION_BROKEN)
            raise KafkaConnectionError(f"Connection at {connection.host}:{connection.port} was reset") from None

    AIOKafkaConnection.send = send_or_break
