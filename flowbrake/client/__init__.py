"""What a host needs: publish events, and carry out steps, over Kafka or HTTP. It loads none of the engine."""

from flowbrake.client.base import Client, ClientError, Refused, StepHandler, Unavailable
from flowbrake.client.http import HttpClient
from flowbrake.client.kafka import KafkaClient, Sasl
from flowbrake.client.messages import Event, Step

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
