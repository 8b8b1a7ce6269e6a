import json
from pathlib import Path

import jsonschema
import pytest
from click.testing import CliRunner

from flowbrake.cli import main
from flowbrake.files import Document, load_workspace
from flowbrake.processors.definitions.conditions import KEYS
from tests.support.rules import on_tag, rule, tag, workspace

LOOPING = workspace(rule("again", on_tag("a"), tag("a")))
CLEAN = workspace(rule("once", on_tag("a"), tag("b")))
MISSPELT = "workspace: demo\nworkflows:\n  - id: a\n    trigers: []\n    steps: []\n"


@pytest.fixture
def check(tmp_path):
    def run(content, *flags):
        file = tmp_path / "rules.yaml"
        file.write_text(content if isinstance(content, str) else json.dumps(content))
        return CliRunner().invoke(main, ["check", str(file), *flags], catch_exceptions=False)

    return run


def test_a_warning_fails_only_a_strict_check(check):
    lenient = check(LOOPING)
    assert lenient.exit_code == 0
    assert "`self_trigger` ends it" in lenient.stdout
    assert check(LOOPING, "--strict").exit_code == 1
    assert check(CLEAN, "--strict").exit_code == 0


def test_json_has_the_warnings(check):
    result = check(LOOPING, "--json", "--strict")
    (warning,) = json.loads(result.stdout)["warnings"]
    assert (result.exit_code, warning["kind"], warning["workflows"]) == (1, "loop", ["again"])
    assert json.loads(check(CLEAN, "--json").stdout) == {"errors": [], "warnings": [], "notes": []}


def test_json_has_the_errors_with_their_workflow_and_line(check):
    result = check(MISSPELT, "--json")
    (error,) = json.loads(result.stdout)["errors"]
    assert (result.exit_code, error["kind"], error["workflows"]) == (1, "invalid", ["a"])
    assert "rules.yaml:4" in error["detail"]
    assert "`triggers`" in error["detail"]


def test_a_file_that_cannot_be_read_is_status_2_and_still_json(check):
    result = check("workflows: [", "--json")
    assert (result.exit_code, json.loads(result.stdout)["errors"][0]["kind"]) == (2, "unreadable")


def test_the_graph_has_standard_output_to_itself(check):
    result = check(LOOPING, "--graph")
    assert result.stdout == 'flowchart LR\n    w0["again"]\n    w0 ==>|"add_tag-1: tag.added"| w0\n'
    assert "loop" in result.stderr


def test_an_id_cannot_drive_the_terminal(check):
    assert "\\x1b[2Jx" in check(workspace(rule("\x1b[2Jx", on_tag("a"), tag("a")))).stdout


def test_a_workspace_with_no_workflows_is_clean(check):
    assert "no workflows, no warnings" in check("workspace: demo", "--graph").stderr


def test_the_schema_takes_the_examples_and_refuses_a_misspelt_key():
    schema = json.loads(CliRunner().invoke(main, ["schema"]).stdout)
    jsonschema.Draft202012Validator.check_schema(schema)
    validator = jsonschema.Draft202012Validator(schema)
    examples = list((Path(__file__).parents[2] / "examples" / "loops").rglob("*.yaml"))
    assert examples
    for example in examples:
        validator.validate(load_workspace(example))
    assert not validator.is_valid(workspace({"id": "a", "trigers": [], "steps": []}))


MODERN = """\
workspace: demo
policy:
  remember: [status]
  calendars: {desk: {hours: {mon-fri: "9:00 - 17:00", sat: ["10:00-12:00"]}, closed: [2026-12-25]}}
workflows:
  - id: a
    mode: once
    triggers: [{when: {record.status: open}, for: 4h, calendar: desk}, {schedule: 0 8 * * 1-5}, {schedule: "@daily"}]
    steps:
      - {do: try, action: {do: notify}, retries: 3, else: [{do: pick, from: [ann], save_as: agent}]}
      - {do: wait, until: open, calendar: desk, if_past: stop}
      - {do: ask_choice, text: Which, options: [a, b]}
"""


