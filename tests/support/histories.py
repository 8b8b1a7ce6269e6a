"""A console's history, fed with what the engine has said."""

import sqlite3
from contextlib import closing

import orjson

from flowbrake.console.history import History, Record


class Fed(History):
    """With `by_topic`, each topic is a source of its own, as beside Kafka."""

    def __init__(self, path, by_topic=False):
        super().__init__(path)
        self.path, self._by_topic = path, by_topic

    def take(self, said):
        positions, records = self.positions(), []
        for output in said:
            source = output["topic"] if self._by_topic else "outbox"
            positions[source] = positions.get(source, 0) + 1
            event = {key: value for key, value in output.items() if key not in ("topic", "key")}
            records.append(Record(source, positions[source] - 1, output["topic"], orjson.dumps(event)))
        self.fold(records)
        while self.index():
            pass

    def expire_all(self, before):
        while self.expire(before):
            pass

    def tables(self):
        """Every row of every table, as text."""
        with closing(sqlite3.connect(self.path)) as file:
            names = [name for (name,) in file.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")]
            return {name: [repr(row) for row in file.execute(f"SELECT * FROM {name}")] for name in names}
