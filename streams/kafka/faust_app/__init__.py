"""Everything that touches Faust.

Faust is the runtime: the app and its worker, the group with its sticky assignor, the agent, and the table whose
changelog is assigned along with the inputs. Its path for each message is replaced, because that path costs some 450 µs
and isn't exactly-once. Faust has no extension point for that, so these classes override its private and undocumented
methods. Before raising its pin, run `tests/streams/kafka/test_faust_contract.py` and the worker's tests.

    app.py       the settings, the agent, and the tenure that follows each rebalance
    assignor.py  standbys, among the workers that ask for them
    consumer.py  one Faust event for each fetch
    table.py     the table's store and recovery
"""