@pytest.mark.parametrize(
    ("right", "wrong", "line"),
    [
        ("9:00 - 17:00", "9-17", 4),
        ("2026-12-25", "25/12/2026", 4),
        ("mode: once", "mode: queued", 7),
        ("{record.status: open}", "{}", 8),
        ("for: 4h", "event: go", 8),
        ("0 8 * * 1-5", "0 0 8 * * 1-5", 8),
        ("{do: notify}", "{do: stop}", 10),
        ("retries: 3", "retries: 21", 10),
        (", save_as: agent", "", 10),
        ("until: open, ", "", 11),
        ("[a, b]", "[]", 12),
    ],
)
def test_a_wrong_calendar_trigger_or_try_is_refused_by_its_line_and_by_the_schema(check, tmp_path, right, wrong, line):
    validator = jsonschema.Draft202012Validator(json.loads(CliRunner().invoke(main, ["schema"]).stdout))
    for text, is_right in ((MODERN, True), (MODERN.replace(right, wrong), False)):
        result = check(text)
        assert (result.exit_code, f"rules.yaml:{line}: " in result.output) == (int(not is_right), not is_right)
        assert validator.is_valid(Document(tmp_path / "rules.yaml").value) == is_right


def test_the_schema_offers_a_default_duration_as_it_is_written():
    assert (
        json.loads(CliRunner().invoke(main, ["schema"]).stdout)["$defs"]["Try"]["properties"]["timeout"]["default"]
        == "5m"
    )


def test_the_schema_knows_the_keys_of_a_condition():
    validator = jsonschema.Draft202012Validator(json.loads(CliRunner().invoke(main, ["schema"]).stdout))

    def takes(test):
        return validator.is_valid(
            workspace(rule("a", None, {"do": "branch", "if": {"not": {"any": [test]}}, "then": []}))
        )

    operands = {"in": [1], "exists": True, "ignore_case": True}
    assert takes({"a": {key: operands.get(key, "x") for key in KEYS}, "b": [1], "c": {}, "d": None})
    assert not any(takes({"a": wrong}) for wrong in ({"matchs": "x"}, {"same_as": 1}, {"ignore_case": "yes"}))


def test_a_wrong_pattern_or_filter_is_refused_by_its_own_line(check):
    head = "workspace: demo\nworkflows:\n  - id: a\n    steps:\n"
    pattern = "      - do: branch\n        then: []\n        if:\n          title:\n            matches: '[a'\n"
    filter = "      - do: notify\n        to: ann\n        text: '{{ title | truncate }}'\n"
    for step, line in ((pattern, 9), (filter, 7)):
        result = check(head + step)
        assert result.exit_code == 1 and f"rules.yaml:{line}: " in result.output


def test_a_note_is_shown_and_fails_no_strict_check(check):
    chat = workspace(rule("answer", {"event": "message.received"}, "ai_reply"))
    result = check(chat, "--strict")
    assert (result.exit_code, result.stdout.startswith("note: window: answer: ")) == (0, True)
    found = json.loads(check(chat, "--json").stdout)
    assert (found["warnings"], [note["workflows"] for note in found["notes"]]) == ([], [["answer"]])


@pytest.mark.parametrize(
    ("line", "note"),
    [
        ("to: +14155550123", "the number 14155550123"),
        ("zip: 02134", "the number 2134"),
        ("text: Order #12 has shipped", "`#12 has shipped` is read as a comment"),
        ("if: {opt_in: yes}", "never equals true"),
        ("zip: '02134'", None),
        ("zip: !!str 02134", None),
        ("text: Order # 007 is a comment", None),
        ("if: {text: yes}", None),
        ("urgent: yes", None),
    ],
)
def test_yaml_that_changes_its_meaning_is_noted(check, line, note):
    file = f"workspace: demo\nworkflows:\n- id: a\n  steps:\n  - do: notify\n    {line}\n"
    found = json.loads(check(file, "--json").stdout)["notes"]
    assert [(it["workflows"], it["detail"][:7], note in it["detail"]) for it in found] == (
        [(["a"], "line 6:", True)] if note else []
    )
