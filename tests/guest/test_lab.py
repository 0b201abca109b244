# SPDX-License-Identifier: MIT
"""The lab itself: other tests are only as right as the adapter and the harness."""
import os
import subprocess
import time

import pytest

from lab import (PMA_FIELDS, Collectd, perfquery, rdma, rdma_resource, rdma_statistic, run, simhca,
                 sysfs_counters, wait_until)

TRAFFIC = ["port_xmit_data", "port_rcv_data", "port_xmit_packets", "port_rcv_packets"]
NARROW = [name for name, width in PMA_FIELDS.items() if width]
IETF = [name for name, width in PMA_FIELDS.items() if not width]
# Each value differs from the others and nearly fills its field.
COUNTS = {name: 2**(width or 50) - 2 - i for i, (name, width) in enumerate(PMA_FIELDS.items())}


def only(names, values=COUNTS):
    return {name: values[name] for name in names}


def port_file(device, name):
    return (device.sysfs / "ports/1" / name).read_text().strip()


@pytest.mark.parametrize("pma, wide, files", [
    ("narrow", [], NARROW),
    ("no_ietf", TRAFFIC, NARROW),
    ("extended", TRAFFIC + IETF, PMA_FIELDS),
    ("wide_errors", PMA_FIELDS, PMA_FIELDS),
])
def test_each_kind_of_pma_has_its_fields_in_place(sim, pma, wide, files):
    device = sim(pma=pma, ports=2)
    device.set_pma(COUNTS, port=2)
    assert perfquery("sim0", 2) == only(NARROW)
    assert sysfs_counters("sim0", 2) == only(files)
    assert not any(sysfs_counters("sim0", 1).values())
    if wide:
        extended = perfquery("sim0", 2, extended=True)
        assert {name: value for name, value in extended.items() if value} == only(wide)


def test_narrow_fields_saturate_wrap_and_clear(sim):
    device = sim(pma="wide_errors")
    device.set_pma(symbol_error=2**16 + 5, link_downed=7, port_xmit_wait=9, port_rcv_data=2**40)
    assert port_file(device, "counters/symbol_error") == "65535"
    device.set(wrap=True)
    assert port_file(device, "counters/symbol_error") == "5"

    run("perfquery", "-R", 1, 1, 0x10001)
    device.add_pma(symbol_error=2)
    assert only(["symbol_error", "link_downed", "port_xmit_wait"], perfquery("sim0")) == {
        "symbol_error": 2, "link_downed": 7, "port_xmit_wait": 0}
    assert perfquery("sim0", extended=True)["symbol_error"] == 2**16 + 7

    run("perfquery", "-x", "-R")
    assert not any(perfquery("sim0", extended=True).values())
    assert device.true_pma()["port_rcv_data"] == 2**40
    assert device.queries()["sets"] == 2


def test_offsets_and_dead_fields_show_only_where_they_should(sim):
    device = sim()
    device.set_pma(port_xmit_data=10, port_rcv_data=20)
    device.qp1_offsets(port_xmit_data=1000)
    device.wire_to_zero("port_rcv_data")
    assert only(TRAFFIC[:2], perfquery("sim0", extended=True)) == dict(zip(TRAFFIC, [1010, 0]))
    assert only(TRAFFIC[:2], sysfs_counters("sim0")) == dict(zip(TRAFFIC, [10, 0]))
    assert perfquery("sim0")["port_rcv_data"] == 20


@pytest.mark.parametrize("fault", [
    {"drop_mads": True}, {"state": "down"}, {"full_pkey_index": None}, {"mad_status": 0x1c},
], ids=lambda fault: next(iter(fault)))
def test_a_mad_fault_spares_sysfs(sim, fault):
    device = sim()
    device.set_pma(symbol_error=3)
    assert perfquery("sim0")["symbol_error"] == 3
    answered = device.queries()["qp1_mads"]
    device.set(**fault)
    assert subprocess.run(["perfquery", "-t", "50"], capture_output=True).returncode
    assert device.queries()["qp1_mads"] > answered
    assert port_file(device, "counters/symbol_error") == "3"


@pytest.mark.parametrize("knob, failing, working", [
    ("fail_counters", "counters/symbol_error", "counters/port_rcv_data"),
    ("fail_extended", "counters/port_rcv_data", "counters/symbol_error"),
    ("fail_stats", "hw_counters/a", "state"),
    ("fail_port", "state", "hw_counters/a"),
])
def test_one_kind_of_query_fails(sim, knob, failing, working):
    device = sim(counters=["a"], **{knob: True})
    time.sleep(0.02)  # sysfs serves hw_counters from its cache for 10 ms
    with pytest.raises(OSError):
        port_file(device, failing)
    assert port_file(device, working)


def test_port_attributes_and_the_parent(sim):
    device = sim(driver="hfi1", sriov_numvfs=2, lid=7, width="1x", speed="HDR", full_pkey_index=3)
    virtual = sim(physfn="sim0", roce=True)
    assert [port_file(device, name) for name in ["lid", "rate", "pkeys/0", "pkeys/3"]] == [
        "0x7", "50 Gb/sec (1X HDR)", "0x7fff", "0xffff"]
    assert (device.queries()["pkey"], device.queries()["pma"]) == (2, 0)
    assert (device.sysfs / "device/driver").resolve().name == "hfi1"
    assert (device.sysfs / "device/sriov_numvfs").read_text() == "2\n"
    assert port_file(virtual, "link_layer") == "Ethernet"
    assert sysfs_counters("sim1") == dict.fromkeys(PMA_FIELDS, 0)
    assert os.listdir(virtual.sysfs / "device/physfn/infiniband") == ["sim0"]
    device.remove()
    assert not (virtual.sysfs / "device/physfn/infiniband").exists()
    device.create()
    assert os.listdir(virtual.sysfs / "device/physfn/infiniband") == ["sim0"]


