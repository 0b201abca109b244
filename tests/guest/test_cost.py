# SPDX-License-Identifier: MIT
"""What a steady cycle costs, counted rather than timed."""
import os

import pytest

from lab import CHECKOUT, Collectd
from lab.common import helper
from lab.cost import MLX5_COUNTERS, SystemCalls
from lab.expected import of_instance

STATE = "sim7-port1/gauge-state"
CYCLES = 4


@pytest.fixture
def devices(sim):
    return [sim(counters=MLX5_COUNTERS) for _ in range(8)]


def per_port_and_cycle(collectd, *meters, series=STATE, plugin="rdma"):
    """How much each meter rises, over whole cycles: they are read just after one ends."""
    def reading():
        collectd.wait_cycles(1)
        return [collectd.count(series, plugin), *(meter() for meter in meters)]

    collectd.wait_cycles(2, series, plugin)
    before = reading()
    collectd.wait_cycles(CYCLES - 1)
    cycles, *rises = (new - old for new, old in zip(reading(), before))
    return [rise / cycles / 8 for rise in rises]


def queries(devices):
    return lambda: sum(device.driver_queries() for device in devices)


def test_queries_and_system_calls_with_the_defaults(devices):
    with Collectd(interval=0.4) as collectd, SystemCalls(collectd) as calls:
        # A busy machine makes the pool start a thread now and then, with a socket of its own.
        for _ in range(5):
            driver_queries, io_calls, opens = per_port_and_cycle(
                collectd, queries(devices), calls.io, calls.opens)
            if opens == 0 and driver_queries == 4:
                break
        series = len(of_instance(collectd.fresh_cycle(), "sim0-port1"))
    assert 3.5 <= driver_queries <= 4.5
    assert 6 <= io_calls <= 12
    assert opens == 0
    assert series > 2 * 24


@pytest.mark.skipif("RDMA_PRELOAD" in os.environ, reason="the sanitizer owns the allocator")
def test_a_steady_cycle_allocates_nothing(devices, sim, tmp_path):
    sim("roce", roce=True, counters=MLX5_COUNTERS, device_counters=["keep_alive_rcvd"])
    counter = tmp_path / "allocations"
    counter.write_bytes(bytes(8))
    env = {"LD_PRELOAD": helper("count_allocations.so"), "LAB_ALLOCATIONS": counter}

    def allocations():
        return int.from_bytes(counter.read_bytes(), "little")

    with Collectd(interval=0.4, env=env) as collectd:
        collectd.fresh_cycle()
        assert allocations() > 0
        # A busy machine makes the pool start a thread now and then, so one clean stretch will do.
        collectd.wait_until(lambda: per_port_and_cycle(collectd, allocations) == [0],
                            "cycles without an allocation")


def test_what_is_left_out_is_not_read(devices):
    with Collectd('Counter "state" "/^total_bytes-/"', interval=0.3) as collectd:
        for device in devices:
            device.set_pma(port_rcv_data=1, port_xmit_data=1)
        # The port's state and one MAD.
        assert 1.5 <= per_port_and_cycle(collectd, queries(devices))[0] <= 2.5


def test_the_lean_snippet_keeps_fifteen_series(sim):
    sim(counters=MLX5_COUNTERS)
    # The harness has loaded the plugin already.
    snippet = (CHECKOUT / "conf/lean.conf").read_text().replace("LoadPlugin rdma\n", "")
    with Collectd(extra=snippet) as collectd:
        cycle = collectd.fresh_cycle()
    assert len([series for series in cycle if not series.startswith("host-self/")]) == 15


def test_collect_interval_spaces_out_each_device_group(sim):
    device = sim(counters=["out_of_buffer"])
    with Collectd('CollectInterval "driver" 0.3\nCollectInterval "resources" 0.6\n'
                  'CollectInterval "port" 0.2', interval=0.1) as collectd:
        collectd.wait_until(lambda: collectd.count("sim0/count-qp") >= 3)
    runs = 6 * (collectd.count("sim0/count-qp") - 1) + 1
    for series, period in [("sim0/count-qp", 6), ("sim0-port1/errors-out_of_buffer", 3),
                           ("sim0-port1/gauge-state", 2)]:
        assert runs / period <= collectd.count(series) <= (runs + 5) / period
        assert collectd.samples(series)[0].interval == pytest.approx(period / 10)
    assert device.queries()["stats"] <= collectd.count("sim0-port1/errors-out_of_buffer") + 1
