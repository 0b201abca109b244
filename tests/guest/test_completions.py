# SPDX-License-Identifier: MIT
"""The completions group, on NFS over Soft-RoCE."""
import collections
import os
import re
import subprocess

import pytest

from lab import Collectd, SoftRoce, run, wait_until
from lab.rdmastat import Repeating
from lab.stack import (named, never_falls, nfs_mount, nfs_mount_of_rping, nfs_server,
                       our_instances, recorded, unload)

FLUSHED = "host-completions/derive-nfs_client_flushed"
FAILED = "host-completions/derive-nfs_client_failed"


def by_kind(events):
    """Count the kernel's own text for each event, under the names that the plugin should give."""
    kinds = collections.Counter()
    for event, text in events:
        side, _, operation, *_ = event.split("_")
        user = {"xprtrdma": "nfs_client", "svcrdma": "nfs_server"}[side]
        operation = {"receive": "recv", "li": "local_inv"}.get(operation, operation)
        status, vendor = re.search(r"status=(\w+) \(\d+/(0x\w+)\)", text).groups()
        kinds[f"{user}_{operation}_{status.lower()}_vendor_{vendor}"] += 1
    return kinds


def test_nfs_errors_match_the_kernels_own_trace():
    unload("rpcrdma")
    options = 'Collect "completions"\nCollectInterval "completions" 0.4'
    with Collectd(options) as collectd:
        collectd.wait_for_log("completions cannot be collected: .* run `modprobe rpcrdma`")
        with SoftRoce() as rxe, nfs_server(rxe.addresses):
            collectd.wait_for(FLUSHED, 0)
            collectd.wait_for(FAILED, 0)
            with recorded("rpcrdma/xprtrdma_wc_*", "rpcrdma/svcrdma_wc_*_err",
                          "rpcrdma/svcrdma_wc_*_flush", condition="status != 0") as events:
                def agrees():
                    return named(collectd, "host-completions/errors-") == by_kind(events())

                with nfs_mount(rxe.addresses[0]) as folder:
                    assert os.listdir(folder) == []
                collectd.wait_for(FLUSHED, lambda count: count > 0)
                collectd.wait_until(agrees, "the flushes")
                assert not [n for n in collectd.notifications if "completion" in n.message]

                with nfs_mount_of_rping(rxe.addresses[0]):
                    told = collectd.wait_for_notification("nfs_client: first send")
                collectd.wait_until(agrees, "the failures")
                assert told.series.split("errors-")[1] in by_kind(events())
                collectd.wait_for(FAILED, lambda count: count > 0)
                assert [n.series for n in collectd.notifications].count(told.series) == 1

        # With the last device gone the module is let go, and the totals outlast it.
        unload("rpcrdma")
        assert not our_instances()
        collectd.wait_cycles(2)
        total = collectd.latest(FLUSHED)
        run("modprobe", "rpcrdma")
        with SoftRoce():
            collectd.wait_cycles(2, FLUSHED)
            assert collectd.latest(FLUSHED) == total
            assert never_falls(collectd, FLUSHED)
            assert collectd.samples(FLUSHED)[-1].interval == pytest.approx(0.4, abs=0.001)
            # Unloading it under the triggers would make the kernel warn.
            refused = subprocess.run(["rmmod", "rpcrdma"], capture_output=True, text=True)
            assert "in use" in refused.stderr
            collectd.stop()
            assert not our_instances()
    unload("rpcrdma")


def test_doctor_only_notes_the_flushes_of_an_unmount():
    def verdict():
        with Repeating("doctor", "--verbose", "--collect", "+completions", 2) as doctor:
            while doctor.process.poll() is None:
                with nfs_mount(rxe.addresses[0]):
                    pass
            return re.findall(r"(\w+) +nfs_\w+_wr_flush_err_\w+ rose", doctor.output)

    with SoftRoce() as rxe, nfs_server(rxe.addresses):
        assert set(wait_until(verdict, "an unmount between the readings")) == {"note"}
    unload("rpcrdma")
