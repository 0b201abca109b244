# SPDX-License-Identifier: MIT
"""A device is read through its own directory, whatever it is called meanwhile."""
import contextlib
import os
import re
import signal
import time

import pytest

from lab import PMA_FIELDS, Collectd
from lab.common import PATIENCE
from lab.expected import NARROW_COUNTS, counters_of, of_instance, published

ONES = dict.fromkeys(PMA_FIELDS, 1)
# A quarter of them are kept open, which is less than the files of one RoCE port.
FEW_DESCRIPTORS = ["prlimit", "--nofile=64"]


def complaints(collectd):
    """The warnings, except those of the time for which the test held a reading up."""
    return [line for line in collectd.warnings() if not re.search("stuck|slow", line)]


def settled_cycle(collectd):
    collectd.wait_cycles(2)
    collectd.wait_for("host-self/count-stuck_devices", 0)
    return collectd.fresh_cycle()


@pytest.mark.parametrize("query", ["port", "pma"], ids=["before_its_files", "among_its_files"])
def test_devices_that_swap_names_in_a_reading_keep_their_own_counts(sim, query):
    quiet, busy = sim("left", roce=True), sim("right", roce=True)
    quiet.set_pma(ONES)
    busy.set_pma(NARROW_COUNTS)
    with Collectd(prefix=FEW_DESCRIPTORS) as collectd:
        collectd.fresh_cycle()
        for device in quiet, busy:
            device.hang(query)
        collectd.wait_until(lambda: quiet.waiting() and busy.waiting(), "both readings to begin")
        quiet.rename("aside")
        busy.rename("left")
        quiet.rename("right")
        for device in quiet, busy:
            device.release()
        cycle = settled_cycle(collectd)
        assert counters_of(cycle, "right-port1") == published(ONES)
        assert counters_of(cycle, "left-port1") == published(NARROW_COUNTS)
    assert complaints(collectd) == []


def test_a_rename_in_a_reading_is_no_read_error(sim):
    device = sim("old", roce=True, device_counters={"keep_alive_rcvd": 7})
    device.set_pma(NARROW_COUNTS)
    with Collectd(prefix=FEW_DESCRIPTORS) as collectd:
        collectd.fresh_cycle()
        device.hang("port")
        collectd.wait_until(device.waiting, "the reading to begin")
        device.rename("new")
        device.release()
        cycle = settled_cycle(collectd)
    assert complaints(collectd) == []
    assert cycle["host-self/derive-read_errors"] == 0
    assert counters_of(cycle, "new-port1") == published(NARROW_COUNTS)
    assert list(counters_of(cycle, "new").values()) == [7]


@contextlib.contextmanager
def stopped_before_reading(devices, ahead):
    """A daemon that has listed `devices`, but is stopped before it has asked them anything.

    The devices `ahead` of them hang, and so hold its threads until it starts further ones.
    """
    for _ in range(5):
        before = [device.driver_queries() for device in devices]
        for device in ahead:
            device.hang()
        with Collectd(interval=1.2) as collectd:
            # Without sleeping, as the further threads come within 0.2 s.
            deadline = time.monotonic() + PATIENCE
            while not ahead[0].waiting():
                assert time.monotonic() < deadline, "no reading began"
            os.kill(collectd.pid, signal.SIGSTOP)
            for device in ahead:
                device.release()
            if [device.driver_queries() for device in devices] == before:
                yield collectd
                return
            os.kill(collectd.pid, signal.SIGCONT)
    raise AssertionError("the daemon could not be stopped in time")


def test_a_rename_before_the_first_reading_keeps_driver_and_function(sim):
    ahead = [sim(roce=True, pma=None) for _ in range(10)]
    omni_path, function = sim("hfi1_0", driver="hfi1"), sim("mlx5_2", physfn="sim0")
    # This one takes over a name that was listed as the virtual function's.
    heir = sim("mlx5_3")
    for device in omni_path, function, heir:
        device.set_pma(port_rcv_data=1000)
    with stopped_before_reading([omni_path, function, heir], ahead) as collectd:
        omni_path.rename("opap1s0")
        function.rename("ibp1s0v1")
        heir.rename("mlx5_2")
        os.kill(collectd.pid, signal.SIGCONT)
        collectd.wait_for("opap1s0-port1/total_bytes-rx")
        cycle = collectd.fresh_cycle()
    # Omni-Path counts flits of 8 bytes.
    assert cycle["opap1s0-port1/total_bytes-rx"] == 8000
    assert of_instance(cycle, "ibp1s0v1-port1") == {
        "gauge-state": 4, "total_bytes-rx": 4000, "total_bytes-tx": 0, "packets-rx": 0,
        "packets-tx": 0}
    assert cycle["mlx5_2-port1/errors-symbol_error"] == 0
    assert complaints(collectd) == []
