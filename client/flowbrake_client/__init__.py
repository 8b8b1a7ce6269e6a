"""What a host needs: publish events, and carry out steps, over Kafka or HTTP. It loads none of the engine."""

from .base import Client, ClientError, Refused, StepHandler, Unavailable
from .http import HttpClient
from .kafka import KafkaClient, Sasl
from .messages import Event, Step

__all__ = [
    "Client",
    "ClientError",
    "Event",
    "HttpClient",
    "KafkaClient",
    "Refused",
    "Sasl",
    "Step",
    "StepHandler",
    "Unavailable",
]
