# SPDX-License-Identifier: MIT
"""The rds group, on real RDS traffic."""
import os
from pathlib import Path

import pytest

from lab import Collectd, run
from lab.common import helper
from lab.stack import (RDS_TRANSPORT_IB, is_loaded, named, never_falls, rds_counters, rds_traffic,
                       unload)

DELIVERED = "host-rds/derive-recv_delivered"
CONNECTIONS = "host-rds/count-connections_"


@pytest.fixture(autouse=True)
def without_rds():
    unload("rds")
    yield
    unload("rds")


def published(collectd):
    return {name.split("-")[1]: value for name, value in named(collectd, "host-rds/").items()
            if not name.startswith("count-connections")}


def test_traffic_over_soft_roce_needs_no_privilege(rxe):
    run("modprobe", "rds_rdma")
    with Collectd(user="nobody") as collectd:
        collectd.wait_for(CONNECTIONS + "infiniband_connected", 0)
        rds_traffic(*rxe.addresses, 700, RDS_TRANSPORT_IB)
        collectd.wait_for(DELIVERED, 700)
        collectd.wait_until(lambda: published(collectd) == rds_counters(), "the kernel's counts")
        assert published(collectd)["ib_rx_refill_from_cq"] > 0
        assert published(collectd)["ib_rx_refill_from_thread"] > 0
        # One connection for each end; then one for each address family.
        rds_traffic("127.0.0.1", "127.0.0.1", 1)
        rds_traffic("::1", "::1", 1)
        collectd.wait_cycles(2, DELIVERED)
        assert +named(collectd, CONNECTIONS) == {"infiniband_connected": 2, "loopback_connected": 2}

        unload("rds_rdma")
        collectd.wait_for(CONNECTIONS + "infiniband_connected", 0)
        assert "cannot" not in collectd.log


def test_follows_the_module_and_never_loads_it():
    # Debian drops the alias by which other kernels load the module for whoever opens a socket.
    alias = Path("/run/modprobe.d/rds.conf")
    alias.parent.mkdir(exist_ok=True)
    alias.write_text("alias net-pf-21 rds\n")
    options = 'Collect "rds"\nCollectInterval "rds" 0.2\nCounter "recv_delivered"'
    try:
        with Collectd() as default, Collectd(options, interval=0.1) as asked:
            asked.wait_for_log(r"rds cannot be collected: .* run `modprobe rds_rdma`")
            default.wait_cycles(3)
            assert not is_loaded("rds")
            assert "rds cannot" not in default.log
            assert asked.log.count("rds cannot be collected") == 1

            # This loads it, which shows that the plugin's socket would have.
            rds_traffic("127.0.0.1", "127.0.0.1", 10)
            asked.wait_for(DELIVERED, 10)
            default.wait_for(DELIVERED, 10)
            unload("rds")
            # Too many to look like a counter that started again.
            rds_traffic("127.0.0.1", "127.0.0.1", 12)
            asked.wait_for(DELIVERED, 22)
            default.wait_for(DELIVERED, 22)
            assert never_falls(asked, DELIVERED)
            assert set(named(asked, "host-rds/")) == {"derive-recv_delivered"}
            assert asked.samples(DELIVERED)[-1].interval == pytest.approx(0.2, abs=0.001)
    finally:
        alias.unlink()


def test_a_cpu_that_leaves_and_returns_adds_nothing():
    online = Path("/sys/devices/system/cpu/cpu1/online")
    allowed = os.sched_getaffinity(0)
    run("modprobe", "rds")
    with Collectd('Collect "rds"', interval=0.1) as collectd:
        try:
            os.sched_setaffinity(0, {1})
            rds_traffic("127.0.0.1", "127.0.0.1", 50)
            collectd.wait_for(DELIVERED, 50)
            online.write_text("0")
            assert rds_counters()["recv_delivered"] == 0
            collectd.wait_cycles(2, DELIVERED)
        finally:
            online.write_text("1")
            os.sched_setaffinity(0, allowed)
        collectd.wait_cycles(2, DELIVERED)
        assert max(collectd.history(DELIVERED)) == collectd.latest(DELIVERED) == 50


@pytest.mark.skipif("RDMA_PRELOAD" in os.environ, reason="the sanitizer owns the allocator")
def test_a_steady_cycle_allocates_nothing(sim, tmp_path):
    # Without a device, each cycle lists a folder in search of one.
    sim()
    counter = tmp_path / "allocations"
    counter.write_bytes(bytes(8))
    env = {"LD_PRELOAD": helper("count_allocations.so"), "LAB_ALLOCATIONS": counter}
    run("modprobe", "rds")
    rds_traffic("127.0.0.1", "127.0.0.1", 1)

    def is_steady():
        before = counter.read_bytes()
        collectd.wait_cycles(3, DELIVERED)
        return counter.read_bytes() == before != bytes(8)

    with Collectd('Collect "rds"', env=env) as collectd:
        collectd.wait_until(is_steady, "cycles without an allocation")
