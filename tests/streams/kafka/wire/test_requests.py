import asyncio

from aiokafka import errors

from flowbrake.streams.kafka.wire.batches import parse
from tests.support.fetches import MIB, batch_at, requests_to, run, transaction


def test_a_fetch_and_a_look_up_tell_open_aborted_and_committed_records_apart(kafka):
    transaction(kafka, "mutations", [b"aborted"], "abort")
    batch_at(kafka, "mutations", 1)  # its marker
    still_open = transaction(kafka, "mutations", [b"open"], None)

    async def ask():
        async with requests_to(kafka, "mutations") as (requests, place):
            (answer,) = await requests.fetch(requests.leader(place), {place: 0}, MIB, MIB, 0)
            assert (answer.place, answer.error_code, answer.stable_end, answer.open_end) == (place, 0, 2, 3)
            assert [first_offset for _, first_offset in answer.aborted] == [0]
            assert b"aborted" in answer.data and b"open" not in answer.data
            assert await requests.ends([place], counting_open=False) == {place: 2}
            assert await requests.ends([place], counting_open=True) == {place: 3}
            assert await requests.beginnings([place]) == {place: 0}

    run(ask())
    still_open.abort_transaction()


def test_places_are_read_in_the_order_given_and_only_the_first_may_pass_the_size(kafka):
    async def ask():
        async with requests_to(kafka, "mutations", "commands") as (requests, *places):
            for first, second in (places, places[::-1]):
                answers = await requests.fetch(requests.leader(first), {first: 0, second: 0}, 1, 1, 0)
                found = {each.place: parse(each.data)[0].value for each in answers if each.data}
                assert found == {first: first[0].encode()}

    for topic in ("mutations", "commands"):
        kafka.send(topic, [kafka.topic(topic).encode()], partition=0)
    run(ask())


def test_a_wrong_offset_comes_back_as_a_code_and_an_unknown_partition_has_no_leader(kafka):
    async def ask():
        async with requests_to(kafka, "mutations") as (requests, place):
            (answer,) = await requests.fetch(requests.leader(place), {place: 99}, MIB, MIB, 0)
            assert answer.error_code == errors.OffsetOutOfRangeError.errno
            assert requests.leader((place[0], 99)) is None

    run(ask())


def test_a_fetch_that_waits_holds_no_other_request_up(kafka):
    async def ask():
        async with requests_to(kafka, "mutations") as (requests, place):
            node = requests.leader(place)
            waiting = asyncio.create_task(requests.fetch(node, {place: 0}, MIB, MIB, 10_000))
            await asyncio.sleep(0.2)
            await requests.fetch(node, {place: 0}, MIB, MIB, 0)
            await requests.ends([place], counting_open=False)
            assert not waiting.done()
            await asyncio.to_thread(kafka.send, "mutations", [b"awaited"], partition=0)
            assert b"awaited" in (await waiting)[0].data

    run(ask())
