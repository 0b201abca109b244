# SPDX-License-Identifier: MIT
"""The cm and mad groups, and how tracing shares the host."""
import collections
import os
import re
import signal
from pathlib import Path

import pytest

from lab import Collectd, perfquery, run, sysfs_counters, wait_until
from lab.common import descriptors
from lab.stack import (TRACING, is_loaded, mad_sender, named, never_falls, our_instances, recorded,
                       send_mads, unload)

SENT = "events/ib_mad/ib_mad_send_done_handler"


def cm_counters(device):
    return {f"{folder}_{name}": value for folder in ("tx_msgs", "tx_retries", "rx_msgs",
                                                     "rx_duplicates")
            for name, value in sysfs_counters(device, 1, f"cm_{folder}").items()}


def traced_devices():
    triggers = "".join((path / SENT / "trigger").read_text() for path in our_instances())
    return set(re.findall(r"dev_index == (\d+)", triggers))


def test_cm_needs_no_privilege_and_outlives_its_module(rxe):
    requests = "rxe0-port1/packets-cm_tx_msgs_req"
    unload("ib_cm")
    options = 'Collect "+cm" "+mad" "+completions"\nCollectInterval "cm" 0.4'
    with Collectd(options, user="nobody") as collectd:
        collectd.wait_for_log(r"rxe0:1: cm cannot be collected: .* run `modprobe ib_cm`")
        run("modprobe", "rdma_ucm")
        rxe.traffic(1)
        collectd.wait_for(requests, 1)
        collectd.wait_until(
            lambda: dict(named(collectd, "rxe0-port1/packets-cm_")) == cm_counters("rxe0"),
            "the counts in sysfs")
        assert collectd.samples(requests)[-1].interval == pytest.approx(0.4, abs=0.001)

        unload("ib_cm")
        run("modprobe", "rdma_ucm")
        rxe.traffic(1)
        collectd.wait_for(requests, 2)
        assert never_falls(collectd, requests)
        for group in ("mad", "completions"):
            said = re.findall(f"{group} cannot be collected: (.*)", collectd.log)
            assert said == ["no permission to use /sys/kernel/tracing; run as root"]


def test_mads_match_another_users_trace(sim):
    device = sim(ports=2)
    sim("function", physfn="parent")
    options = 'Collect "mad"\nPort "sim0:1"\nPort "function:1"\nCollectInterval "mad" 0.2'
    global_size = (TRACING / "buffer_size_kb").read_text()
    with Collectd(options, interval=0.1) as collectd:
        collectd.wait_for("sim0-port1/derive-mad_rx_error", 0)
        assert (TRACING / "buffer_size_kb").read_text() == global_size
        assert len(traced_devices()) == 1
        with recorded("ib_mad/ib_mad_*_done_handler", condition="port_num == 1") as events:
            perfquery("sim0")
            perfquery("sim0", 2)
            send_mads("sim0", [(0x0a, 0x03, 0), (0x22, 0x42, 0), (0x03, 0x92, 0x0300),
                               (0x04, 0x81, 0x001c), (0x04, 0x81, 0x4000)])
            collectd.wait_for("sim0-port1/derive-mad_rx_error", 3)
            collectd.wait_cycles(2, "sim0-port1/derive-mad_tx")
            seen = collections.Counter(name for name, _ in events())
            for direction, event in (("tx", "send"), ("rx", "recv")):
                counts = named(collectd, f"sim0-port1/packets-mad_{direction}_")
                assert counts == {"perf_get": 2, "perf_get_resp": 4, "vendor_0x0a_send": 1,
                                  "class_0x22_method_0x42": 1, "sa_get_table_resp": 1}
                assert counts.total() == seen[f"ib_mad_{event}_done_handler"]
                assert counts.total() == collectd.latest(f"sim0-port1/derive-mad_{direction}")
            assert named(collectd, "sim0-port1/errors-mad_") == {
                "rx_error_sa_no_records": 1, "rx_error_perf_invalid_value": 1,
                "rx_error_perf_status_0x4000": 1}
            assert not named(collectd, "sim0-port2/") and not named(collectd, "function")
            assert collectd.samples("sim0-port1/derive-mad_tx")[-1].interval == pytest.approx(
                0.2, abs=0.001)

            collectd.stop()
            assert not our_instances()
            before = len(events())
            assert before == seen.total()
            device.set(drop_mads=True)
            send_mads("sim0", [(0x04, 0x01, 0)])
            wait_until(lambda: len(events()) == before + 1, "the other user's trace to go on")


def test_a_send_that_fails_is_not_counted_as_sent(rxe):
    sent, failed = "rxe0-port1/packets-mad_tx_vendor_0x0a_send", "rxe0-port1/derive-mad_tx_failed"
    with Collectd('Collect "mad"') as collectd:
        collectd.wait_for(failed, 0)
        with recorded("ib_mad/ib_mad_send_done_handler") as events, mad_sender("rxe0") as send:
            send(0x0a, 0x03, retries=1000, address=rxe.addresses[0])
            collectd.wait_for(sent)
            # Soft-RoCE cannot repeat it from an address that is gone.
            run("ip", "address", "flush", "dev", rxe.link)
            collectd.wait_for(failed, 1)
            statuses = collections.Counter(re.search(r"WC Status (\d+)", text)[1]
                                           for _, text in events())
            collectd.wait_for(sent, statuses.pop("0"))
            (status, count), = statuses.items()
            name = {"2": "loc_qp_op_err", "5": "wr_flush_err"}[status]
            assert named(collectd, "rxe0-port1/errors-") == {
                f"mad_tx_failed_vendor_0x0a_{name}": count}


