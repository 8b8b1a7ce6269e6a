import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flowbrake import yamltree
from flowbrake.files import MAX_FILE_BYTES, Document, RefusedFile, UnreadableFile, load_workspace

WORKSPACE = """\
workspace: acme
workflows:
  - id: greet
    triggers: [{event: record.created}]
    steps:
      - {do: send_message, text: "Grüezi 😀"}
"""
CLEAN = {
    "workspace": "acme",
    "workflows": [
        {
            "id": "greet",
            "triggers": [{"event": "record.created"}],
            "steps": [{"do": "send_message", "text": "Grüezi 😀"}],
        }
    ],
}
ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))
ALIAS_TOWER = "a0: &a0 []\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 200))


@pytest.fixture
def save(tmp_path):
    def save(content):
        path = tmp_path / "file.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.mark.parametrize(
    "content",
    [
        WORKSPACE,
        WORKSPACE.rstrip(),
        WORKSPACE.replace("\n", "\r\n").encode("utf-8-sig"),
        WORKSPACE.encode("utf-16"),
        f"%YAML 1.2\n---\n{WORKSPACE}...\n---\n",
        json.dumps(CLEAN),
        json.dumps(CLEAN, indent="\t").encode("utf-8-sig"),
        json.dumps(CLEAN, indent="\t") + "\n# a comment makes it YAML",
    ],
    ids=["plain", "no last newline", "windows", "utf-16", "markers", "json", "json with tabs", "json with comment"],
)
def test_a_file_reads_the_same_however_it_was_saved(save, content):
    assert load_workspace(save(content)) == CLEAN


@pytest.mark.parametrize(
    "text", ["no", "on", "off", "Yes", "17:30", "2026-01-05", "2026-01-05T09:00:00Z", "1_000", "="]
)
def test_what_yaml_1_1_would_convert_stays_text(save, text):
    assert Document(save(f"block: {text}\nflow: {{a: {text}}}")).value == {"block": text, "flow": {"a": text}}


def test_the_core_types_are_read(save):
    value = Document(save("a: [true, FALSE, ~, -7, 0x1f, 0o17, 1.5e3, '12', !!str 12]\n7: id")).value
    assert json.dumps(value) == '{"a": [true, false, null, -7, 31, 15, 1500.0, "12", "12"], "7": "id"}'


def test_merged_keys_yield_to_earlier_ones_and_to_the_mappings_own(save):
    value = Document(save("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {x: 3, <<: [*a, *b]}")).value
    assert value["c"] == {"x": 3, "y": 1, "z": 2}


@pytest.mark.parametrize(
    ("content", "line", "says"),
    [
        ("a: 1\nb: 2\na: 3", 3, "already on line 1"),
        ('{"a": 1,\n"a": 2}', 2, "already on line 1"),
        (ALIAS_BOMB, 19, "aliases"),
        (ALIAS_TOWER, 65, "64 levels"),
        ("a: &a [*a]", 1, "finished anchor"),
        ("a:\n  " + "[" * 100_000, 2, "64 levels"),
        ('{"a":' * 5000 + "1" + "}" * 5000, 1, "64 levels"),
        ("a: " + "9" * 5000, 1, "out of range"),
        ('{"a": 99999999999999999999999}', 1, "out of range"),
        ('{"a": 1e999}', 1, "out of range"),
        ("a: .nan", 1, "out of range"),
        ('{"a": NaN}', 1, "NaN"),
        ('{"a": "\\ud83d"}', 1, "surrogate"),
        ('a: "\\UFFFFFFFF"', 1, "valid YAML"),
        ("true: 1", 1, "key must be text"),
        ("a: 1\ntext: {{ name }}", 2, "placeholder in quotes"),
        ("a: !!python/object/apply:os.getcwd []", 1, "isn't supported"),
        ("a:\n\t- b", 2, "spaces, not tabs"),
        ("a: 1\nb: Note: this", 2, "in quotes"),
        ("a: 1\nschedule: * * * * *", 2, "in quotes"),
        ('a: "open\nb: 1\n', 3, "begins on line 1"),
        ("a:\xa0x\nb: 2", 2, "Line 1 has a no-break space"),
        ("a: 1\n---\nb: 2", 3, "second document"),
        ("a: 1\nb: \x07", 2, "U+0007"),
        (b"a: 1\nb: caf\xe9", 2, "UTF-8"),
        ("# nothing\n", 1, "is empty"),
        ("- id: a", 1, "no mapping"),
    ],
    ids=lambda part: part[:24] if isinstance(part, str) else None,
)
def test_an_unusable_file_is_refused_with_its_line_and_cause(save, content, line, says):
    with pytest.raises(UnreadableFile) as refusal:
        Document(save(content))
    assert f"file.yaml:{line}:" in refusal.value.message
    assert says in refusal.value.message
    assert refusal.value.exit_code == 2


def test_a_file_that_is_too_large_or_missing_is_refused(save, tmp_path):
    with pytest.raises(UnreadableFile, match="limit of 16 MiB"):
        Document(save(b"#" * (MAX_FILE_BYTES + 1)))
    with pytest.raises(UnreadableFile, match="No such file"):
        Document(tmp_path / "absent.yaml")


@pytest.mark.parametrize(("content", "line"), [(WORKSPACE, 4), (json.dumps(CLEAN, indent="\t"), 6)])
def test_an_unknown_key_is_refused_with_its_line_and_the_nearest_valid_one(save, content, line):
    with pytest.raises(RefusedFile) as refusal:
        load_workspace(save(content.replace("triggers", "trigers")))
    [problem] = refusal.value.problems
    assert (problem.line, problem.path) == (line, ("workflows", 0, "trigers"))
    assert "`triggers`" in problem.message
    assert refusal.value.exit_code == 1


def test_a_message_cannot_carry_an_escape_sequence_to_the_terminal(save):
    with pytest.raises(RefusedFile) as refusal:
        load_workspace(save(WORKSPACE + '"\\e[2J": 1'))
    assert "\\x1b[2J" in refusal.value.message
    assert "\x1b" not in refusal.value.message


def test_a_scenario_serves_as_a_workspace_file(save):
    scenario = {"about": "x", "workflows": CLEAN["workflows"], "timeline": []}
    assert load_workspace(save(json.dumps(scenario))) == CLEAN | {"workspace": "demo"}


PIECES = [
    *"[]{}:,-?&*!|>'\"%@#\\\n\t",
    " ",
    ": ",
    "- ",
    "a",
    "1",
    "<<",
    "---",
    "&a ",
    "*a",
    "!!int ",
    "%YAML 1.",
    "\\u",
]


@settings(max_examples=500, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_gives_json_values_or_a_refusal(text):
    try:
        value = yamltree.parse(text).value
    except yamltree.BadYaml as refusal:
        assert 1 <= refusal.line <= text.count("\n") + 2
    else:
        assert json.loads(json.dumps(value, allow_nan=False)) == value
