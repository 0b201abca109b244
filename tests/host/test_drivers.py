# SPDX-License-Identifier: MIT
"""What each deployed driver really counts, on saved trees with the drivers' own names."""
import json

import pytest

from lab import CHECKOUT, PMA_FIELDS, Collectd, wait_until
from lab import driver_names as names
from lab.expected import of_instance
from lab.rdmastat import rdmastat
from lab.readings import OnDemand, port_values
from lab.snippets import Node, snippet
from test_links_saved_tree import Host

ROCE = {"link_layer": "Ethernet", "lid": "0x0"}
COMMON = ["rx_bytes", "tx_bytes", "rx_packets", "tx_packets"]
PMA_TRAFFIC = {"port_rcv_data": 1, "port_xmit_data": 2, "port_rcv_packets": 3,
               "port_xmit_packets": 4}
NO_PMA = dict.fromkeys(PMA_FIELDS, "N/A (no PMA)")


def add(tree, device, driver, function_of=None, **files):
    tree.add_port(device, **files)
    parent = tree.device(device) / "device"
    parent.mkdir(exist_ok=True)
    if driver:
        (tree.root / "bus/pci/drivers" / driver).mkdir(parents=True, exist_ok=True)
        (parent / "driver").symlink_to(f"../../../../bus/pci/drivers/{driver}")
    if function_of:
        (parent / "physfn").symlink_to(f"../../{function_of}/device")


def samples(tree, *words):
    text = rdmastat("--sysfs-root", tree.root, "--format", "json", *words).stdout
    return json.loads(text)["samples"]


class Readings(OnDemand):
    """Calling it changes a port's files, and has them read."""

    def __init__(self, tree, *words):
        super().__init__(tree.root, "--sysfs-root", tree.root, *words)
        self.tree = tree

    def __call__(self, device, **files):
        self.tree.write(device, **files)
        return self.read(device)


def doctor(tree, status, *words):
    text = rdmastat("doctor", "0.01", "--verbose", "--sysfs-root", tree.root, *words,
                    status=status).stdout
    return " ".join(text.split())


@pytest.mark.parametrize("driver, traffic, faults, others", [
    ("ionic", {"rx_rdma_ucast_bytes": 1000, "rx_rdma_mcast_bytes": 10, "tx_rdma_ucast_bytes": 2000,
               "tx_rdma_mcast_bytes": 20, "rx_rdma_ucast_pkts": 30, "rx_rdma_mcast_pkts": 1,
               "tx_rdma_ucast_pkts": 40, "tx_rdma_mcast_pkts": 2},
     names.IONIC_FAULTS, names.IONIC_OTHERS),
    ("erdma", {"hw_rx_bytes_cnt": 1010, "hw_tx_bytes_cnt": 2020, "hw_rx_packets_cnt": 31,
               "hw_tx_packets_cnt": 42}, names.ERDMA_FAULTS, names.ERDMA_OTHERS),
    (None, {"rdma_rx_bytes": 1010, "rdma_tx_bytes": 2020, "rdma_rx_pkts": 31, "rdma_tx_pkts": 42},
     names.ZRDMA_FAULTS, names.ZRDMA_OTHERS),
], ids=["ionic", "alibaba", "zrdma"])
def test_a_vendors_driver_has_the_common_series_and_its_faults(tree, driver, traffic, faults,
                                                               others):
    counters = {**traffic, **dict.fromkeys(faults + others, 5)}
    add(tree, "dev", driver, pma=False, hw_counters=counters, **ROCE)
    found = samples(tree)
    assert [port_values(found)[name] for name in COMMON] == [1010, 2020, 31, 42]
    assert counters.items() <= port_values(found).items()
    assert {s["name"] for s in found if s["type"] == "errors"} == set(faults)
    explained = " ".join(rdmastat("explain", "--sysfs-root", tree.root, *counters).stdout.split())
    assert "Going by its name" not in explained and "not described" not in explained


