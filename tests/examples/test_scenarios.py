"""Every scenario of the project meets its own `expect`, and the examples do what they say."""

import re
from pathlib import Path

import pytest

from flowbrake.files import Document
from flowbrake.simulator import load_scenario, simulate
from tests.support.runs import EXAMPLES, flowbrake, outputs

SCENARIOS = [
    *sorted((Path(__file__).parents[1] / "scenarios").rglob("*.yaml")),
    *(path for path in sorted(EXAMPLES.glob("*.yaml")) if "timeline" in Document(path).value),
]


@pytest.mark.parametrize("path", SCENARIOS, ids=lambda path: path.stem)
def test_a_scenario_meets_its_expectations(path):
    scenario = load_scenario(path)
    outcome = simulate(scenario)
    assert scenario.script.expect.model_fields_set
    assert outcome.differences(scenario.script.expect) == []
    assert not outcome.overran
    assert not outcome.refused_inputs


def test_the_copied_workspace_runs_on_its_events(tmp_path):
    assert flowbrake("examples", cwd=tmp_path).returncode == 0
    assert flowbrake("examples", cwd=tmp_path).returncode == 2
    copy = tmp_path / "flowbrake-examples"
    printed = flowbrake("run", "workspace.yaml", "events.jsonl", "--until", "2026-01-07T09:00:00Z", cwd=copy).stdout
    assert [step["data"]["params"]["text"] for step in outputs(printed, "step.")] == [
        "Well done, Kim",
        "How was your first day, Zoë?",
    ]
    entries = [entry["data"] for entry in outputs(printed, "execution.")]
    reasons = {part["reason"] for entry in entries for part in (entry, *entry["steps"])}
    assert reasons >= {"repeats", "conditions", "cancel_on"}


def test_the_examples_on_the_scenarios_page_run(tmp_path):
    page = (EXAMPLES.parent / "docs" / "scenarios.md").read_text(encoding="utf-8")
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL))
    (tmp_path / "scenario.yaml").write_text(blocks["yaml"])
    assert "PASSED" in flowbrake("simulate", tmp_path / "scenario.yaml").stdout
    assert blocks["text"] in flowbrake("simulate", EXAMPLES / "three-rule-loop.yaml").stdout
    exec(blocks["python"], {})
