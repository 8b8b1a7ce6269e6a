"""Which clock is believed, with all of them moved by hand."""

from flowbrake.processors.model.limits import DAY, HOUR, MINUTE, SECOND
from flowbrake.streams.clocks import BELIEVED_AFTER, TOLERANCE, SteadyClock
from flowbrake.streams.kafka.agreed_clock import READ_IN_DOUBT_EVERY, AgreedClock
from flowbrake.streams.kafka.records import Fetched, RawBatch

T0 = 1_800_000_000_000


class Machine:
    def __init__(self, error=0):
        self.elapsed, self.error = 0, error
        self.steady = SteadyClock(self.system, self.boot)

    def boot(self):
        return self.elapsed

    def system(self):
        return T0 + self.elapsed + self.error

    def after(self, elapsed, error):
        """How wrong the steady clock then is."""
        self.elapsed, self.error = self.elapsed + elapsed, error
        return self.steady.now() - T0 - self.elapsed

    def beside_broker(self, error, engine=T0 - MINUTE):
        clock = AgreedClock(0, self.steady.now, self.boot, self.system)
        clock.engine_clock = lambda: engine
        clock.hear(T0 + self.elapsed + error, self.elapsed)
        return clock


def stamped(*times):
    return Fetched([RawBatch(T0 + at, 1, b"", 0) for at in times], 0, 0)


def times_of(fetched):
    return [batch.at - T0 for batch in fetched.batches]


def test_a_jump_that_passes_is_never_believed(caplog):
    machine = Machine()
    assert [machine.after(9 * MINUTE, error) for error in (DAY, DAY, 0, DAY, -DAY, -DAY, 0)] == [0] * 7
    assert "has jumped, and is 24h ahead" in caplog.text


def test_a_small_step_and_a_sleep_are_followed_at_once_and_a_large_step_once_it_has_lasted():
    machine = Machine()
    assert [machine.after(SECOND, TOLERANCE), machine.after(DAY, 0)] == [TOLERANCE, 0]
    assert [machine.after(elapsed, HOUR) for elapsed in (0, BELIEVED_AFTER - 1, 1)] == [0, 0, HOUR]


def test_no_one_clock_that_is_wrong_from_the_start_moves_the_time():
    for own, broker in ((DAY, 0), (0, DAY), (-DAY, 0), (0, -DAY)):
        clock = Machine(own).beside_broker(broker)
        assert (clock.now(), clock.skew) == (T0, broker - own)


def test_a_worker_whose_clock_goes_fast_for_good_keeps_to_the_brokers_and_asks_again():
    machine = Machine()
    clock = machine.beside_broker(0)
    machine.after(READ_IN_DOUBT_EVERY, 0)
    assert not clock.needs_reading

    assert [machine.after(0, DAY), machine.after(BELIEVED_AFTER, DAY)] == [0, DAY]
    assert clock.now() == T0 + machine.elapsed and clock.needs_reading


def test_a_slow_answer_is_no_disagreement():
    machine = Machine()
    clock = machine.beside_broker(0)
    machine.after(MINUTE, 0)
    clock.hear(T0 + SECOND, 0)
    assert clock.skew == 0


def test_true_stamps_are_left_alone_and_those_from_the_future_keep_their_place():
    clock, true = Machine().beside_broker(0), stamped(-HOUR, TOLERANCE)
    assert clock.without_future(true, "mutations") is true
    assert times_of(clock.without_future(stamped(DAY, -HOUR, DAY), "mutations")) == [-HOUR, -HOUR, 0]


def test_the_backlog_of_a_fast_broker_keeps_its_spacing():
    clock = Machine().beside_broker(DAY)
    assert times_of(clock.without_future(stamped(DAY - HOUR, DAY - MINUTE), "mutations")) == [-HOUR, -MINUTE]
