"""As `story`, for the rows that only the adaptive guards write."""

from tests.formats.story import DAY, MANY, summary
from tests.support.engine import HOUR, flow, say, stamp, wait

LAP, ROUND = 60, 3 * HOUR
EMAIL = {"do": "send_email", "text": "{{ n }}"}
RECURSES = {"self_trigger": "off", "recursion": 1}
WORKFLOWS = [
    flow({"do": "webhook", "url": "/sync"}, id="sync", trigger="synced"),
    flow({"do": "log_activity"}, id="job", trigger="polled"),
    flow({"do": "add_tag", "tag": "vip"}, id="keeper", trigger="tag.removed"),
    flow(EMAIL, id="nag", trigger="due"),
    flow({"do": "log_activity"}, EMAIL, id="greeter", trigger="imported"),
    flow(EMAIL, id="follower", trigger="logged"),
    flow(EMAIL, id="news", trigger="issue", guards={"frequency_cap": {"email": {"limit": 1, "window": "24h"}}}),
    flow(EMAIL, wait("1d"), say("later"), id="paced", trigger="order", guards={"hourly_caps": {"email": 1}}),
    flow(EMAIL, id="shared", trigger="request", guards={"hourly_caps": {"email": 4}, "party_share": 25}),
    flow(EMAIL, id="learner", trigger="sale", guards={"loop": "off"}),
    flow(say("{{ n }}"), id="latest", trigger="moved", guards={"dedup": "1h", "in_window": "latest"}),
    flow(wait("1d"), id="timer", trigger="set", cancel_on=[{"event": "unset"}], guards={"dedup": "1h"}),
    flow({"do": "create_record", "kind": "task"}, id="breeder", trigger="record.created", guards=RECURSES),
    flow(id="silent", trigger="noise"),
]


def _robot(driver, record, state):
    """Replies a lap after each of our answers, until a start is in that state."""
    for _ in range(100):
        said = driver.send("synced", driver.now + LAP, subject=record, party=record)
        for _ in range(100):
            if state in said.states:
                return
            if said.steps:
                break
            said = driver.until(driver.now + LAP)
    raise AssertionError(f"no start was {state}")


def beginning(driver):
    """Returns a `cause` that the host still holds."""
    driver.until(0)
    driver.install("acme", *WORKFLOWS, preset="adaptive")
    for hour in range(6):
        for record in ("job", "next job"):
            driver.send("synced", hour * HOUR, subject=record, source="api:job")
    for n in range(90):
        driver.send("sale", subject=f"early {n}", data={"n": "news"})
    for round in range(7):  # the first record's test shows a feed, which is to spare the second its own
        for record in ("first", "second")[: 1 + (round >= 2)]:
            driver.send("polled", round * ROUND, subject=record, party=record)
    _robot(driver, "known", "held/loop")
    for _ in range(3):
        driver.send("due", driver.now + 2 * LAP, data={"n": "pay"})
    _robot(driver, "suspect", "held/loop_probe")

    for _ in range(4):
        driver.send("tag.removed", data={"tag": "vip"})
    cause = driver.send("imported", time=stamp(-5 * DAY), data={"n": "welcome"}).step["cause"]
    for n in ("first", "second"):
        for type in ("issue", "order", "request"):
            driver.send(type, party="kim", data={"n": n})
        driver.send("moved", data={"n": n})
    for type in ("issue", "request"):
        driver.send(type, party="lee", data={"n": "first"})
    for n in range(25):
        driver.send("request", party="storm", data={"n": n})
    driver.send("set")
    driver.send("record.created")

    driver.command("workflow.pause", workflow="silent")
    for number in range(MANY):
        driver.send("noise", subject=number, party="ann" if number else "bob")
    driver.command("held.discard", workflow="silent", party="ann", finish=False)
    return cause


def ending(driver, cause):
    driver.said.clear()
    driver.until(driver.now + 1)
    for record in ("known", "suspect"):
        driver.send("synced", id=record, subject=record, party=record)
    driver.send("tag.removed", id="undone", data={"tag": "vip"})
    driver.send("due", id="due again", data={"n": "pay"})
    driver.send("logged", id="logged", subject="far", cause=cause, data={"n": "as old"})
    for type in ("issue", "request"):
        driver.send(type, id=type, party="lee", data={"n": "third"})
    driver.send("request", id="storm", party="storm", data={"n": "more"})
    driver.send("synced", 6 * HOUR, id="next job", subject="next job", source="api:job")
    driver.send("moved", id="moved", data={"n": "third"})
    driver.send("unset", id="unset")
    driver.send("set", id="set again")
    driver.send("record.created", id="bred", subject="task", data={"kind": "task"})
    driver.command("held.release", id="release", workflow="greeter")
    driver.send("polled", 7 * ROUND, id="polled", subject="second", party="second")
    driver.until(DAY)
    for n in range(250):
        driver.send("sale", id=f"sale {n}", subject=n, data={"n": "news"})
    driver.until(30 * DAY)
    return summary(driver.said)
