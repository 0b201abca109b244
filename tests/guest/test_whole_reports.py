# SPDX-License-Identifier: MIT
"""rdmastat waits for every device that is still answering."""
import json
import resource

import pytest

from lab.rdmastat import rdmastat, samples

pytestmark = pytest.mark.slow

TIMEOUT = "--timeout=1"


def test_many_slow_devices_are_all_reported_and_the_last_is_judged(sim):
    devices = [sim(roce=True, pma=None) for _ in range(80)]
    # Each is too quick to look blocked, but together they take longer than the timeout.
    for device in devices:
        device.delay(0.035)
    done = rdmastat(TIMEOUT, "--format=json")
    found = json.loads(done.stdout)["samples"]
    reported = {sample["device"] for sample in found if sample["name"] == "state"}
    assert (len(reported), done.stderr) == (len(devices), "")

    devices[-1].hang()
    verdict = rdmastat(TIMEOUT, "doctor", 0.1, status=2).stdout
    assert verdict.startswith(f"RDMA CRITICAL - {devices[-1].name}: device is stuck")


def test_devices_that_are_slow_in_sysfs_take_turns_at_the_descriptors(sim):
    # Each takes longer than the timeout in all, and the limit leaves two passes.
    for _ in range(4):
        sim(roce=True).delay(0.06)
    done = rdmastat("--timeout=1", "--format=json", 30, 1,
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)))
    assert sum(name == "rx_bytes" for _, name, _ in samples(done.stdout)) == 4
