"""As `story`, for the rows of an event that is half done, a workspace that rests, and a crowd of goals."""

from tests.formats.story import DAY, summary
from tests.support.engine import flow, goal, say
from tests.support.rules import WINDOWS_OFF

CROWD = 400  # more than one event wakes in a slice


def beginning(driver):
    driver.until(0)
    waiter = flow(goal("paid"), say("thanks"), goal("paid"), say("thanks again"), id="waiter", trigger="ordered")
    driver.install("acme", waiter, flow(say("new"), id="starter", trigger="paid"), breaker=False, **WINDOWS_OFF)
    for _ in range(CROWD):
        driver.send("ordered")
    driver.send("paid", id="half done", finish=False)


def ending(driver, cause):
    driver.said.clear()
    driver.send("paid", id="behind it", subject="other", finish=False)
    waited = len(driver.said)
    driver.until(DAY)
    return summary(driver.said) | {"outputs before its turn": waited}
