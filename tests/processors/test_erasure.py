"""After `record.erase` or `workspace.delete`, no row holds what was erased, and all else goes on."""

import orjson
import pytest

from flowbrake.processors.commands.wiping import ROWS_IN_A_UNIT
from flowbrake.processors.model.limits import PACK_ROWS
from flowbrake.processors.model.names import Name, digest_of
from flowbrake.state.memory import MemoryStore
from tests.formats.samples import STORIES
from tests.support.engine import DAY, Driver, Said, flow, say, wait, without_windows
from tests.support.rules import write

ANN = "ann@example.org"


def traces(driver, text):
    return [(key, value) for key, value in driver.store.scan(b"", b"\xff") if text.encode() in key + b" " + value]


class Marking(Driver):
    """Tells a story with every record and party under a name that can be searched for."""

    def __init__(self, form):
        self.attach(MemoryStore())
        self.form, self.names = form, {}

    def _marked(self, by, name):
        """A story's many numbered records become a few."""
        marked = self.form.format(f"{by[0]}{name % 7 if isinstance(name, int) else name}".rstrip("0123456789 "))
        self.names[marked] = by
        return marked

    def send(self, type="ping", at=None, **given):
        given = {"subject": "r", **given}
        data = given.get("data") or {}
        for holder in (given, data) if given.get("lane") == "commands" else (given,):
            holder.update(
                {by: self._marked(by, holder[by]) for by in ("subject", "party") if holder.get(by) is not None}
            )
        if "subjects" in data:
            data["subjects"] = [self._marked("subject", name) for name in data["subjects"]]
        return super().send(type, at, **given)


@pytest.mark.parametrize("form", ["zq{}zq", "zq{}@zq.org"], ids=["plain", "distinctive"])
@pytest.mark.parametrize("story", STORIES)
def test_no_kind_of_row_keeps_an_erased_name(story, form):
    """The stories of the stored format write every kind of row between them."""
    acme = Marking(form)
    STORIES[story].beginning(acme)
    assert traces(acme, "zq")
    for name, by in sorted(acme.names.items()):
        Driver.send(acme, "record.erase", lane="commands", subject=None, data={by: name}, finish=False)
    acme.until(acme.now, sweep=False)
    assert traces(acme, "zq") == []
    assert "zq" not in str(acme.until(400 * DAY))


@pytest.mark.parametrize("story", STORIES)
def test_a_deleted_workspace_keeps_only_its_serial_numbers_and_can_begin_again(story):
    acme = Marking("zq{}")
    STORIES[story].beginning(acme)
    acme.install("acme2", flow(wait("1h"), say("neighbour")))
    acme.command("workspace.delete", id="deletion", source="operator", finish=False)
    acme.reopen()
    acme.ping(workspace="acme2", subject=None, conversation="own")
    assert [key for key, _ in traces(acme, "4:acme") if key[:1] not in b"EL34"] == [b"m4:acme8:operatordeletion"]
    assert traces(acme, "zq") == []
    assert [fact["type"] for fact in acme.facts.values() if fact["workspace"] == "acme"] == ["workspace.deleted"]
    assert acme.engine.gauges() == ({"waiting": 1}, {}, 0)
    acme.publish(flow(say("anew")))
    acme.ping()
    acme.until(acme.now + 30 * DAY)
    assert acme.said.texts[-2:] == ["anew", "neighbour"]
    assert len({output["id"] for output in acme.said}) == len(acme.said)


def test_a_deletion_numbers_its_stages_as_in_format_1_so_that_any_worker_can_go_on_with_it():
    acme = Driver(flow("notify", status="shadow"))
    acme.command("workspace.delete", source="operator", finish=False)
    assert orjson.loads(acme.store.get(b"54:acme")) == {"stage": 58}  # the last, which waits for the twin


