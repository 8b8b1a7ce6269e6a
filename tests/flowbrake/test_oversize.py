import json

import orjson
import pytest
from click.testing import CliRunner

from flowbrake import files, oversize, yamltree
from flowbrake.cli.check import command as check
from flowbrake.files import Document, RefusedFile, load_workspace
from flowbrake.jsonplaces import JsonPlaces

HEAD = "workspace: acme\nworkflows:\n"
ONE = HEAD + "- id: w\n  steps:\n"
STEP = "  - {do: notify}\n"
NEVER_REACHED = "broken: [\n"


@pytest.fixture
def save(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "SHORT_FILE", 0)

    def save(text):
        path = tmp_path / "file.yaml"
        path.write_text(text)
        return path

    return save


def inline(steps):
    return "[" + "{do: notify}, " * steps + "]"


PAST_A_LIMIT = {
    "steps": (ONE + STEP * 202, 205, "at most 200 steps"),
    "aliases": (ONE + "  - &s {do: notify}\n" + "  - *s\n" * 201, 205, "at most 200 steps"),
    "arms": (ONE + f"  - do: branch\n    then: {inline(101)}\n    else: {inline(101)}\n", 7, "at most 200 steps"),
    "bytes": (ONE + f"  - {{do: notify, a: &t {'x' * 1024}, b: [{'*t, ' * 512}]}}\n", 5, "512 KiB"),
    "workflows": (HEAD + "- {id: w, steps: [\n" * 1001, 2, "the limit is 1000"),
    "workflows in brackets": (HEAD + "  [" + "{}, " * 1002 + "]\n", 3, "the limit is 1000"),
}


@pytest.mark.parametrize("case", PAST_A_LIMIT)
def test_a_file_past_a_limit_is_refused_before_the_rest_is_parsed(save, case):
    text, line, words = PAST_A_LIMIT[case]
    with pytest.raises(RefusedFile) as refusal:
        load_workspace(save(text + NEVER_REACHED))
    [problem] = refusal.value.problems
    assert problem.line == line and words in problem.message


WITHIN_THE_LIMITS = {
    "steps": ONE + STEP * 200 + "- id: x\n  steps:\n" + STEP * 200,
    "a parameter": ONE + f"  - {{do: notify, then: {inline(201)}, steps: {inline(201)}}}\n",
    "overridden": HEAD + f"- {{<<: {{steps: [&t {'x' * 1024}, {'*t, ' * 512}]}}, id: w, steps: []}}\n",
    "workflows": HEAD + "".join(f"- {{id: w{n}, steps: []}}\n" for n in range(1000)) + "timeline:\n- id: x\n",
    "dashes in a text": ONE + "  - do: notify\n    text: |\n" + "      - id: x\n" * 1001,
}


@pytest.mark.parametrize("case", WITHIN_THE_LIMITS)
def test_a_file_within_the_limits_is_accepted(save, case):
    assert load_workspace(save(WITHIN_THE_LIMITS[case]))


def test_a_workflow_of_the_greatest_size_is_accepted(save, monkeypatch):
    text = ONE + "  - {do: notify, a: [1, [], {}, '', {b: [2]}]}\n"
    [workflow] = yamltree.parse(text).value["workflows"]
    monkeypatch.setattr(oversize, "MAX_INPUT_BYTES", len(orjson.dumps(workflow)))
    assert load_workspace(save(text))


def test_check_gives_the_refusal_as_json(save):
    result = CliRunner().invoke(check, ["--json", str(save(ONE + STEP * 201))])
    assert (result.exit_code, json.loads(result.stdout)["errors"][0]["kind"]) == (1, "invalid")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_json_has_the_lines_that_the_yaml_parser_would_give(newline):
    text = newline + json.dumps({"a": [1, {"b]": '",:}', "c": []}, [[None]]], "é": {}}, indent=1).replace("\n", newline)
    lines, places = yamltree.parse(text).lines, JsonPlaces(text)
    assert {path: places.line_of(path) for path in lines} == lines
    assert places.line_of(("a", 1, "b]", "absent", 0)) == lines["a", 1, "b]"]


def test_the_lines_of_json_need_no_yaml_parser(save, monkeypatch):
    monkeypatch.delattr(yamltree, "parse")
    assert Document(save('{\n"workflows": []}')).line_of(("workflows",)) == 2
