"""A workspace that is stopped with every kind of row in hand, and the inputs that then need each of them."""

from collections import Counter

from flowbrake.state.rocks import RocksStore
from flowbrake.streams.embedded.runtime import ENGINE_FOLDER, Runtime
from tests.support.engine import Driver, ask, flow, go, goal, say, wait

MANY = 600  # more than a slice
DAY = 86_400
WORKFLOWS = [
    flow(say("before"), wait("1h"), say("after"), id="drip", trigger="signup"),
    flow(ask(save_as="name"), say("hello {{ name }}"), id="chat", trigger="opened"),
    flow(goal("paid", save_as="paid"), say("paid: {{ paid }}"), id="cart", trigger="filled"),
    flow({"do": "trigger_workflow", "workflow": "drip"}, say("returned"), id="caller", trigger="called"),
    flow(say("settled"), id="calm", trigger="flapped", guards={"debounce": "10m"}),
    flow({"do": "update_field", "field": "f", "value": 1}, id="writer", trigger="field.changed"),
    flow(say("second"), id="second", trigger="sent"),
    flow(wait("1s", id="top"), go("top"), id="spinner", trigger="spin"),
    flow(say("capped"), id="capped", trigger="import", guards={"hourly_caps": {"message": 1}, "dedup": "off"}),
    flow(id="silent", trigger="noise", guards={"dedup": "off", "burst": "off"}),
    flow(id="bulk", trigger="never"),
    flow(id="gone", trigger="never"),
]


class Stored(Driver):
    """A driver on a data folder, as `run --data` and `serve` keep it."""

    def __init__(self, folder, on_outputs=lambda first, outputs: None):
        self._on_outputs = on_outputs
        self.attach(RocksStore(folder / ENGINE_FOLDER))

    def reopen(self):
        self._runtime = Runtime(self.store, self._take, durable=True)
        self.engine = self._runtime.engine

    def _take(self, first, outputs):
        self._on_outputs(first, outputs)
        super()._take(first, outputs)


def beginning(driver):
    """Returns a `cause` that the host still holds."""
    driver.until(0)
    driver.install("acme", *WORKFLOWS, max_depth=4)
    driver.command("workflow.delete", id="deletion", workflow="gone")
    driver.send("spin")
    driver.until(30)
    step = driver.send("signup", id="first", conversation="c", party="kim").step
    for kind in ("opened", "filled", "called", "flapped", "field.changed"):
        driver.send(kind, conversation="chat")
    driver.send("sent", source=step["source"], cause=step["cause"])
    for record in "aab":
        driver.send("import", subject=record)
    driver.command("workflow.pause", workflow="silent")
    for number in range(MANY):
        driver.send("noise", subject=number % (MANY // 2))

    driver.command("workflow.start", workflow="bulk", subjects=list(range(MANY)), finish=False)
    driver.send("record.archived", subject=MANY - 1, finish=False)
    driver.command("workflow.resume", workflow="silent", held="latest", finish=False)
    driver.send("signup", subject="parked", finish=False)
    return step["cause"]


def ending(driver, cause):
    driver.said.clear()
    driver.until(40)
    driver.send("signup", id="first")
    driver.send("signup", id="again")
    driver.send("signup", id="same chat", subject="other", conversation="c")
    driver.send("signup", id="echoed", subject="far", cause=cause)
    driver.send("sent", id="child", subject="far", cause=cause)
    driver.send("field.changed", id="reported", data={"field": "f", "new": 1})
    driver.send("message.received", id="answer", conversation="chat", data={"text": "Kim"})
    driver.send("paid", id="payment")
    driver.command("workflow.delete", id="deletion", workflow="gone")
    driver.command("workflow.publish", id="return", definition=flow(id="gone"))
    driver.command("workflow.resume", id="resume", workflow="capped", hourly_caps={"message": 9})
    driver.command("execution.restart", id="restart", workflow="spinner")
    driver.until(30 * DAY)
    return summary(driver.said)


def summary(said):
    """What comes of it all, without ids, times or sentences, which a later version may change."""
    lines = [f"{step['workflow']} says {step['params'].get('text')}" for step in said.data("step.")]
    lines += [f"{each['workflow']} {each['status']}/{each['reason']} at depth {each['depth']}" for each in said.entries]
    lines += [f"{answer['command']} {answer['reason'] or 'accepted'}" for answer in said.data("command.")]
    lines += [f"{each['workflow']} is version {each['version']}" for each in said.data("workflow.published")]
    return dict(sorted(Counter(lines).items()))