def test_each_part_of_a_sum_has_its_own_ledger(tree):
    add(tree, "ionic_0", "ionic", pma=False, **ROCE,
        hw_counters={"rx_rdma_ucast_bytes": 1000, "rx_rdma_mcast_bytes": 500})
    with Readings(tree) as read:
        def total(unicast, multicast):
            return read("ionic_0", hw_counters={"rx_rdma_ucast_bytes": unicast,
                                                "rx_rdma_mcast_bytes": multicast}).get("rx_bytes")

        assert total(1000, 500) == 1500
        assert total(1100, "") is None
        assert total(1200, 510) == 1710
        assert total(1300, 3) == 1813


def test_bnxt_re_traffic_wraps_at_48_bits(tree):
    add(tree, "own", "bnxt_en", pma=False, hw_counters={"rx_bytes": 2**48 - 1000}, **ROCE)
    add(tree, "pma", "bnxt_en", counters={"port_rcv_data": 2**46 - 250}, **ROCE)
    with Readings(tree) as read:
        assert read("own")["rx_bytes"] == 2**48 - 1000
        assert read("own", hw_counters={"rx_bytes": 24})["rx_bytes"] == 2**48 + 24
        assert read("pma", counters={"port_rcv_data": 6})["rx_bytes"] == 2**48 + 24


@pytest.mark.parametrize("selection", [(), ("--counter", "to_retransmits,rx_roce_discards")])
def test_frozen_bnxt_re_errors_are_withheld_until_they_thaw(tree, selection):
    add(tree, "bnxt_re0", "bnxt_en", pma=False, **ROCE, hw_counters={
        "rx_pkts": 0, "rx_roce_good_pkts": 0, "to_retransmits": 7, "rx_roce_discards": 2})
    with Readings(tree, *selection) as read:
        def errors(packets, by_firmware):
            port = read("bnxt_re0", hw_counters={"rx_pkts": packets,
                                                 "rx_roce_good_pkts": by_firmware})
            return port.get("to_retransmits"), port.get("rx_roce_discards")

        # Idle, and then with one count a reading behind the other.
        for step in [(0, 0)] * 5 + [(0, 10), (10, 20), (20, 20), (20, 30), (30, 30), (40, 30)]:
            assert errors(*step) == (7, 2)
        assert read.errors == ""
        assert [errors(50, 30), errors(50, 30)] == [(None, 2)] * 2
        assert read.errors.count("no longer updates") == 1
        assert errors(60, 60) == (7, 2)


def test_a_witness_that_never_moved_is_no_sign_of_a_freeze(tree):
    """Linux 6.1 shows rx_roce_good_pkts on a Thor's virtual functions, and never asks for it."""
    add(tree, "bnxt_re0", "bnxt_en", pma=False, **ROCE, hw_counters={
        "rx_pkts": 0, "rx_roce_good_pkts": 0, "to_retransmits": 0})
    with Readings(tree) as read:
        for n in range(6):
            port = read("bnxt_re0", hw_counters={"rx_pkts": 10 * n, "to_retransmits": n})
            assert port.get("to_retransmits") == n
        assert read.errors == ""


def test_a_missing_pma_is_no_fault_and_one_that_fails_later_is(tree):
    add(tree, "qedr0", "qede", counters=NO_PMA, **ROCE)
    with Readings(tree) as read:
        assert not {"counter_source", "saturated_counters", "rx_bytes"} & read("qedr0").keys()
        tree.write("qedr0", counters=dict.fromkeys(PMA_FIELDS, 3))
        wait_until(lambda: read("qedr0").get("rx_bytes") == 12, "the PMA to be found")
        assert read.errors == ""
        assert "rx_bytes" not in read("qedr0", counters=NO_PMA)
        assert "cannot read the traffic counters" in read.errors


def test_an_unused_port_without_a_pma_leaves_the_node_well(tree):
    add(tree, "mlx5_0", "mlx5_core")
    add(tree, "qedr0", "qede", counters=NO_PMA, state="1: DOWN", phys_state="3: Disabled", **ROCE)
    assert "no standard port counters are read" in doctor(tree, 0)


NOT_TRAFFIC = set(PMA_FIELDS) - set(PMA_TRAFFIC)


