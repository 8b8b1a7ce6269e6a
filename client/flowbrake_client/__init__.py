"""What a host needs: publish events, and carry out steps, over Kafka or HTTP. It loads none of the engine.

This source is installed as `flowbrake_client` and as `flowbrake.client`, so it imports its own parts by relative names.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from .base import Client, ClientError, Refused, StepHandler, Unavailable
from .blocking import BlockingClient
from .http import HttpClient
from .lineage import acting_for, current_step
from .messages import Event, Step
from .results import FinalFailure
from .rows import changes

__all__ = [
    "BlockingClient",
    "Client",
    "ClientError",
    "Event",
    "FinalFailure",
    "HttpClient",
    "Refused",
    "Step",
    "StepHandler",
    "Unavailable",
    "acting_for",
    "changes",
    "current_step",
]

if TYPE_CHECKING or find_spec("aiokafka"):
    from .kafka import Gap, KafkaClient, OAuth, Sasl

    __all__ += ["Gap", "KafkaClient", "OAuth", "Sasl"]
else:

    def __getattr__(name: str) -> object:
        if name in ("Gap", "KafkaClient", "OAuth", "Sasl"):
            return getattr(import_module(".kafka", __name__), name)  # its import says what to install
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
