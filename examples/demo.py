"""Opens the dashboard on a live example workspace, with loops, a capped import, a tripped breaker and more to mend.

    python examples/demo.py

It runs `flowbrake serve` and the example host, and plays the outside world over HTTP. The days before the start are
simulated, so that the charts have a past. Ctrl+C stops it, and nothing is kept.
"""

import argparse
import itertools
import math
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx

from flowbrake.console.history import History, Record
from flowbrake.console.server import HISTORY_FILE
from flowbrake.files import load_workspace
from flowbrake.simulator import simulate

HERE = Path(__file__).parent
WORKSPACE = HERE / "demo.yaml"
PLATFORM = HERE / "demo-platform.yaml"
HOUR = 3600
DAY = 24 * HOUR
PAST = 6 * DAY
ROBOT = "away@example.com"
ROBOT_DELAY = 0.3

TOUR = """
The demo is at {link}

  A tripped breaker   A supplier repriced 700 products at once. On Health, press Re-enable.
  A capped import     240 imported contacts flooded the cap of 100 emails an hour. Raise the cap and resume, or discard.
  A confirmed loop    An absence notice answers each email of confirm-ticket. Notifications has the evidence.
  A ring of rules     Three workflows set each other off. Open Loops, follow a cascade, and pause sync-stage.
  A slow leak         score-visit runs a third more than it used to, though under every cap.
  A tug of war        keep-region and another system keep changing one field back. Its next write is held.
  Old news            Orders of last week arrived just now, so their receipts are held for you to release or discard.
  Failing steps       The host reports that each webhook of book-invoice fails. Health has the error.
  A ceiling           announce-stock met the platform's 40 messages an hour. The rest go on by themselves.
  An edit in shadow   It would have spared the import. On the page of welcome, compare it with live, and promote it.
  Why this email?     Search for example.com, pick a recipient, and open the execution that wrote to them.
  A rule to mend      Edit sync-stage. Try it draws the ring; change its step's value, and try it again.

The days before now are made up for the charts. Their executions have no texts, and are older than the workflows.

The operator sees both tenants, and can stop one. A browser holds one sign-in, so use a private window:
  {operator}

Ctrl+C stops it."""

Event = dict[str, Any]
numbers = itertools.count(1)


def event(kind: str, subject: str, source: str, /, **data: object) -> Event:
    return {"id": f"event-{next(numbers)}", "type": kind, "subject": subject, "source": source, "data": data}


def visit() -> list[Event]:
    viewed = [event("page.viewed", f"contact:{random.randrange(900)}", "contact", page="/pricing")]
    return viewed * 2 if random.random() < 0.04 else viewed  # now and then a webhook is delivered twice


def sign_up(source: str = "contact") -> list[Event]:
    n = next(numbers)
    plan = "business" if n % 5 == 0 else "free"
    return [event("record.created", f"contact:{n}", source, kind="contact", plan=plan, email=f"c{n}@example.com")]


def chat() -> list[Event]:
    contact = f"contact:{random.randrange(900)}"
    texts = ["Hello", "Is anyone there?"][: random.randint(1, 2)]
    return [event("message.received", contact, "contact", text=text) | {"conversation": contact} for text in texts]


def reprice(changes: bool = False) -> list[Event]:
    new = 12 if changes or random.random() < 0.7 else 10
    return [event("field.changed", f"product:{next(numbers)}", "api:supplier", field="price", old=10, new=new)]


def qualify() -> list[Event]:
    return [event("field.changed", f"deal:{next(numbers)}", "user:ann", field="stage", old="new", new="qualified")]


def quote() -> list[Event]:
    return [event("quote.sent", f"deal:{next(numbers)}", "user:ann")]


def old_order() -> Event:
    n = next(numbers)
    return event("order.paid", f"order:{n}", "api:export", email=f"c{n}@example.com") | {
        "time": int(time.time()) - PAST
    }


def simulate_past(history_file: Path) -> None:
    """Ordinary days through the real engine, on a virtual clock. In the last of them, visits rise by a third."""
    start = int(time.time()) - PAST - 60
    timeline = []
    for hour in range(0, PAST, HOUR):
        busy = 1 - 0.6 * math.cos(2 * math.pi * (start + hour) / DAY)
        leak = 4 / 3 if hour >= PAST - DAY - HOUR else 1
        rates: dict[Callable[[], list[Event]], float] = {visit: 45 * leak, reprice: 25}
        if hour < PAST - 2 * HOUR:  # the live engine wouldn't count later ones against the cap and the ceiling
            rates |= {chat: 12, sign_up: 6}
        for happening, rate in rates.items():
            for _ in range(round(rate * busy)):
                at = hour + random.randrange(HOUR)
                timeline += [{"at": at, "event": each} for each in happening()]
    outputs: list[tuple[str, bytes, bytes, str]] = []
    script = {"start": start, "until": PAST, "timeline": timeline, "world": {"mirror": "off"}}
    simulate(load_workspace(WORKSPACE) | script, on_output=outputs.append)
    # Only the log: the host must not carry out the past's steps.
    log = (
        Record("past", n, topic, value) for n, (topic, _, value, _) in enumerate(outputs) if topic == "execution-log"
    )
    with closing(History(history_file)) as history:
        history.fold(log)


def make_trouble(api: httpx.Client) -> None:
    """The breaker comes last, since it holds whatever follows it."""
    play_robot(api)
    play_tug_of_war(api)
    post(api, [old_order() for _ in range(12)])
    wait_for(api, reason="old_news")
    fail_invoices(api)
    post(api, [each for happening in (qualify, quote) for _ in range(5) for each in happening()])
    wait_for(api, reason="cycle")
    post(api, [event("wish.in_stock", f"contact:{next(numbers)}", "api:stock") for _ in range(45)])
    wait_for(api, reason="ceiling")
    shadow_an_edit(api)
    post(api, [each for _ in range(4) for each in sign_up()])
    post(api, [each | {"priority": "low"} for _ in range(240) for each in sign_up("api:import")])
    wait_for(api, reason="rate_cap")
    post(api, [each for _ in range(700) for each in reprice(changes=True)])
    wait_for(api, reason="breaker")


