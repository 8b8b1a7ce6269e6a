"""What `export` writes, `apply` finds unchanged."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from flowbrake import yamltree
from flowbrake.applying import exporting
from flowbrake.files import Document
from flowbrake.yamltext import to_yaml
from tests.support.workers import workflow

MISREAD = [
    "1e3",
    "0o7",
    "007",
    "+1",
    "null",
    "~",
    "",
    "on",
    "<<",
    "=",
    "1:30",
    "2026-01-01",
    "a\n",
    " a\n b\n\n",
    "\x85",
]
TEXT = st.sampled_from(MISREAD) | st.text(max_size=8) | st.text(" \n\r\t:#-'\"a\xa0\ufeff😀", max_size=8)
NUMBERS = st.integers(-(2**63), 2**64 - 1) | st.floats(allow_nan=False, allow_infinity=False)
VALUES = st.recursive(
    st.none() | st.booleans() | NUMBERS | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)


def telling(id, text="Hello"):
    return workflow({"do": "notify", "text": text}, id=id)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.dictionaries(TEXT, VALUES, max_size=3))
def test_any_value_is_read_back_as_it_was_written(value):
    assert json.dumps(yamltree.parse(to_yaml(value)).value) == json.dumps(value)


def test_any_name_gets_a_file_of_its_own_inside_the_folder(site, rules, save, name, tmp_path):
    names = [name, name.upper(), f"../{name}", f".{name}", f"{name}\0\n", name + "é" * 200]
    for n, each in enumerate(names):
        save(telling(7, MISREAD), file=f"{n}.json", workspace=each, policy={"breaker": "off"})
    site.run("apply", rules)
    folder = tmp_path / "out" / "inner"
    site.run("export", folder)
    assert set(names) <= {Document(path).value["workspace"] for path in folder.iterdir()}
    assert len({path.name.lower() for path in folder.iterdir()}) == len(list(folder.iterdir()))
    assert list(folder.parent.iterdir()) == [folder]
    assert "No changes" in site.run("apply", folder, "--prune").stdout


def test_an_export_goes_back_into_the_files_that_have_the_workflows(over_http, rules, save, name):
    kept = save(file="a.yaml", text=f"# Ask Support first.\nworkspace: {name}\nworkflows: [{json.dumps(telling('a'))}]")
    text, other = kept.read_text(), save(telling("b"), telling("gone"), file="sub/b.json")
    live = save(telling("a"), telling("b", "Edited"), telling("new"), file="../live.json")
    over_http.run("apply", live)
    over_http.run("export", rules, "--workspace", name)
    assert kept.read_text() == text
    assert json.loads(other.read_text())["workflows"] == [telling("b", "Edited"), telling("new")]
    assert "no files changed" in over_http.run("export", rules, "--workspace", name).stdout


def test_an_export_overwrites_no_other_file_and_divides_a_large_workspace(over_http, rules, save, name, monkeypatch):
    monkeypatch.setattr(exporting, "FILE_BYTES", 1500)
    platform = save(file=f"{name}.yaml", text="ceilings: {held: 5}")
    over_http.run("apply", save(*(telling(id, "x" * 1000) for id in "abc"), file="../live.json"))
    over_http.run("export", rules, "--workspace", name)
    assert (platform.read_text(), len(list(rules.iterdir()))) == ("ceilings: {held: 5}", 4)
    assert "No changes" in over_http.run("apply", rules, "--prune").stdout


def test_a_workflow_whose_policy_has_lost_its_calendar_is_exported_and_applied(over_http, rules, save, name):
    waits = workflow({"do": "wait", "until": "open", "calendar": "desk"})
    desk = {"calendars": {"desk": {"hours": {"mon-fri": "09:00-17:00"}}}}
    over_http.run("apply", save(waits, policy=desk, file="../live.json"))
    assert "doesn't fit the policy" in over_http.run("apply", save(policy={}, file="../live.json")).stdout
    over_http.run("export", rules, "--workspace", name)
    plan = over_http.run("apply", rules, "--plan").stdout
    assert "warning" in plan and "No changes" in plan


def test_a_misspelt_workspace_is_not_exported_as_empty(over_http, rules):
    assert "no workflow" in over_http.run("export", rules, "--workspace", "nobody", expect=1).stderr