@pytest.mark.parametrize("driver, files, unfilled", [
    ("hfi1", {}, {"symbol_error", "port_rcv_switch_relay_errors", "VL15_dropped", "port_xmit_wait",
                  "unicast_rcv_packets", "unicast_xmit_packets"}),
    ("mlx4_core", {}, set()),
    ("mlx4_core", ROCE, NOT_TRAFFIC),
    ("mlx4_core", {"function_of": "parent"}, NOT_TRAFFIC),
    ("mlx5_core", ROCE, set()),
], ids=["hfi1", "mlx4", "mlx4 RoCE", "mlx4 VF", "mlx5 RoCE"])
def test_a_field_that_the_driver_never_fills_is_left_out(tree, driver, files, unfilled):
    add(tree, "parent", driver)
    add(tree, "dev", driver, **files)
    port = port_values(samples(tree, "--virtual-functions", "all"), "dev")
    assert NOT_TRAFFIC - port.keys() == unfilled
    assert [port[name] for name in COMMON] == [0] * 4


def test_an_unfilled_counter_that_moves_is_believed_from_then_on(tree):
    add(tree, "dev", "bnxt_en", hw_counters={"rx_icrc_encapsulated": 0}, **ROCE)
    with Readings(tree) as read:
        def both(count):
            port = read("dev", counters={"symbol_error": count},
                        hw_counters={"rx_icrc_encapsulated": count})
            return port.get("symbol_error"), port.get("rx_icrc_encapsulated")

        assert [both(0), both(3), both(0), both(1)] == [(None, None), (3, 3), (3, 3), (4, 4)]


def test_a_site_can_say_what_is_unfilled(tree, tmp_path):
    add(tree, "hfi1_0", "hfi1")
    (tmp_path / "site").write_text('drivers = ({ name = "hfi1"; unfilled = ["link_downed"]; });')
    port = port_values(samples(tree, "--catalog", tmp_path / "site"))
    assert NOT_TRAFFIC - port.keys() == {"link_downed"}


def test_virtual_functions_do_not_repeat_the_physical_ports_errors(tree):
    files = {"counters": {**PMA_TRAFFIC, "symbol_error": 7, "port_xmit_wait": 9},
             "hw_counters": {"rx_icrc_encapsulated": 5, "out_of_buffer": 1}}
    add(tree, "mlx5_0", "mlx5_core", **files)
    for function in "mlx5_1", "mlx5_2":
        add(tree, function, "mlx5_core", "mlx5_0", **files)
    found = samples(tree, "--virtual-functions", "all")
    assert [sum(s["value"] for s in found if s["name"] == name) for name in (
        "symbol_error", "port_xmit_wait", "rx_icrc_encapsulated", "out_of_buffer", "rx_packets")
    ] == [7, 9, 5, 3, 9]


def test_subfunctions_do_not_repeat_them_either(tree):
    files = {"counters": {**PMA_TRAFFIC, "symbol_error": 7},
             "hw_counters": {"rx_icrc_encapsulated": 5, "out_of_buffer": 1}, **ROCE}
    add(tree, "mlx5_0", "mlx5_core", **files)
    add(tree, "mlx5_2", "mlx5_core.sf", **files)
    (tree.device("mlx5_2") / "device/sfnum").write_text("88\n")
    found = samples(tree)
    assert [sum(s["value"] for s in found if s["name"] == name) for name in (
        "symbol_error", "rx_icrc_encapsulated", "out_of_buffer", "rx_packets")] == [7, 5, 2, 6]


def add_omni_path(tree, **files):
    add(tree, "hfi1_0", "hfi1", hw_counters=dict.fromkeys(names.HFI1_PORT, 0), **files)
    tree.write("hfi1_0", None, hw_counters=dict.fromkeys(names.HFI1_DEVICE, 0))


