"""The counts and examples in docs/loops.md and docs/checking.md are what the product gives."""

import re
from pathlib import Path

import orjson
import pytest
from click.testing import CliRunner

from flowbrake.cli import main
from flowbrake.files import Document
from flowbrake.processors.model.clock import parse_time
from flowbrake.processors.model.port import STEPS
from flowbrake.simulator import load_scenario, simulate
from tests.support.rules import ALL_OFF

ROOT = Path(__file__).parents[3]
EXAMPLES = ROOT / "examples" / "loops"
LOOPS, CHECKING = ((ROOT / "docs" / page).read_text(encoding="utf-8") for page in ("loops.md", "checking.md"))
ROWS = re.findall(r"\| \[.*\]\(\.\./examples/loops/(.*)\) \| ([\d,]+) \|" + r" ([\d,]+) \| `?(\w+)`? \|" * 2, LOOPS)


def run(file):
    scenario = load_scenario(file)
    outcome = simulate(scenario)
    assert outcome.differences(scenario.script.expect) == []
    return outcome


def written(name):
    return Document(EXAMPLES / f"{name}.yaml").value


def made_adaptive(name):
    scenario = written(name) | {"policy": {"preset": "adaptive"}, "expect": {}}
    for workflow in scenario["workflows"]:
        workflow.get("guards", {}).pop("ping_pong", None)
    return scenario


def reasons(outcome):
    return {execution.state.partition("/")[2] or "nothing" for execution in outcome.executions.values()}


def test_the_page_has_a_row_for_each_example():
    assert sorted(row[0] for row in ROWS) == sorted(file.name for file in EXAMPLES.glob("*.yaml"))


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row[0])
def test_each_row_has_the_counts_of_its_scenario(row):
    name, unguarded, *by_preset = row
    outcomes = run(EXAMPLES / name), simulate(made_adaptive(name.removesuffix(".yaml")))
    for outcome, steps, guard in zip(outcomes, by_preset[::2], by_preset[1::2], strict=True):
        assert (f"{outcome.steps.total():,}", reasons(outcome)) == (steps, {"nothing", guard})
    assert f"{run(EXAMPLES / 'unguarded' / name).steps.total():,}" == unguarded


@pytest.mark.parametrize("name", [row[0].removesuffix(".yaml") for row in ROWS])
def test_a_twin_differs_only_in_its_guards(name):
    def plot(scenario):
        workflows = [{**workflow, "guards": None} for workflow in scenario["workflows"]]
        return {**scenario, "workflows": workflows, "about": None, "policy": None, "expect": None}

    twin = written(f"unguarded/{name}")
    assert plot(twin) == plot(written(name))
    assert twin["policy"] == dict.fromkeys(ALL_OFF, "off")


@pytest.mark.parametrize(("preset", "read"), [("classic", written), ("adaptive", made_adaptive)])
def test_the_delay_of_a_real_feed_is_as_stated(preset, read):
    def times(scenario):
        outputs = []
        simulate(scenario, on_output=outputs.append)
        return [parse_time(orjson.loads(value)["time"]) for topic, _, value, _ in outputs if topic == STEPS]

    pairs = zip(times(read("steady-customer")), times(written("unguarded/steady-customer")), strict=True)
    delays = [(late - prompt) // 60_000 for late, prompt in pairs if late > prompt]
    stated = f"Under `{preset}`, {len(delays)} of the 60 receipts are late, by up to {max(delays)} minutes"
    assert stated in " ".join(LOOPS.split())


@pytest.mark.parametrize(
    ("name", "change", "ended_by"),
    [
        ("ring", lambda scenario: scenario["world"].update(mirror="untagged"), "nothing"),
        ("dropped-tag", lambda scenario: scenario["world"].update(delay="90m"), "nothing"),
        ("unmarked-reply", lambda scenario: scenario["timeline"][0]["event"].pop("party"), "nothing"),
        ("two-way-sync", lambda scenario: scenario["workflows"][0].pop("guards"), "nothing"),
        ("slow-reply", lambda scenario: scenario.update(policy={"ping_pong": {"gap": "3h"}}, until="3d"), "ping_pong"),
    ],
)
def test_what_is_said_to_get_through_does(name, change, ended_by):
    scenario = written(name)
    change(scenario)
    assert reasons(simulate(scenario)) == {"nothing", ended_by}


def test_the_examples_of_checking_run_as_shown(monkeypatch):
    monkeypatch.chdir(ROOT)
    arguments, shown = re.search(r"```sh\nflowbrake (check .*?)\n```\s+```text\n(.*?)```", CHECKING, re.S).groups()
    assert CliRunner().invoke(main, arguments).stdout.replace("\\", "/") == shown
    exec(re.search(r"```python\n(.*?)```", CHECKING, re.S)[1], {})
