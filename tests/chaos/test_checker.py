"""The checker tells its own clients' repeats apart, and from the repeats that the load makes on purpose."""

import json

from confluent_kafka import TopicPartition

from tests.chaos.checker import READ_AGAIN, WRITTEN_AGAIN, Checker, Findings
from tests.support.workers import event, eventually


def test_an_offset_that_is_read_again_and_an_input_that_is_written_again_count_apart(new_installation):
    kafka, findings = new_installation(1), Findings()
    checker, counts = Checker(kafka, ["acme"], findings), findings.counts
    meant, retried, lost = (json.dumps(event(name)).encode() for name in ("meant", "retried", "lost"))
    for value in (meant, meant, retried, lost):
        checker.references[b"acme"].sent(value)
    kafka.send("mutations", [meant, meant, retried, retried], key=b"acme")

    eventually(lambda: checker.poll(0.1) and counts["regular"] == 4)
    checker._consumer.seek(TopicPartition(kafka.topic("mutations"), 0, 1))
    eventually(lambda: checker.poll(0.1))
    checker.close(drained=False)

    assert (counts[WRITTEN_AGAIN], counts[READ_AGAIN], counts["regular"]) == (1, 3, 4)
    assert checker.references[b"acme"].unread == 1
    assert findings.clean and findings.has_surplus
