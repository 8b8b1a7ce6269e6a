"""As `story`, for the rows of remembered fields, results, schedules, modes, turns and waits that can move."""

from tests.formats.story import DAY, summary
from tests.support.engine import flow, say, stamp, wait
from tests.support.rules import WINDOWS_OFF

HOOK = {"do": "webhook", "url": "https://example.com"}
POLICY = {"remember": ["status", "due"], "calendars": {"desk": {"hours": {"mon-fri": "09:00-17:00"}}}, **WINDOWS_OFF}


def _edited(length):
    return flow(wait(length), say("edited, at {{ now }}"), id="edited", trigger="begin")


def beginning(driver):
    driver.until(0)
    driver.install(
        "acme",
        flow(say("still {{ record.status }}"), id="stale", trigger={"when": {"record.status": "open"}, "for": "3h"}),
        flow({"do": "wait", "until": "{{ record.due }}"}, say("due, at {{ now }}"), id="follower", trigger="begin"),
        flow(wait("9h", calendar="desk"), say("worked, at {{ now }}"), id="worker", trigger="begin"),
        flow({"do": "try", "action": HOOK, "save_as": "v"}, say("got {{ v }}"), id="asker", trigger="begin"),
        flow({"do": "pick", "from": ["ann", "bob"], "save_as": "who"}, say("{{ who }}"), id="picker", trigger="pick"),
        flow(say("welcome"), id="once", trigger="pick", mode="once"),
        flow(say("digest"), id="digest", trigger={"schedule": "0 12 * * *"}),
        flow(HOOK, id="failing", trigger="fail"),
        _edited("5h"),
        **POLICY,
    )
    driver.send("record.created", data={"status": "open", "due": stamp(DAY)})
    attempt = driver.send("begin").step["id"]
    driver.send("pick")
    driver.publish(_edited("8h"))
    steps = [driver.send("fail").step["id"] for _ in range(5)]
    for step in steps[:4]:
        driver.send("step.result", data={"step": step, "ok": False})
    return " ".join([attempt, *steps[3:]])


def ending(driver, step_ids):
    attempt, failed, last = step_ids.split()
    driver.said.clear()
    driver.send("step.result", id="a", data={"step": attempt, "ok": True, "value": 7})
    for id, step in (("again", failed), ("fifth", last)):
        driver.send("step.result", id=id, data={"step": step, "ok": False})
    driver.send("pick", id="b")
    driver.send("field.changed", id="c", data={"field": "due", "new": stamp(DAY / 2)})
    driver.publish(_edited("2h"), id="d", retime=True)
    driver.publish(flow(say("later digest"), id="digest", trigger={"schedule": "0 13 * * *"}), id="e")
    driver.until(2 * DAY)
    return summary(driver.said) | {"failures": len(driver.said.of("result.failed")), "told": driver.said.notices}
