"""Variables that are meant for other programs don't reach a worker."""

import os

from tests.support.workers import NOTIFY, event

FOREIGN = {
    "APP_VERSION": "1.4.2",
    "WEB_PORT": "tcp://127.0.0.1:80",
    "BROKER_URL": "amqp://127.0.0.1:1",
    "BROKER_SESSION_TIMEOUT": "0.001",
    "FAUST_WEB_PORT": "tcp://127.0.0.1:80",
    "F_LOOP": "none",
    "DJANGO_SETTINGS_MODULE": "shop.settings",
    "PROMETHEUS_MULTIPROC_DIR": "/absent",
}


def test_a_worker_ignores_the_variables_that_its_libraries_would_read(new_installation):
    kafka = new_installation(1)
    worker = kafka.worker(env={**os.environ, **FOREIGN})
    kafka.publish("acme", [NOTIFY])
    kafka.send("mutations", [event(1)])

    assert kafka.reader("step-executions").wait(1)
    assert "WARNING" not in worker.log