def test_the_log_notes_it_without_the_name():
    acme = Driver(flow(wait("1h"), "send_email"))
    acme.ping(subject="ticket:1", party=ANN, conversation=f"mail:{ANN}", source=f"contact:{ANN}", id=f"{ANN}/1")
    said = acme.command("record.erase", party=ANN)
    assert [output["type"] for output in said] == ["execution.canceled", "record.erased", "command.accepted"]
    assert said.state == "canceled/erased"
    assert b"ann@" not in orjson.dumps(said)
    assert b"ticket" not in orjson.dumps(said)
    assert said.data("record.erased")[0]["digest"] == digest_of("acme", ANN)
    assert (traces(acme, ANN), acme.engine.erasures) == ([], 1)
    assert "record.erased" in [fact["type"] for fact in acme.facts.values()]
    acme.until(36 * DAY)
    assert "record.erased" not in [fact["type"] for fact in acme.facts.values()]


def test_the_serial_parts_the_executions_before_it_from_those_after():
    acme = Driver(flow("notify"), flow("notify", id="new", status="shadow", trigger="other"))
    before = [*acme.ping().entries, *(acme.send("other", subject=n).entry for n in range(5))]
    serial = acme.command("record.erase", subject="r").data("record.erased")[0]["serial"]
    after = [*acme.ping().entries, *acme.send("other").entries]
    assert [int(it["execution"][12:20], 16) <= serial for it in before + after] == [True] * 6 + [False] * 2


def test_others_work_goes_on_with_mentions_redacted():
    acme = Driver(flow(wait("1h"), say("{{ cc }} / {{ record.owner }}")), remember=["owner"])
    acme.send("record.created", data={"owner": ANN})
    acme.ping(party="bob@example.org", data={"cc": f"Ann <{ANN}>, jo.{ANN}"})
    acme.command("record.erase", party=ANN)
    assert acme.until(DAY).texts == [f"Ann <[erased]>, jo.{ANN} / [erased]"]


def test_a_name_that_a_rule_wrote_to_another_record_is_forgotten():
    acme = Driver(flow(write("email", "{{ old }}"), trigger="field.changed"), preset="adaptive")
    acme.send("field.changed", data={"field": "email", "old": ANN, "new": ""})
    assert {key[:1] for key, _ in traces(acme, ANN)} == {b"7", b"t"}  # a pack and a fight
    acme.command("record.erase", party=ANN)
    assert traces(acme, ANN) == []


def test_a_like_name_another_role_and_another_workspace_are_left_alone():
    acme = Driver(flow(wait("1h"), say("{{ n }}"), mode="once"))
    acme.install("other", flow(wait("1h"), say("other")))
    for subject in ("contact:7", "contact:70", "contact:7:1", "7"):
        acme.ping(subject=subject, data={"n": "7"})
    acme.ping(workspace="other", subject="contact:7")
    acme.command("record.erase", subject="contact:7")
    acme.command("record.erase", party=7)
    said = acme.until(DAY)
    assert sorted(zip(said.records, said.texts, strict=True)) == [
        ("7", "7"),
        ("contact:7", "other"),
        ("contact:70", "7"),
        ("contact:7:1", "7"),
    ]
    assert acme.pings(["contact:70", "7", "contact:7"]).states == ["skipped/already_ran"] * 2 + ["waiting"]


@pytest.mark.parametrize(("by", "name"), [("party", ANN), ("subject", "user:7")])
def test_what_a_colleague_set_going_on_other_records_goes_on_without_their_name(by, name):
    acme, source = Driver(flow(wait("1h"), "notify")), "user:" + name.removeprefix("user:")
    acme.ping(subject="deal:1", source=source)
    acme.command("workflow.start", workflow="w", subjects=["deal:2"], source=source)
    acme.ping(subject="deal:3", source=f"contact:{name}")
    assert acme.command("record.erase", **{by: name}).state == "canceled/erased"
    assert [key for key, _ in traces(acme, name)] == []
    assert acme.until(DAY).records == ["deal:1", "deal:2"]


@pytest.mark.parametrize("name", ["tarts", "am"])
def test_a_name_that_a_line_happens_to_end_in_cancels_nothing(name):
    acme = without_windows(flow("send_email"), frequency_cap={"email": {"limit": 1, "window": "1h"}})
    acme.platform(ceilings={"starts_a_minute": 2})
    assert acme.pings("abc", party="crm:sam").states == ["completed", "held/frequency_cap", "held/ceiling"]
    assert acme.command("record.erase", subject=name).entries == []
    assert acme.until(DAY).records == ["b", "c"]


