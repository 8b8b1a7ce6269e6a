"""The manual's examples run, its links lead somewhere, and its defaults are the engine's."""

import re
from pathlib import Path

import pytest

from flowbrake.files import Document, load_platform
from flowbrake.processors.language import LANGUAGE
from flowbrake.simulator import load_scenario, simulate

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def yaml_blocks(page):
    return re.findall(r"```yaml\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


CLASSIC_POLICY, ADAPTIVE_POLICY, *GUARD_EXAMPLES = yaml_blocks("docs/guards.md")
EXAMPLES = [*GUARD_EXAMPLES]
EXAMPLES += [text for page in ("workflows", "steps", "records", "time") for text in yaml_blocks(f"docs/{page}.md")]
PLATFORM_FILE, *PLATFORM_EXAMPLES = yaml_blocks("docs/platform.md")
EXAMPLES += [*PLATFORM_EXAMPLES, *yaml_blocks("docs/shadow.md")]


@pytest.mark.parametrize("text", EXAMPLES, ids=lambda text: re.search(r"- id: (\S+)", text)[1])
def test_an_example_meets_its_expectations(text, tmp_path):
    (tmp_path / "example.yaml").write_text(text, encoding="utf-8")
    scenario = load_scenario(tmp_path / "example.yaml")
    outcome = simulate(scenario)
    assert scenario.script.expect.model_fields_set
    assert outcome.differences(scenario.script.expect) == []
    assert not outcome.refused_inputs


def test_the_platform_file_is_valid(tmp_path):
    (tmp_path / "platform.yaml").write_text(PLATFORM_FILE, encoding="utf-8")
    assert load_platform(tmp_path / "platform.yaml")["workspaces"].keys() == {"acme", "trial-17"}


def test_each_kind_of_step_has_an_example():
    assert set(re.findall(r"do: (\w+)", "".join(yaml_blocks("docs/steps.md")))) == set(LANGUAGE.kinds)


def test_the_listed_defaults_are_the_engines(tmp_path):
    def written(text):
        (tmp_path / "policy.yaml").write_text(text, encoding="utf-8")
        return Document(tmp_path / "policy.yaml").value["policy"]

    def in_force(policy):
        return LANGUAGE.settings(LANGUAGE.read_policy(policy)).values

    classic, adaptive = written(CLASSIC_POLICY), written(ADAPTIVE_POLICY)
    assert classic.keys() == {setting.name for setting in LANGUAGE.known_settings}
    assert in_force(classic) == in_force({})
    assert in_force(classic | adaptive) == in_force({"preset": "adaptive"})


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    broken = []
    prose = re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{file}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\]\(docs/(\w+\.md)\)", PAGES[0].read_text(encoding="utf-8")))
    assert listed == {page.name for page in PAGES[1:]}
