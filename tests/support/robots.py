"""An outside system that replies to our steps, with no lineage, against a driver."""

import heapq
from itertools import count

from tests.support.engine import DAY, Driver, Said, seconds


def adaptive(*workflows, **policy):
    return Driver(*workflows, preset="adaptive", **policy)


def play(driver, lap, event, *, replies=1, to="send_email", firsts=(0,), others=(), until=40 * DAY, most=300):
    """`lap()` is the seconds from a step to each reply, and `event(n)` the attributes of the nth start.

    It goes on until nothing more can happen but expiry. `others` are (time, attributes) that come whatever we do.
    """
    numbers, begun = count(), len(driver.said)
    due = [(at, next(numbers), None) for at in firsts] + [(at, next(numbers), given) for at, given in others]
    heapq.heapify(due)
    while len(Said(driver.said[begun:]).steps) < most:
        timer = driver.engine.next_due
        timer = None if timer is None else driver.now + (timer - driver.engine.clock) / 1000
        if due and (timer is None or due[0][0] < timer):
            at, number, given = heapq.heappop(due)
            said = driver.send(at=at, **given or event(number))
        elif timer is not None and timer <= until and (due or "held/loop_probe" in driver.said.tally):
            said = driver.until(timer)
        else:
            break
        for step in said.of(f"step.{to}"):
            if step.get("party") != "kim":
                for _ in range(replies):
                    heapq.heappush(due, (seconds(step["time"]) + lap(), next(numbers), None))
    return Said(driver.said[begun:])


def ticket(n, party="away", text="I am away until the 12th of May"):
    return {"type": "record.created", "subject": f"t{n}", "source": "contact", "party": party, "data": {"text": text}}


def line(n, text=None):
    said = text or f"word{n * 7919 % 10007}"
    return {
        "type": "message.received",
        "source": "contact",
        "conversation": "c",
        "party": "pat",
        "data": {"text": said},
    }
