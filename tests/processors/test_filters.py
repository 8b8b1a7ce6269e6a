"""`now`, and the filters of a placeholder."""

import sys
from datetime import UTC, datetime
from urllib.parse import unquote
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.engine import Driver, flow, refusal, say, wait, without_windows

SEEDED = settings(derandomize=True, max_examples=150, deadline=None, database=None)
DATA = {
    "name": "Zoë",
    "zero": 0,
    "no": False,
    "null": None,
    "empty": "",
    "tags": ["a", "b"],
    "query": "a b&c/é",
    "at": "2026-07-04T22:05:09Z",
    "first name": "kim",
    "name | upper": "a key",
    "a|b": "another",
    "trap": "{{ name | lower }}",
}


def filled(written, **data):
    return Driver(flow({"do": "notify", "value": written})).ping(data=data).step["data"]["params"]["value"]


@pytest.mark.parametrize(
    ("written", "wanted"),
    [
        ("{{ name|upper }} {{ name | lower() }} {{ name }}{{ gone }}", "ZOË zoë Zoë"),
        ("{{ first name | upper }}", "KIM"),
        ("{{ gone | upper }}{{ null | lower }}{{ gone | truncate(2) }}{{ null | urlencode }}", ""),
        ("{{ gone | default('a') }}{{ null | default('b') }}{{ empty | default(\"c\") }}", "abc"),
        ("{{ zero | default(5) }}", 0),
        ("{{ no | default(true) }}", False),
        ("{{ tags | default('x') }}", ["a", "b"]),
        ("{{ gone | default(-1.5) }}", -1.5),
        ("{{ gone | default(true) }}", True),
        ("{{ gone | default('a | b, (c)  d') | upper }}", "A | B, (C)  D"),
        ("{{ gone | upper | default('x') }}", "x"),
        (r"{{ gone | default('it\'s\n\d') }}", "it's\n\\d"),
        ("{{ gone | default('{}') }}", "{}"),
        ("{{ name\n  | lower\n  | truncate( 2 )\n}}", "zo"),
        ("{{ name | truncate(3) }}{{ name | truncate(0) }}", "Zoë"),
        ("{{ zero | truncate(3) }}", "0"),
        ("{{ tags | upper }}", '["A","B"]'),
        ("?q={{ query | urlencode }}", "?q=a%20b%26c%2F%C3%A9"),
        ("{{ at | date('%a %-d %b %Y, %H:%M %Z', 'Europe/Berlin') }}", "Sun 5 Jul 2026, 00:05 CEST"),
        ("{{ at | date('%-I:%M %p %:z 100%%', 'America/St_Johns') }}", "7:35 PM -02:30 100%"),
        ("{{ at | date('%F %T %s') }}", "2026-07-04 22:05:09 1783202709"),
        ("{{ name | date('%F') | default('never') }}", "never"),
        ("{{ name | upper }}", "a key"),
        ("{{ a|b }}", "another"),
        ("{{ name | title }}{{ name | lower | title }}", ""),
        ("{{ trap | truncate(99) }}", "{{ name | lower }}"),
        ("{{ 0 }}{{ event.subject | upper }}", "R"),
        ({"to": ["{{ null }}", "{{ name | lower }}", 3], "n": "{{ zero }}"}, {"to": [None, "zoë", 3], "n": 0}),
    ],
    ids=str,
)
def test_a_parameter_is_filled_in(written, wanted):
    assert repr(filled(written, **DATA)) == repr(wanted)


@pytest.mark.parametrize(
    ("value", "wanted"),
    [
        ("2026-01-05T09:00:00+01:00", "2026-01-05 03:00"),
        (1767603600, "2026-01-05 04:00"),
        ("1767603600000", "2026-01-05 04:00"),
        ("2026-01-05 09:00", "2026-01-05 09:00"),
        ("2026-01-05", "2026-01-05 00:00"),
        ("2026-03-08T02:30:00", "2026-03-08 03:00"),
        *((no_time, "") for no_time in ("0001-01-01T00:00:00Z", "9999-12-31T23:59", "2026-02-30", 1e300, True, [1])),
    ],
)
def test_date_reads_what_a_wait_reads_and_a_day(value, wanted):
    assert filled("{{ at | date('%F %R', 'America/New_York') }}", at=value) == wanted


def test_now_is_when_the_step_runs_unless_the_data_has_one():
    acme = Driver(flow(wait("1h"), say("{{ now }} {{ now | date('%R', 'Asia/Tokyo') }}")))
    acme.ping(subject="a")
    acme.ping(subject="b", data={"now": 0})
    assert sorted(acme.until(7200).texts) == ["0 09:00", "2026-01-05T10:00:00Z 19:00"]


