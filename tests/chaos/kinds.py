"""Every kind of fault: what it hits, what it is called, and how it is struck."""

from tests.chaos import broker_faults as brokers
from tests.chaos import faults
from tests.chaos import network_faults as network

PROCESSES, NETWORK, BROKERS, TOPICS = "workers and serve", "the network", "brokers", "topics"
TITLES = {
    PROCESSES: {
        faults.kill: "kill -9",
        faults.kill_in_recovery: "kill -9 during a recovery",
        faults.kill_in_rebalance: "kill -9 during a rebalance",
        faults.clean_stop: "clean stop",
        faults.wipe: "kill -9, and the data folder wiped",
        faults.old_copy: "kill -9, and an old copy of a folder put back",
        faults.freeze: "frozen until others took over, then thawed",
        faults.full_disk: "full disk",
        faults.kill_serve: "kill -9 of serve",
    },
    NETWORK: {
        network.cut: "connections cut, with a request or reply in flight",
        network.slow: "connections slow",
        network.black_hole: "connections black-holed",
        network.cut_off: "a worker black-holed until others took over",
        network.late_request: "one request black-holed, and delivered after its retry",
    },
    BROKERS: {
        brokers.broker_restart: "all brokers killed and restarted",
        brokers.broker_stop: "the broker stopped and restarted",
        brokers.broker_freeze: "a broker frozen",
        brokers.lost_leader: "a leader lost, of three brokers",
    },
    TOPICS: {
        faults.compaction: "tombstones compacted away under stale folders",
        faults.retention: "unread input removed by retention",
    },
}
TARGET = {fault: target for target, titles in TITLES.items() for fault in titles}
BY_NAME = {fault.__name__: fault for fault in TARGET}

OF_A_SLOT = (
    *(faults.clean_stop, faults.kill, faults.kill_in_rebalance),
    *(faults.freeze, faults.kill_in_recovery, faults.full_disk),
    *(faults.old_copy, faults.wipe, faults.kill),
    *(network.cut_off, faults.kill_serve),
)
"""Three strike at once, each with a slot of its own. This is the order of the first lap."""
OF_A_LINK = (network.cut, network.slow, network.black_hole)
"""These strike beside them."""
LONG_ONLY = (faults.kill_serve, network.cut_off, network.late_request, brokers.broker_stop, brokers.broker_freeze)
