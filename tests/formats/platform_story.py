"""As `story`, for the rows of the platform, a ceiling, a stop, a twin and a command that is half done."""

from tests.formats.story import DAY, MANY, summary
from tests.support.engine import flow, say, wait


def beginning(driver):
    driver.until(0)
    driver.platform(ceilings={"steps_an_hour": {"message": 2}})
    driver.install(
        "acme",
        flow(say("{{ n }} at {{ now }}")),
        flow(wait("1h"), say("would"), id="new", status="shadow"),
        flow(wait("1h"), id="pile", trigger=None),
    )
    for n in range(3):
        driver.ping(600 * n, subject=n, data={"n": n})
    driver.ping(1300, subject=2, data={"n": 2})  # renews its record's row
    driver.command("workflow.start", workflow="pile", subjects=[f"pile {n}" for n in range(MANY)])
    driver.command("record.erase", party="kim")
    driver.command("workspace.pause", source="operator")
    driver.command("record.erase", id="half done", subject="pile 0", finish=False)


def ending(driver, cause):
    driver.said.clear()
    driver.until(driver.now)
    driver.ping(id="stopped", subject=3, data={"n": 3})
    driver.command("workspace.resume", id="refused")
    driver.command("workspace.resume", id="resumed", source="operator")
    driver.ping(id="resumed", subject=4, data={"n": 4})
    driver.until(40 * DAY)
    return summary(driver.said) | {"answers": [answer["detail"] for answer in driver.said.data("command.")]}
