"""The fast YAML parser reads what the slow one does."""

from pathlib import Path

from hypothesis import example, given, settings
from hypothesis import strategies as st

from flowbrake import yamltree

PIECES = [*"[]{}:,-?&*!|>'\"%@#\\\n\t é😀\x85", "\n  ", "\r\n", ": ", ", ", "- ", "a", "1", "<<", "&a ", "*a", "|\n "]
FRAMES = ["x: %s", "x: [%s]", "x: {%s}", "x:\n  - %s\ny: 1", "x: &a 1\ny: %s\n", 'x: "%s"']


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.sampled_from(FRAMES), st.lists(st.sampled_from(PIECES), max_size=7).map("".join))
@example("x: %s", "&a?b c")
def test_odd_text_has_the_same_values_and_lines(frame, text):
    try:
        expected = yamltree.parse_slowly(frame % text)
    except yamltree.BadYaml:
        return
    assert yamltree.parse(frame % text) == expected


def test_the_examples_have_the_same_values_and_lines():
    texts = [path.read_text(encoding="utf-8") for path in (Path(__file__).parents[2] / "examples/loops").glob("*.yaml")]
    assert texts
    assert list(map(yamltree.parse, texts)) == list(map(yamltree.parse_slowly, texts))