def test_omni_path_replays_raise_no_alarm(tree):
    add_omni_path(tree)
    with Node("node1", tree, "Timeout 1000\n" + snippet("thresholds.conf")) as node:
        node.wait_cycles(2, "hfi1_0/derive-DcRxReplay")
        tree.write("hfi1_0", counters={"local_link_integrity_errors": 15})
        tree.write("hfi1_0", None, hw_counters=dict.fromkeys(names.HFI1_REPLAYS, 900))
        node.wait_for("hfi1_0/derive-DcRxReplay", lambda value: value == 900)
        # A real fault, to show that the rules are at work.
        tree.write("hfi1_0", None, hw_counters={"DcLinkSeqCrc": 1})
        node.wait_for_notification("DcLinkSeqCrc")
        node.wait_cycles(2)
        assert node.latest("hfi1_0-port1/count-saturated_counters") == 0
        assert {each.series for each in node.notifications if each.severity != "okay"} - {
            "host-self/count-stuck_devices"} == {"hfi1_0/errors-DcLinkSeqCrc"}
    report = doctor(tree, 0)
    assert "saturated" not in report and "Replay" not in report
    assert "does not count symbol_error, port_rcv_switch_relay_errors, VL15_dropped" in report


def test_omni_path_is_not_told_to_do_what_it_would_refuse(tree):
    add_omni_path(tree, counters={"link_downed": 255})
    report = doctor(tree, 1)
    assert "opapmaquery" in report and "perfquery" not in report
    with Collectd(f"{tree.option}\nClearSaturating true", interval=0.05) as collectd:
        collectd.wait_cycles(3)
        assert collectd.warnings() == [
            "hfi1_0:1: ClearSaturating does nothing here: Omni-Path's driver refuses to clear"]


INIT = {"state": "2: INIT"}
DISABLED = {"state": "1: DOWN", "phys_state": "3: Disabled"}


@pytest.mark.parametrize("driver, files, advice", [
    ("mlx5_core", INIT, "sminfo"), ("mlx5_core", DISABLED, "ibportstate"),
    ("hfi1", INIT, "opafm"), ("hfi1", DISABLED, "opaportconfig"),
    ("cxgb4", {**INIT, **ROCE}, "IPv4 address"), ("cxgb4", {**DISABLED, **ROCE}, "interface up"),
    ("efa", {**DISABLED, "link_layer": "Unknown"}, "kernel's log"),
])
def test_advice_on_a_port_that_is_not_active_fits_its_fabric(tree, driver, files, advice):
    add(tree, "dev", driver, pma=False, **files)
    report = doctor(tree, 2)
    assert advice in report
    assert [tool for tool in ("sminfo", "ibportstate") if tool in report and tool != advice] == []


def test_a_link_that_falls_to_init_says_what_it_lacks(tree):
    lacks = {"mlx5_core": "a subnet manager", "hfi1": "a fabric manager", "cxgb4": "IPv4 address"}
    for driver in lacks:
        add(tree, driver, driver, pma=False, **ROCE if driver == "cxgb4" else {})
    with Collectd(tree.option, interval=0.05) as collectd:
        collectd.wait_cycles(2)
        for driver, lack in lacks.items():
            tree.write(driver, **INIT)
            collectd.wait_for_notification(f"{driver}:1: link is down: .*{lack}")


def test_the_lean_snippet_for_omni_path(tree):
    add_omni_path(tree)
    options = (CHECKOUT / "conf/lean-omnipath.conf").read_text().split("<Plugin rdma>")[1]
    with Collectd(tree.option + options.replace("</Plugin>", ""), interval=0.05) as collectd:
        collectd.wait_cycles(3)
        cycle = collectd.fresh_cycle()
        assert collectd.warnings() == []
    assert set(of_instance(cycle, "hfi1_0-port1")) == {
        "gauge-state", "gauge-link_rate", "gauge-link_degraded", "total_bytes-rx", "total_bytes-tx",
        "packets-rx", "packets-tx", "errors-link_downed", "errors-link_error_recovery",
        "errors-port_rcv_errors", "count-saturated_counters", "errors-port_xmit_discards",
        "derive-TxWait", "errors-RcTimeOut"}
    assert set(of_instance(cycle, "hfi1_0")) == {
        "derive-DcRxReplay", "derive-DcRcvFcn", "derive-DcRcvBcn", "errors-RcvOverflow_32"}


