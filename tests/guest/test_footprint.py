# SPDX-License-Identifier: MIT
"""What is left on the host after an exit, and left to other plugins while devices hang."""
import contextlib
from pathlib import Path

import pytest

from lab import Collectd
from lab.common import load_modules
from lab.rdmastat import rdmastat
from lab.stack import our_instances

pytestmark = pytest.mark.slow

DESCRIPTOR_LIMIT = 64
TRACED_DEVICES = 16


@contextlib.contextmanager
def usual_rcu():
    """As on a real host, where closing each umad descriptor waits for whole grace periods."""
    setting = Path("/sys/kernel/rcu_expedited")
    before = setting.read_text()
    setting.write_text("0")
    try:
        yield
    finally:
        setting.write_text(before)


def trace_in_collectd():
    with Collectd('Collect "+mad" "+completions"', interval=1) as collectd:
        collectd.wait_for(f"sim{TRACED_DEVICES - 1}-port1/derive-mad_tx")
        assert our_instances()


def trace_in_rdmastat():
    report = rdmastat("--timeout=30", "--collect=+mad,+completions", "--format=json", 0.1, 2)
    assert "mad_tx" in report.stdout


@pytest.mark.parametrize("trace", [trace_in_collectd, trace_in_rdmastat],
                         ids=["collectd", "rdmastat"])
def test_a_clean_exit_with_many_devices_leaves_no_trace_instance(sim, trace):
    for _ in range(TRACED_DEVICES):
        sim()
    load_modules("rpcrdma")
    try:
        with usual_rcu():
            trace()
        assert our_instances() == []
    finally:
        for instance in our_instances():
            with contextlib.suppress(FileNotFoundError):
                instance.rmdir()


@pytest.mark.parametrize("roce, query", [(False, "port"), (True, "pma")],
                         ids=["in_netlink", "in_sysfs"])
def test_hung_devices_leave_descriptors_for_healthy_ones_and_other_plugins(sim, roce, query):
    first, *hung, last = [sim(roce=roce) for _ in range(65)]
    with Collectd('Counter "state" "rx"', extra="LoadPlugin memory", interval=0.5,
                  prefix=["prlimit", f"--nofile={DESCRIPTOR_LIMIT}"]) as collectd:
        collectd.wait_for(f"{last.name}-port1/total_bytes-rx")
        for device in hung:
            device.hang(query)
        collectd.wait_for("host-self/count-stuck_devices", lambda stuck: stuck > 0)
        collectd.wait_cycles(2)

        if roce:
            assert len(collectd.descriptors()) <= DESCRIPTOR_LIMIT * 3 // 4
        # It opens a file for each reading.
        assert "`memory' failed" not in collectd.log
        collectd.wait_cycles(1, "/memory-used", "memory")
        for device in first, last:
            collectd.wait_cycles(2, f"{device.name}-port1/gauge-state")

        for device in hung:
            device.release()
        collectd.wait_for("host-self/count-stuck_devices", 0)
