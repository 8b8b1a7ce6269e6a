"""Everything that touches Faust.

Faust is the runtime: the app and its worker, the group with its sticky assignor, the agent, and the table whose
changelog is assigned along with the inputs. Its path for each message is replaced through its own extension points,
because that path costs some 450 µs and isn't exactly-once.

    app.py       the settings, the agent, and the tenure that follows each rebalance
    consumer.py  one Faust event for each fetch
    table.py     the table's store and recovery
"""