def add_switchdev(tree, **files):
    """Four ports, none with a GID."""
    add(tree, "mlx5_0", "mlx5_core")
    for port in range(1, 5):
        tree.add_port("mlx5_0", port, **ROCE, **files)
        (tree.device("mlx5_0") / f"ports/{port}/gids").mkdir()


def test_a_switchdev_port_gives_only_what_is_its_own(tree):
    counters = {"out_of_buffer": 9, "cc_rx_ce_pkts": 2, "vport_out_of_buffer": 0}
    add_switchdev(tree, hw_counters=counters)
    found = samples(tree)
    by_port = [sorted(port_values(found, port=port).keys() & counters) for port in range(1, 5)]
    assert sorted(by_port) == [["cc_rx_ce_pkts", "out_of_buffer"], *[["vport_out_of_buffer"]] * 3]


def test_a_representor_without_counters_of_its_own_is_not_asked_again(tree):
    add_switchdev(tree)
    tree.write("mlx5_0", 2, hw_counters={"vport_out_of_buffer": 1})
    with Collectd(tree.option, interval=0.05) as collectd:
        collectd.wait_cycles(1)
        # No kernel does this; it shows whether the port is looked at.
        tree.write("mlx5_0", 3, hw_counters={"vport_out_of_buffer": 1})
        collectd.wait_cycles(20)
        assert [name for name in collectd.series() if "vport" in name] == [
            "mlx5_0-port2/errors-vport_out_of_buffer"]


def test_a_device_of_planes_has_no_counters(tree):
    add(tree, "smi1", "mlx5_core", hw_counters={"out_of_buffer": 1})
    tree.write("smi1", None, hw_counters={"out_of_buffer": 1})
    assert "out_of_buffer" not in {each["name"] for each in samples(tree)}


def test_nvswitch_management_ports_do_not_hide_a_dead_fabric(tree):
    for name in "mlx5_0", "mlx5_1":
        add(tree, name, "mlx5_core", rate="100 Gb/sec (2X HDR)")
        (tree.device(name) / "device/vpd").write_bytes(
            b"\x82\x04\x00mezz\x90\x0e\x00VA\x0bSMDL=SW_MNG\x78")
    assert doctor(tree, 2).startswith("RDMA CRITICAL - no RDMA port is part of the fabric")
    add(tree, "mlx5_4", "mlx5_core", state="1: DOWN", phys_state="2: Polling")
    assert doctor(tree, 2).startswith("RDMA CRITICAL - mlx5_4:1: the link is down, and no port")
    tree.write("mlx5_4", state="4: ACTIVE", phys_state="5: LinkUp")
    tree.write("mlx5_1", **INIT)
    report = doctor(tree, 0)
    assert report.startswith("RDMA OK - 1 of 1 port active")
    assert report.count("manages an NVSwitch, and is no part of the fabric") == 2
    assert "mlx5_1:1: the link is up, but" in doctor(tree, 2, "--port", "mlx5_1")


def test_a_rate_expected_of_efa_is_called_unknowable(tree):
    add(tree, "efa_0", "efa", pma=False, link_layer="Unknown")
    assert "this driver never tells" in doctor(tree, 3, "--expect-rate", "efa_0=100")


@pytest.mark.parametrize("state, advice", [("down", "the lost member's"), ("up", "each member's")])
def test_advice_on_a_degraded_bond_is_about_its_members(tmp_path, state, advice):
    host = Host(tmp_path / "sys")
    host.add_device("mlx5_bond_0", "f0", **ROCE)
    host.add_interface("eth0", "f0", speed=200000)
    host.add_interface("eth1", "f1", speed=200000, operstate=state)
    host.add_bond(["eth0", "eth1"], 200000, "active-backup 1")
    report = doctor(host, 1, "--expect-rate", f"mlx5_bond_0={400 if state == 'up' else 200}")
    assert advice in report and "replace the cable" not in report
    assert ("has lost eth1" in report, "instead of" in report) == (state == "down", state == "up")