def test_a_step_that_waits_to_reach_the_erased_record_is_canceled():
    cap = {"frequency_cap": {"email": {"limit": 1, "window": "1d"}}}
    acme = Driver(flow({"do": "send_email", "subject": "contact:{{ n }}"}, guards=cap))
    assert acme.pings(["invoice:1", "invoice:2"], data={"n": 7}).states == ["completed", "held/frequency_cap"]
    assert acme.command("record.erase", subject="contact:7").state == "canceled/erased"
    assert traces(acme, "contact:7") == []


def test_a_bulk_start_under_way_skips_the_record_and_starts_the_rest():
    acme = Driver(flow("log_activity"), breaker="off", hourly_caps="off")
    acme.command("workflow.start", workflow="w", subjects=[f"deal:{n}" for n in range(1000)], finish=False)
    acme.command("record.erase", subject="deal:999")
    assert acme.said.tally == {"completed": 999, "canceled/erased": 1}
    assert "deal:999" not in str(acme.said)


def test_it_covers_shadow_before_it_is_answered():
    acme = Driver(flow(wait("1h"), status="shadow"))
    acme.ping(party=ANN)
    said = acme.command("record.erase", party=ANN)
    assert [output["type"] for output in said] == ["execution.canceled", "record.erased", "command.accepted"]
    assert traces(acme, ANN) == []


def test_an_erasure_unpacks_only_the_packs_that_have_the_name():
    acme = Driver(flow(say("hello")))
    acme.pings(f"r{number}" for number in range(2 * PACK_ROWS))

    def cost_of_erasing(subject):
        before = acme.engine.spent
        acme.command("record.erase", subject=subject)
        return acme.engine.spent - before

    assert cost_of_erasing("r") - cost_of_erasing("nobody") >= PACK_ROWS // ROWS_IN_A_UNIT


def test_a_large_erasure_lets_other_workspaces_by_and_spares_what_comes_after_it():
    acme = Driver(flow(wait("1h"), "notify"), breaker="off", dedup="off", burst="off")
    acme.install("other", flow("notify"))
    acme.command("workflow.start", workflow="w", subjects=["r"] * 2000)
    assert 0 < len(acme.command("record.erase", subject="r", finish=False).entries) < 1000
    assert acme.ping(workspace="other", finish=False).state == "completed"
    acme.ping(finish=False)
    acme.reopen()
    assert len(Said(acme.until(DAY)).steps) == 1


@pytest.mark.parametrize("arguments", [{}, {"subject": "a", "party": "b"}, {"subject": ""}, {"record": "a"}], ids=str)
def test_it_needs_one_name(arguments):
    assert Driver().command("record.erase", **arguments).answer == "bad_arguments"


@pytest.mark.parametrize(
    ("name", "text", "left"),
    [
        (ANN, f"mailto:{ANN}.", "mailto:[erased]."),
        (ANN, f"'{ANN}'", "'[erased]'"),
        (ANN, f"{ANN}.uk x{ANN} jo+{ANN}", None),
        ("+15550100", "sms:+15550100, +155501001", "sms:[erased], +155501001"),
        ("deal:1", "deal:1 deal:1.5 ideal:1 deal:1-2", "[erased] deal:1.5 ideal:1 deal:1-2"),
        ("ann", "ann", None),
        (ANN, f"请联系{ANN}谢谢, {ANN}まで", "请联系[erased]谢谢, [erased]まで"),
        (ANN, f"é{ANN} josé.{ANN}", None),
        ("+15550100", "โทร+15550100ได้", "โทร[erased]ได้"),
        ("room:1", "room:1号", None),
        ("张@example.org", "小张@example.org", None),
    ],
)
def test_a_mention_is_a_whole_token_of_a_distinctive_name(name, text, left):
    assert Name("party", name).redact({"note": [text]}) == {"note": [left or text]}