def test_a_subject_and_a_wait_take_filters():
    until = {"do": "wait", "until": "{{ at | default('2026-01-05T10:00:00Z') }}"}
    acme = Driver(flow(until, say("x", subject="user:{{ name | lower }}")))
    acme.ping(data=DATA | {"at": None})
    said = acme.until(7200)
    assert (said.records, said.times) == (["user:zoë"], [3600])


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        ("uper", "did you mean `upper`?"),
        ("Upper", "did you mean `upper`?"),
        ("lowercase", "did you mean `lower`?"),
        ("replace('a', 'b')", "use one of `default`"),
        ("title | truncate", "takes a whole number"),
        ("upper(1)", "takes no arguments"),
        ("upper lower", "takes no arguments"),
        ("default", "takes one value"),
        ("default: 'x'", "takes one value"),
        ("default(other)", "takes one value"),
        ("default('x)", "takes one value"),
        ("truncate('5')", "takes a whole number"),
        ("truncate(true)", "takes a whole number"),
        ("truncate(-1)", "0 or more"),
        (f"truncate({'9' * 5000})", "takes a whole number"),
        ("date('%F', 'Europe/Berln')", "did you mean `Europe/Berlin`?"),
        ("date('%F', '../../x')", "unknown time zone"),
        ("date('%999999Y')", "`%9` is no part of a date"),
        ("date('%-B')", "`%-B` is no part of a date"),
        ("date('%F %')", "`%` is no part of a date"),
        ("date('YYYY-MM-DD')", "written with `%`"),
        (f"date('{'%c' * 101}')", "at most 200"),
        (" | ".join(["upper"] * 11), "at most 10 filters"),
    ],
    ids=lambda it: it[:30],
)
def test_a_wrong_filter_is_refused_by_its_place(wrong, said):
    refused = refusal(flow("notify", say("{{ name | lower }}", cc=["x", f"Dear {{{{ name | {wrong} }}}}"])))
    assert refused.startswith("steps[1].cc[1]: ") and said in refused


def test_a_stored_definition_with_a_wrong_filter_runs_as_it_did():
    acme = Driver(flow(say("<{{ name | upper }}{{ a | lower }}>")))
    stored = [(key, row) for key, row in acme.store.scan(b"", b"\xff") if b"| upper" in row]
    acme.store.write({key: row.replace(b"upper", b"upepr").replace(b"lower", b"date") for key, row in stored})
    acme.reopen()
    assert acme.ping(data={"name": "x", "a | date": "y"}).texts == ["<y>"]


@pytest.mark.parametrize("key", ["text", "subject"])
@pytest.mark.parametrize(
    ("costly", "body"),
    [("urlencode", "é" * 200_000), ("upper", "é" * 200_000), ("truncate(1)", [0] * 200_000)],
    ids=["urlencode", "upper", "list"],
)
def test_filters_count_against_the_budget(key, costly, body):
    text = "".join(f"{{{{ body | {costly} | truncate({n}) | truncate(1) }}}}" for n in range(4))
    acme = without_windows(flow(*[{"do": "notify", key: text}] * 100), hourly_caps=False, max_steps=False)
    assert acme.ping(data={"body": body[:5]}).state == "completed"
    assert acme.ping(data={"body": body}).state == "failed/over_budget"


@pytest.mark.timeout(60)
def test_one_step_stops_where_its_budget_ends():
    text = "".join(f"{{{{body|urlencode|truncate({n})}}}}" for n in range(10_000))
    assert Driver(flow(say(text))).ping(data={"body": "é" * 200_000}).state == "failed/over_budget"


@pytest.mark.parametrize(
    "text", ["{{ body | urlencode }}", "{{ body | default('') }}" * 20_000], ids=["grown", "copied"]
)
def test_filters_cannot_pass_the_size_of_a_step(text):
    assert Driver(flow(say(text))).ping(data={"body": "é" * 200_000}).state == "failed/too_large"


@SEEDED
@given(st.text(st.characters(codec="utf-8", exclude_characters="{}")), st.text(max_size=20), st.integers(0, 20))
def test_any_text_comes_through_whole(literal, text, length):
    quoted = literal.replace("\\", "\\\\").replace("'", "\\'")
    written = [f"{{{{gone|default('{quoted}')}}}}", "{{ t | urlencode }}", f"{{{{ t | truncate({length}) }}}}"]
    default, encoded, cut = filled(written, t=text)
    assert (default, unquote(encoded), cut) == (literal, text, text[:length])
    assert encoded.isascii() and not set(encoded) & set(" /?&#=+")


@pytest.mark.skipif(sys.platform != "linux", reason="the oracle is glibc's strftime")
@SEEDED
@given(
    st.datetimes(datetime(1975, 1, 1), datetime(2200, 1, 1)),
    st.sampled_from(["UTC", "Europe/Berlin", "America/St_Johns", "Australia/Lord_Howe"]),
)
def test_a_date_is_written_as_strftime_writes_it(moment, zone):
    format = " ".join([*(f"%{it}" for it in "YymBbdejAauwGVUWHkIlpPMSfZzFDxRTXc%"), *(f"%-{it}" for it in "mdejHIM")])
    moment = moment.replace(tzinfo=UTC, microsecond=moment.microsecond // 1000 * 1000)
    wanted = moment.astimezone(ZoneInfo(zone)).strftime(format)
    assert filled(f"{{{{ at | date('{format}', '{zone}') }}}}", at=moment.isoformat()) == wanted


WORDS = ["|", " | ", "(", ")", "'", '"', ",", "\\", " ", "{", "}}", "{{", "5", "'%F'", "upper", "default", "date", "x"]


@SEEDED
@given(st.lists(st.sampled_from(WORDS), max_size=8))
def test_any_placeholder_is_refused_by_its_place_or_runs(words):
    workflow = flow(say("{{ name | " + "".join(words) + " }}"))
    if (refused := refusal(workflow)) is None:
        assert Driver(workflow).ping(data=DATA).state == "completed"
    else:
        assert refused.startswith("steps[0].text: ")
