# SPDX-License-Identifier: MIT
"""The time that a value carries, and the difference between a slow device and a stuck one."""
import statistics
import time

import pytest

from lab import Collectd

STUCK = "host-self/count-stuck_devices"
SLOW = "host-self/count-slow_devices"
READ_ERRORS = "host-self/derive-read_errors"

RATE = 10**6
# Each rises by RATE a second, and so is a clock that shows when it was read.
CLOCKS = ["sim0-port2/packets-rx", "sim0-port2/errors-out_of_buffer"]
# What two tries of a MAD take at a short interval.
HOLD_UP = 0.4


def time_out_mads(collectd, device):
    device.set(port=1, drop_mads=True)
    collectd.wait_for(READ_ERRORS, lambda errors: errors >= 3)


def hold_up(query):
    def three_times(collectd, device):
        for _ in range(3):
            device.hang(query, port=1)
            collectd.wait_until(device.waiting, "the query")
            time.sleep(HOLD_UP)
            device.release()
            collectd.wait_cycles(1, "sim0-port2/gauge-state")

    return three_times


@pytest.mark.parametrize("disturb", [time_out_mads, hold_up("port"), hold_up("stats")],
                         ids=["mad_timeouts", "slow_port_query", "slow_counter_query"])
def test_waiting_for_one_port_does_not_bend_the_rates_of_the_next(sim, disturb):
    device = sim(ports=2, counters=["out_of_buffer"])
    device.pma_rates(port_rcv_packets=RATE)
    device.counter_rates(out_of_buffer=RATE)

    def lags(series):
        return [sample.value / RATE - sample.time for sample in collectd.samples(series)[1:]]

    with Collectd(interval=0.1) as collectd:
        collectd.wait_cycles(6, CLOCKS[0])
        usual = {series: statistics.median(lags(series)) for series in CLOCKS}
        disturb(collectd, device)
        collectd.wait_cycles(1, CLOCKS[0])
    for series in CLOCKS:
        errors = [round(lag - usual[series], 2) for lag in lags(series)]
        # A busy machine can come between the clock and the query, but not time after time.
        assert sum(abs(error) > HOLD_UP / 2 for error in errors) <= 1, f"{series}: {errors}"


def test_unanswered_mads_do_not_make_a_device_stuck(sim):
    # Together their timeouts are well past the limit of one second.
    sim(ports=4, drop_mads=True).set_pma(symbol_error=3)
    with Collectd() as collectd:
        collectd.wait_for("sim0-port4/errors-symbol_error", 3)
        collectd.wait_cycles(1)
    assert collectd.notifications == []
    assert set(collectd.history(STUCK)) == {0}
    assert set(collectd.history("sim0-port4/gauge-counter_source")) == {2}


@pytest.mark.slow
def test_a_rare_driver_reading_may_be_silent_for_half_its_interval(sim):
    device = sim(user_verbs=True, counters=["out_of_buffer"])
    device.hold_verbs(qps=3)
    jobs = "job-other/count-job_qp"
    with Collectd('Collect "+jobs"\nCollectInterval "driver" 6') as collectd:
        collectd.wait_for("sim0-port1/errors-out_of_buffer")
        device.hang("stats")
        collectd.wait_until(device.waiting, "the second reading of the driver's counters")
        began = time.time()
        alarm = collectd.wait_for_notification("stuck")
        device.release()
        # The limit is 3 s here, where any other reading has 1 s.
        assert alarm.time - began > 2
        assert [sample for sample in collectd.samples(jobs)
                if began + 1.6 < sample.time < alarm.time]


@pytest.mark.slow
def test_a_stuck_device_is_cleared_by_a_reading_of_other_groups(sim):
    device = sim(user_verbs=True, counters=["out_of_buffer"])
    device.hold_verbs(qps=3)
    device.hang("stats")
    with Collectd('Collect "+jobs"\nCollectInterval "driver" 3600') as collectd:
        # After 10 s, not after half an hour.
        collectd.wait_for(STUCK, 1)
        device.release()
        collectd.wait_cycles(3, "sim0-port1/gauge-state")
        collectd.wait_cycles(1)
        assert collectd.latest(STUCK) == 0
        collectd.wait_cycles(1, "job-other/count-job_qp")
    assert [note.severity for note in collectd.notifications] == ["failure", "okay"]
    assert device.queries()["stats"] == 1


def test_a_device_that_keeps_answering_is_slow_and_not_stuck(sim):
    device = sim(roce=True)
    state, counter = "sim0-port1/gauge-state", "sim0-port1/total_bytes-rx"
    # Each of the 21 counters is a query, so they take 1.5 s.
    device.delay(0.07)
    with Collectd() as collectd:
        collectd.wait_until(lambda: collectd.count(state) >= 2, "two readings")
        collectd.wait_cycles(1)
        assert set(collectd.history(STUCK)) == {0}
        assert collectd.latest(SLOW) == 1
        assert len([line for line in collectd.log.splitlines() if "slow" in line]) == 1
        assert collectd.count(counter) == 0

        device.release()
        collectd.wait_for(counter, 0)
        collectd.wait_for(SLOW, 0)
    assert "failure" not in [note.severity for note in collectd.notifications]


@pytest.mark.slow
def test_a_slow_group_stays_slow_while_only_others_are_read(sim):
    device = sim(ports=3, roce=True, pma=None, counters=["out_of_buffer"])
    device.hang("stats")
    with Collectd('CollectInterval "driver" 5') as collectd:
        # Each wait is well within the group's 2.5 s, but together they are not.
        for port in device.ports:
            collectd.wait_until(device.waiting, "the port's counters")
            time.sleep(0.9)
            device.hang("qp", port=port)
        collectd.wait_for(SLOW, 1)
        collectd.wait_cycles(3, "sim0-port1/gauge-state")
        assert collectd.latest(SLOW) == 1 and "usual time" not in collectd.log
