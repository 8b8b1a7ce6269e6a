"""Workers of two releases share a group, and write the newer format only once all of them read it."""

import json
import sys
from types import SimpleNamespace

import faust
import pytest
from faust.assignor import PartitionAssignor

from flowbrake.processors.model.limits import MAX_PACKS
from flowbrake.state.store import FORMAT_VERSION
from flowbrake.streams.kafka.faust_app.assignor import Assignor
from tests.support.workers import NOTIFY, event, eventually, workspace_on

PARTITIONS = 4
READS_ONLY_1 = "import flowbrake.state.store as store; store.FORMAT_VERSION = 1; import flowbrake.__main__"
EARLIER_WORKER = [sys.executable, "-c", READS_ONLY_1]


def member(kind=Assignor, standbys=0):
    """0.1.0 has Faust's own assignor."""
    app = faust.App("group")
    app.resources = SimpleNamespace(layout=SimpleNamespace(partitions=PARTITIONS))
    assignor = kind(app)
    if standbys:
        assignor.ask_for_standbys(standbys, (), {})
    return assignor


def rebalance(leader, *others):
    members = {str(number): each for number, each in enumerate((leader, *others))}
    cluster = SimpleNamespace(partitions_for_topic=lambda topic: set(range(PARTITIONS)))
    assignments = leader.assign(cluster, {name: each.metadata({"mutations"}) for name, each in members.items()})
    for name, each in members.items():
        each.on_assignment(assignments[name])
    assert sorted(tp.partition for each in members.values() for tp in each.assigned_actives()) == [*range(PARTITIONS)]


@pytest.mark.parametrize("standbys", [0, 1])
@pytest.mark.parametrize("old_leads", [False, True])
def test_the_group_agrees_on_format_1_for_as_long_as_an_old_worker_is_in_it(old_leads, standbys):
    old, new = member(PartitionAssignor), [member(standbys=standbys), member()]
    mixed = [old, *new] if old_leads else [*new, old]

    for group, agreed in [(mixed, 1), (new, FORMAT_VERSION), (mixed, 1)]:
        rebalance(*group)
        assert [each.group_format for each in new] == [agreed, agreed]


def test_a_worker_without_standbys_says_nothing_that_an_earlier_leader_would_read_as_a_wish_for_them():
    assert "flowbrake" not in json.loads(member().metadata({"mutations"}).user_data)


def test_the_format_is_raised_when_the_last_old_worker_leaves_and_is_then_kept_from_it(kafka):
    old, new = kafka.worker(program=EARLIER_WORKER), kafka.worker()
    workspaces, steps = [workspace_on(0), workspace_on(1)], kafka.reader("step-executions")
    changelog = kafka.reader("state-changelog")

    def partitions_that_stored(subject):
        changelog.poll()
        return {each.partition() for each in changelog.messages if subject in each.key() + (each.value() or b"")}

    def formats_after_events(number):
        """Those that the changelog has named since the last call, in barriers and in the partitions' own rows."""
        kafka.send("mutations", [event(number, workspace) for workspace in workspaces])
        steps.wait(2 * number)
        eventually(lambda: partitions_that_stored(b"record:%d" % number) == {0, 1}, "the changelog of these events")
        changelog.settle(0.2)
        records, changelog.messages = changelog.messages, []
        barriers = {int(each.value()) for each in records if each.key().startswith(b"\0barrier/")}
        return barriers, {json.loads(each.value())["format"] for each in records if each.key() == b"P"}

    for workspace in workspaces:
        kafka.publish(workspace, [NOTIFY])
    old.wait_ready(1), new.wait_ready(1)
    assert formats_after_events(1) == ({1}, {1})
    assert new.metric("flowbrake_format") == 1 and "keeping format 1" in new.log
    assert new.metric("flowbrake_packs_used_ratio") == 0

    assert old.stop() == 0
    new.wait_ready(2)
    assert formats_after_events(2) == ({FORMAT_VERSION}, {FORMAT_VERSION})
    assert f"raising the format to {FORMAT_VERSION}" in new.log
    one_event = 2 / MAX_PACKS  # a pack for `duplicate` and one for its record
    eventually(lambda: new.metric("flowbrake_packs_used_ratio", partition="1") == one_event, "the gauge of packs")

    late = kafka.worker(program=EARLIER_WORKER, data=old.data, wait=False)
    assert late.wait_exit() == 2 and f"The changelog has format {FORMAT_VERSION}" in late.log
    eventually(lambda: f"already has format {FORMAT_VERSION}" in new.log, "the warning")
    # It has one partition until the late worker's session ends, and then both.
    eventually(lambda: {new.metric("flowbrake_format", partition=n) for n in "01"} - {0} == {FORMAT_VERSION})