def test_devices_come_and_go_and_a_full_table_is_reported(sim):
    device = sim()
    with Collectd('Collect "mad"\nCounter "/^mad_(tx|dropped_events)$/"') as collectd:
        collectd.wait_for("sim0/derive-mad_dropped_events", 0)
        first = traced_devices()
        sim("second")
        collectd.wait_for("second-port1/derive-mad_tx", 0)

        device.set(drop_mads=True)
        send_mads("sim0", [(0x09 + kind // 100, 0x10 + kind % 100, 0) for kind in range(260)])
        collectd.wait_for("sim0/derive-mad_dropped_events", 4)
        device.rename("renamed")
        collectd.wait_for("renamed-port1/derive-mad_tx", 256)

        device.remove()
        sim("sim0")
        collectd.wait_for("sim0-port1/derive-mad_tx", 0)
        perfquery("sim0")
        collectd.wait_for("sim0-port1/derive-mad_tx", 4)
        assert len(traced_devices()) == 2 and not first & traced_devices()
        assert collectd.log.count("a table in the kernel is full") == 1

        # As `trace-cmd reset` would.
        (our_instances()[0] / SENT / "trigger").write_text("")
        collectd.wait_for_log("mad: counting events works again")
        perfquery("sim0")
        collectd.wait_for("sim0-port1/derive-mad_tx", 8)


def test_a_crash_is_cleaned_up_and_a_live_neighbour_is_not(sim):
    sent = "sim0-port1/derive-mad_tx"
    sim()
    with Collectd('Collect "mad"') as neighbour:
        neighbour.wait_for(sent, 0)
        living = our_instances()
        with Collectd('Collect "mad"') as victim:
            victim.wait_for(sent, 0)
            victim.kill()
        assert len(our_instances()) == 2

        # From here the neighbour's process cannot be seen, and tracing is not asked for.
        apart = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
        with Collectd('PortCounterSource "sysfs"', prefix=apart) as successor:
            children = Path(f"/proc/{successor._process.pid}/task/{successor._process.pid}")
            successor.pid = int((children / "children").read_text())
            successor.wait_for_log("removed trace instances of an earlier run: 1")
        assert our_instances() == living
        perfquery("sim0")
        neighbour.wait_for(sent, 4)
        assert "starting anew" not in neighbour.log
    assert not our_instances()


def test_an_instance_that_is_busy_for_a_moment_is_still_removed(sim):
    sim()
    with Collectd('Collect "mad"') as collectd:
        # The kernel lists an instance before it has made its files, so they cannot be polled.
        collectd.wait_for("sim0-port1/derive-mad_tx", 0)
        assert len(traced_devices()) == 1
        held = our_instances()[0] / "buffer_size_kb"
        assert str(held) in descriptors(collectd.pid)
        with open(held):
            os.kill(collectd.pid, signal.SIGTERM)
            wait_until(lambda: str(held) not in descriptors(collectd.pid), "it to let go")
    assert not our_instances()


def test_mad_waits_for_tracefs_and_lets_the_stack_unload(sim):
    unload("ib_core")
    run("umount", TRACING)
    try:
        with Collectd('Collect "mad"') as collectd:
            collectd.wait_for_log("mad cannot be collected: .* run `mount -t tracefs")
            collectd.wait_cycles(2)
            assert not TRACING.is_mount()
            run("mount", "-t", "tracefs", "tracefs", TRACING)
            collectd.wait_for_log("mad cannot be collected: the ib_mad tracepoints are missing")
            assert not is_loaded("ib_core")

            for name in ("before", "after"):
                device = sim(name)
                collectd.wait_for(f"{name}-port1/derive-mad_tx", 0)
                perfquery(name)
                collectd.wait_for(f"{name}-port1/derive-mad_tx", 4)
                device.remove()
                # The guest panics if this happens while a trigger is left.
                unload("ib_core")
            assert collectd.log.count("tracefs is not mounted") == 1
    finally:
        if not TRACING.is_mount():
            run("mount", "-t", "tracefs", "tracefs", TRACING)


def test_cm_totals_stay_when_the_path_fails_for_a_while(rxe, tmp_path):
    requests, port = "rxe0-port1/packets-cm_tx_msgs_req", "/sys/class/infiniband/rxe0/ports/1"
    rxe.traffic(1)
    with Collectd('Collect "cm"') as collectd:
        total = collectd.wait_for(requests, lambda count: count > 0)
        run("mount", "--bind", tmp_path, port)
        try:
            collectd.wait_for_log("rxe0:1: cm cannot be collected")
        finally:
            run("umount", port)
        collectd.wait_cycles(2, requests)
        assert set(collectd.history(requests)) == {total}
