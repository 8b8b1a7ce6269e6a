import subprocess
import sys

import pytest

from tests.support.workers import PATIENCE

# In a process of its own, since the mend is for a whole process.
RESET_DURING_A_REFRESH = """
import asyncio, sys, uvloop
from aiokafka import AIOKafkaClient

async def main():
    client = AIOKafkaClient(bootstrap_servers=sys.argv[1])
    await client.bootstrap()
    await client.force_metadata_update()
    refresh = client.force_metadata_update()
    connect = client._get_conn

    async def reset_once(node):
        client._get_conn = connect
        connection = await connect(node)
        connection._writer.transport.abort()
        await asyncio.sleep(0)  # uvloop has closed the socket, and aiokafka has yet to hear of it
        return connection

    client._get_conn = reset_once
    async with asyncio.timeout(20):
        await refresh
        await client.force_metadata_update()
        print(await client.force_metadata_update())
    await client.close()

uvloop.run(main())
"""


@pytest.mark.parametrize(
    "user", ["import flowbrake.streams.kafka.connection", "from flowbrake.client import KafkaClient; KafkaClient('')"]
)
def test_metadata_is_still_refreshed_after_a_write_to_a_reset_connection(kafka, user):
    command = [sys.executable, "-c", user + RESET_DURING_A_REFRESH, kafka.bootstrap]
    ran = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert ran.stdout == "True\n", ran.stderr
