"""The core in Quix Streams: a stateful step on its RocksDB store, with its changelog and exactly-once."""

from typing import ClassVar

from quixstreams import Application, message_context
from quixstreams.models import Serializer

from benchmarks.peers.core import Core
from benchmarks.peers.job import HEADERS, read_job
from flowbrake.processors.model.port import LOG, STEPS


class OutputSerializer(Serializer):
    extra_headers: ClassVar = dict(HEADERS)

    def __call__(self, output, ctx):
        return output[2]


def main() -> None:
    job = read_job()
    core = Core(job["documents"])
    app = Application(
        broker_address=job["broker"],
        consumer_group=job["prefix"] + job["group"],
        auto_offset_reset="earliest",
        processing_guarantee="exactly-once",
        commit_interval=job["commit_seconds"],
        consumer_poll_timeout=0.05,
        state_dir=job["folder"],
        consumer_extra_config={"fetch.queue.backoff.ms": 10},
        producer_extra_config={"linger.ms": 50, "compression.type": job["compression"] or "none"},
        loglevel="WARNING",
    )

    def decide(value, key, timestamp, headers, state):
        changes, outputs = core.decide(value, message_context().offset, timestamp, state.get_bytes)
        for row, content in changes.items():
            if content is None:
                state.delete(row)
            else:
                state.set_bytes(row, content)
        return outputs

    topics = {name: app.topic(job["prefix"] + name, value_serializer=OutputSerializer()) for name in (LOG, STEPS)}
    inputs = app.dataframe(app.topic(job["prefix"] + "mutations", value_deserializer="bytes"))
    outputs = inputs.apply(decide, stateful=True, metadata=True, expand=True)
    outputs.to_topic(lambda output, *_: topics[output[0]], key=lambda output: output[1])
    app.run()


if __name__ == "__main__":
    main()
