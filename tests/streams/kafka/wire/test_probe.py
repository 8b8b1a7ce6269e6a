"""The errors of TLS and SASL are tested in test_own_broker.py, whose broker has those listeners."""

import socket

import pytest

from flowbrake.streams.kafka.wire.probe import probe
from tests.support.broker import free_ports
from tests.support.fetches import run


def test_a_broker_passes_and_a_closed_port_gives_its_own_error(broker):
    run(probe(broker.split(",")[0], {}, 5000))
    with pytest.raises(ConnectionRefusedError):
        run(probe(f"127.0.0.1:{free_ports(1)[0]}", {}, 5000))


def test_a_port_that_never_answers_does_not_pass():
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(TimeoutError):
        run(probe(f"127.0.0.1:{silent.getsockname()[1]}", {}, 100))