def test_driver_device_and_optional_counters(sim):
    counters = {"RNR sent": 2**63 + 1, "RxWords,32": 2}
    device = sim(counters=counters, device_counters={"resets": 3}, optional_counters=["cc"])
    device.set_counters(cc=4)
    assert rdma_statistic("sim0") == sysfs_counters("sim0", 1, "hw_counters") == counters
    assert sysfs_counters("sim0", 0, "hw_counters") == {"resets": 3}
    run("rdma", "statistic", "set", "link", "sim0/1", "optional-counters", "cc")
    device.add_counters(cc=5)
    assert rdma_statistic("sim0") == {**counters, "cc": 5}
    device.counter_rates(cc=1000)
    wait_until(lambda: rdma_statistic("sim0")["cc"] > 5)


def test_many_counters_overflow_a_netlink_reply(sim):
    sim(counters=[f"counter_number_{i}" for i in range(200)])
    with pytest.raises(AssertionError, match="Message too long"):
        rdma_statistic("sim0")
    assert len(sysfs_counters("sim0", 1, "hw_counters")) == 200


def test_a_hung_device_stalls_no_other(sim):
    stuck, healthy = sim(), sim()
    stuck.hang()
    with subprocess.Popen(["cat", stuck.sysfs / "ports/1/state"], stdout=subprocess.PIPE) as reader:
        try:
            wait_until(stuck.waiting)
            healthy.recreate()
            assert perfquery("sim1")["symbol_error"] == 0
            assert reader.poll() is None
        finally:
            stuck.release()
        assert reader.stdout.read() == b"4: ACTIVE\n"

    healthy.delay(0.1)
    started = time.monotonic()
    port_file(healthy, "state")
    assert time.monotonic() - started >= 0.1


def test_the_driver_unloads_under_idle_descriptors(sim):
    device = sim()
    with open(device.sysfs / "ports/1/state"), open("/dev/infiniband/umad0", "rb"):
        simhca.unload()
    assert not device.sysfs.exists()


def test_processes_own_resources_and_counter_sets(sim):
    device = sim(counters={"retries": 1}, user_verbs=True)
    before = rdma_resource("sim0")
    run("rdma", "statistic", "qp", "set", "link", "sim0/1", "auto", "pid", "on")
    first, second = device.hold_verbs(qps=3, cqs=2, mrs=4, mr_bytes=2**33), device.hold_verbs()
    after = rdma_resource("sim0")
    assert [after[kind] - before[kind] for kind in ["qp", "cq", "mr"]] == [4, 3, 4]
    assert {mr["mrlen"] for mr in rdma("resource", "show", "mr")} == {2**33}
    assert {qp["state"] for qp in rdma("resource", "show", "qp") if qp["type"] == "RC"} == {"INIT"}

    device.set_qp_counters(first.pid, retries=10)
    device.set_qp_counters(second.pid, retries=100)
    assert {entry["pid"]: entry["retries"] for entry in rdma("statistic", "qp", "show")} == {
        first.pid: 10, second.pid: 100}
    first.kill()
    first.wait()
    assert rdma_statistic("sim0") == {"retries": 111}


def test_soft_roce_carries_traffic(rxe):
    rxe.traffic(count=5)
    assert rdma_statistic("rxe0")["rdma_sends"] >= 10


@pytest.mark.parametrize("user", [None, "nobody"])
def test_the_harness_sees_what_the_stock_plugin_dispatches(sim, user):
    device = sim()
    device.set_pma(port_rcv_packets=2**62 + 1, port_xmit_packets=3)
    stock = {"plugin": "infiniband"}
    with Collectd(None, extra="LoadPlugin infiniband", user=user) as collectd:
        collectd.wait_for("sim0:1/ib_packets-total", (2**62 + 1, 3), **stock)
        device.link_down()
        collectd.wait_for("sim0:1/ib_state", 1, **stock)
        collectd.wait_cycles(2, "sim0:1/ib_state", **stock)
        assert len(collectd.last_cycle("sim0:1/ib_state", **stock)) == 24
        assert collectd.history("sim0:1/ib_state", **stock)[0] == 4
        assert os.stat(f"/proc/{collectd.pid}").st_uid == (65534 if user else 0)
    assert "[info] Exiting normally" in collectd.log


def test_the_harness_sees_notifications_and_refusals(netns):
    threshold = """LoadPlugin uptime
        LoadPlugin threshold
        <Plugin threshold>
          <Type uptime>
            FailureMax 0
          </Type>
        </Plugin>"""
    with Collectd(None, extra=threshold, netns=netns) as collectd:
        assert collectd.wait_for_notification("above the failure threshold").severity == "failure"
        assert os.readlink(f"/proc/{collectd.pid}/ns/net") != os.readlink("/proc/self/ns/net")
    with pytest.raises(AssertionError, match="(?s)exited with 1.*absent"):
        with Collectd(None, extra="LoadPlugin absent"):
            pass