def play_robot(api: httpx.Client) -> None:
    """Opens a ticket after each confirmation, until the guard has made sure that this is a loop."""
    print("An absence notice is answering our emails. The guard holds a few back, to see if it stops…", flush=True)
    params: dict[str, Any] = {"workflow": "confirm-ticket", "wait": 30}
    is_answered = True
    while True:
        if is_answered:
            time.sleep(ROBOT_DELAY)
            post(api, [event("ticket.opened", f"ticket:{next(numbers)}", "api:mail", title="Away") | {"party": ROBOT}])
        page = api.get("/v1/log", params=params).raise_for_status().json()
        if not page["items"]:
            sys.exit("The demo waited in vain for the guard `loop` to act.")
        if any(entry["data"].get("reason") == "loop" for entry in page["items"]):
            return
        is_answered = any(entry["type"] == "execution.completed" for entry in page["items"])
        params["after"] = page["next"]


def play_tug_of_war(api: httpx.Client) -> None:
    for _ in range(5):
        post(api, [event("field.changed", "account:7", "api:erp", field="region", old="south", new="north")])
    wait_for(api, reason="tug_of_war")


def fail_invoices(api: httpx.Client) -> None:
    post(api, [event("invoice.issued", f"invoice:{next(numbers)}", "api:billing") for _ in range(6)])
    steps = api.get("/v1/steps", params={"limit": 1000}).raise_for_status().json()["items"]
    failed = [step for step in steps if step["data"]["workflow"] == "book-invoice"]
    error = "503 from billing.example.com"
    post(api, [event("step.result", it["subject"], "api:host", step=it["id"], ok=False, error=error) for it in failed])


def shadow_an_edit(api: httpx.Client) -> None:
    """As the editor saves it."""
    welcome = api.get("/v1/workflows/welcome").raise_for_status().json()["definition"]
    edit = {"id": "welcome~v1-1", "status": "shadow", "conditions": {"event.source": {"ne": "api:import"}}}
    publish(api, welcome | edit)


def add_a_tenant(operator: httpx.Client) -> None:
    """One with a lower ceiling, and no host."""
    steps = [{"id": "mail", "do": "send_email", "to": "{{ email }}", "text": "Thank you for signing up"}]
    publish(operator, {"id": "greet", "triggers": [{"event": "record.created"}], "steps": steps})
    post(operator, [each for _ in range(40) for each in sign_up()])


def publish(api: httpx.Client, definition: dict[str, Any]) -> None:
    api.post("/v1/commands", json={"type": "workflow.publish", "data": {"definition": definition}}).raise_for_status()


def post(api: httpx.Client, events: list[Event]) -> None:
    api.post("/v1/events", json=events).raise_for_status()


def wait_for(api: httpx.Client, reason: str) -> None:
    if not api.get("/v1/log", params={"reason": reason, "wait": 30}).raise_for_status().json()["items"]:
        sys.exit(f"The demo waited in vain for the guard `{reason}` to act.")


@contextmanager
def running(*arguments: object, **options: Any) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen([sys.executable, *map(str, arguments)], text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def client(url: str, token: str, **query: str) -> httpx.Client:
    headers = {"authorization": f"Bearer {token}"}
    return httpx.Client(base_url=url, headers=headers, params=query, timeout=60, trust_env=False)


def run(port: int, open_browser: bool) -> None:
    with ExitStack() as stack:
        data = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="flowbrake-demo-")))
        # The demo is the same whatever broker or mail server the environment names.
        environment = {name: value for name, value in os.environ.items() if not name.startswith("FLOWBRAKE_")}
        serve = ("-m", "flowbrake", "serve", WORKSPACE, "--platform", PLATFORM, "--data", data, "--port", port)
        console = stack.enter_context(running(*serve, stdout=subprocess.PIPE, env=environment))
        links = (re.search(r"(\S+)/sign-in\?token=(\S+)", line) for line in console.stdout or ())
        link = next(filter(None, links), None)
        if link is None:
            sys.exit(console.wait())
        url, token = link.groups()

        print("Setting the scene…", flush=True)
        simulate_past(data / HISTORY_FILE)
        host = (HERE / "host.py", "--url", url, "--data", data / "host")
        stack.enter_context(running(*host, stdout=subprocess.DEVNULL, env=environment | {"FLOWBRAKE_TOKEN": token}))
        create = [sys.executable, "-m", "flowbrake", "token", "create", "--data", str(data), "--role", "operator"]
        operator = subprocess.check_output(create, text=True, env=environment).strip()
        add_a_tenant(stack.enter_context(client(url, operator, workspace="shop")))
        api = stack.enter_context(client(url, token))
        make_trouble(api)
        print(TOUR.format(link=link[0], operator=f"{url}/sign-in?token={operator}"), flush=True)
        if open_browser:
            webbrowser.open(link[0])
        while True:
            time.sleep(5)
            post(api, random.choice([visit, visit, chat, reprice, qualify])())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--port", type=int, default=0, help="the console's port; any free one by default")
    parser.add_argument("--no-browser", action="store_true", help="only print the link")
    options = parser.parse_args()
    random.seed(1)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            run(options.port, not options.no_browser)
    except httpx.HTTPError as error:
        sys.exit(f"The demo can't go on: {error}")


if __name__ == "__main__":
    main()
