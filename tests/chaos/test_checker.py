"""The checker tells its own clients' repeats apart, and from the repeats that the load makes on purpose."""

import json

import pytest
from confluent_kafka import TopicPartition

from flowbrake.processors.model.port import Feed
from tests.chaos.checker import READ_AGAIN, RESENT, TWICE, WRITTEN_AGAIN, Checker, Findings, Reference
from tests.support.workers import NOTIFY, event, eventually

REGULAR, COMMANDS = (Feed(lane, {"topic": lane, "partition": 0}) for lane in ("regular", "commands"))
AT = 1_767_603_600_000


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


def test_a_resend_explains_one_more_copy_and_no_more():
    findings, value = Findings(), json.dumps(event(1)).encode()
    reference = Reference(findings)
    reference.sent(value)
    reference.may_repeat([value])

    for offset in range(3):
        reference.take(REGULAR, offset, AT, value)

    assert (reference.unread, findings.counts[RESENT], findings.counts[WRITTEN_AGAIN]) == (0, 1, 1)


@pytest.mark.parametrize(("guard", "twice"), [("24h", 0), (False, 1)])
def test_an_id_that_acts_twice_is_caught_though_the_embedded_run_agrees(guard, twice):
    findings = Findings()
    reference = Reference(findings)
    orders = {"policy.set": {"policy": {"duplicate": guard}}, "workflow.publish": {"definition": NOTIFY}}
    inputs = [(COMMANDS, event(kind, type=kind, data=data), AT) for kind, data in orders.items()]
    inputs += [(REGULAR, event(1), AT), (REGULAR, event(1), AT + 3_600_000)]

    for offset, (feed, document, at) in enumerate(inputs):
        reference.sent(value := json.dumps(document).encode())
        reference.take(feed, offset, at, value)
        reference.commit()
        for output in list(reference.ledger.awaited.values()):
            reference.see(*output)

    assert findings.counts[TWICE] == twice
