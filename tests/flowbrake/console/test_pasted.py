"""A list of records as people really paste it."""

import pytest

from flowbrake.console.errors import Refused
from flowbrake.console.pages.pasted import LINES, read_records


@pytest.mark.parametrize(
    "text",
    [
        "deal:1\ndeal:2",
        "\ufeffdeal:1\r\n\r\n deal:2\u00a0\r\ndeal:1\r\n",
        "deal:1\rdeal:2",
        "deal:1, deal:2",
        "deal:1,\ndeal:2,",
        "deal:1; deal:2;",
        "deal:1 deal:2",
        "deal:1\tdeal:2",
        '"deal:1", "deal:2"',
        "deal:1\tAnn\ndeal:2\tLee, Kim",
        "Ann\tdeal:1\nKim\tdeal:2",
        "\tdeal:1\n\tdeal:2",
        "Record\ndeal:1\ndeal:2",
        'name,id,site\n"Lee, Kim",deal:1,https://a.example\nAnn,deal:2,https://b.example',
        "id;amount\ndeal:1;1,50\ndeal:2;2,00",
        "deal:1,contact:7\ndeal:2,contact:8",
    ],
    ids=ascii,
)
def test_it_is_read_as_a_clean_one(text):
    assert read_records(text).subjects == ["deal:1", "deal:2"]


@pytest.mark.parametrize(
    ("text", "way", "subjects"),
    [
        ("41, 42", "", ["41", "42"]),
        ("41\tAnn\n42\tKim", "", ["41", "42"]),
        ("deal:1\tAnn", "", ["deal:1"]),
        ("deal:1, contact:7", "", ["deal:1", "contact:7"]),
        ("company:Acme Ltd", "", ["company:Acme Ltd"]),
        ("company:Acme, Inc.", LINES, ["company:Acme, Inc."]),
        ("42\ndeal:1", LINES, ["42", "deal:1"]),
        ("a\tb\nc", "2", ["b"]),
        ("a\nb", "7", ["a", "b"]),
    ],
)
def test_other_names_and_a_reading_that_is_chosen(text, way, subjects):
    assert read_records(text, way).subjects == subjects


def test_what_was_taken_for_a_heading_can_be_had_back():
    assert LINES in read_records("42\ndeal:1").ways


@pytest.mark.parametrize(
    ("text", "cause"),
    [(" ,\n", "has 0"), (",".join(map(str, range(10_001))), "has 10,001"), ("x" * 257, "256"), ("x" * 200_000, "read")],
    ids=["empty", "too many", "long", "huge"],
)
def test_a_list_that_can_t_be_started_names_the_cause(text, cause):
    with pytest.raises(Refused, match=cause):
        read_records(text)
