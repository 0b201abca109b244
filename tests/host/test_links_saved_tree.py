# SPDX-License-Identifier: MIT
"""Rates, bonds, representors, planes and management ports, on trees laid out as sysfs is."""
import json
import shutil

import pytest

from lab import Collectd, wait_until
from lab.rdmastat import Repeating, number, port_rows, rdmastat
from lab.tree import LinkedTree

ETHERNET = {"link_layer": "Ethernet", "rate": "200 Gb/sec (2X NDR)", "lid": None}
MANAGEMENT_VPD = b"\x82\x04\x00mezz\x90\x0e\x00VA\x0bSMDL=SW_MNG\x78"


class Host(LinkedTree):
    def report(self, *flags):
        done = rdmastat("--sysfs-root", self.root, "--format", "json", *flags)
        return {(each["device"], each["port"], each["name"]): each["value"]
                for each in json.loads(done.stdout)["samples"] if "port" in each}

    def link(self, device, port=1):
        report = self.report()
        return tuple(report.get((device, port, f"link_{name}"))
                     for name in ("rate", "lanes", "degraded"))

    def doctor(self, status):
        return rdmastat("--sysfs-root", self.root, "doctor", 0.05, status=status).stdout


@pytest.fixture
def host(tmp_path):
    return Host(tmp_path / "sys")


@pytest.fixture
def bonded(host):
    """mlx5's RoCE LAG, after udev has taken "bond" out of its name."""
    host.add_device("rocep59s0f0", "f0", **ETHERNET)
    host.add_interface("eth0", "f0", speed=200000)
    host.add_interface("eth1", "f1", speed=200000)
    host.add_bond(["eth0", "eth1"], 400000)
    return host


@pytest.mark.parametrize("driver, file, speed, link", [
    ("bnxt_en", "100 Gb/sec (4X EDR)", 400000, (400e9, None, 0)),
    ("ice", "10 Gb/sec (4X SDR)", 800000, (800e9, None, 0)),
    ("mlx5_core", "200 Gb/sec (2X NDR)", 200000, (200e9, 2, 0)),
    ("mlx5_core", "2.5 Gb/sec (1X SDR)", 1000, (1e9, None, 0)),
    ("mlx5_core", "40 Gb/sec (4X QDR)", -1, (None, None, None)),
    ("qede", "10 Gb/sec (1X QDR)", 65535, (None, None, None)),
    ("mlx5_core", "100 Gb/sec (4X EDR)", None, (100e9, 4, 0)),
    ("bnxt_en", "100 Gb/sec (4X EDR)", None, (None, None, None)),
    ("bnxt_en", "2.5 Gb/sec (1X SDR)", None, (None, None, None)),
    ("bnxt_en", "25 Gb/sec (1X EDR)", None, (25e9, None, 0)),
])
def test_an_ethernet_port_has_its_interfaces_speed(host, driver, file, speed, link):
    host.add_device("roce", "f0", driver, **{**ETHERNET, "rate": file})
    if speed:
        host.add_interface("eth0", "f0", speed=speed)
    assert host.link("roce") == link


def test_efa_has_no_rate_and_no_share(host):
    host.add_device("efa_0", "f0", "efa", pma=False, link_layer="Unknown",
                    hw_counters={"rx_bytes": 0})
    assert host.link("efa_0") == (None, None, None)
    row = port_rows(rdmastat("--sysfs-root", host.root, 0.05, 1).stdout)["efa_0:1"]
    assert (row["link"], row["rx"], row["rx%"]) == ("-", "0", "-")


def test_a_share_above_the_whole_is_withheld(host):
    host.add_device("mlx5_0", "f0")
    with Repeating("--sysfs-root", host.root, 0.05) as stat:
        stat.wait_reports(1)
        host.write("mlx5_0", counters={"port_rcv_data": 10**11, "port_xmit_data": 1000})
        wait_until(lambda: all(set(stat.column("mlx5_0:1", way)) - {"0"} for way in ("rx", "tx")))
        rows = [port_rows(report)["mlx5_0:1"] for report in stat.reports()]
    assert [(number(row["rx"]) > 100e9, row["rx%"]) for row in rows if row["rx"] != "0"] == [
        (True, "-")]
    assert [row["tx%"] for row in rows if row["tx"] != "0"] == ["<0.1"]


def test_a_device_for_the_whole_bond_has_its_speed(bonded):
    assert bonded.link("rocep59s0f0") == (400e9, None, 0)


@pytest.mark.parametrize("mode, files, degraded", [
    ("802.3ad 4", {"operstate": "down"}, 1),
    ("802.3ad 4", {"bonding_slave": {"mii_status": "down"}}, 1),
    ("802.3ad 4", {"bonding_slave": {"state": "backup"}}, 1),
    ("active-backup 1", {"bonding_slave": {"state": "backup"}}, 0),
    ("active-backup 1", {"bonding_slave": {"state": "backup"}, "operstate": "down"}, 1),
])
def test_a_member_that_is_lost_from_the_start_degrades_the_link(bonded, mode, files, degraded):
    bonded.set_interface("bond0", speed=200000, bonding={"mode": mode})
    bonded.set_interface("eth1", **files)
    assert bonded.link("rocep59s0f0") == (200e9, None, degraded)
    assert ("eth1" in bonded.doctor(status=degraded).splitlines()[0]) == degraded


def test_a_spare_that_leaves_the_bond_is_missed_until_it_is_back(bonded):
    bonded.set_interface("bond0", speed=200000, bonding={"mode": "active-backup 1"})
    with Collectd(bonded.option, interval=0.05) as collectd:
        collectd.wait_for("rocep59s0f0-port1/gauge-link_degraded", 0)
        (bonded.interface("bond0") / "lower_eth1").unlink()
        (bonded.interface("eth1") / "master").unlink()
        collectd.wait_for_notification("the bond has lost .*, and 1 of its 2 members work")
        assert collectd.fresh_cycle()["rocep59s0f0-port1/gauge-link_degraded"] == 1
        bonded.enslave("eth1")
        collectd.wait_for_notification("no longer degraded: 200 Gb/s")


def test_a_device_that_returns_without_its_bond_is_not_held_to_the_bonds_rate(bonded):
    with Collectd(bonded.option, interval=0.05) as collectd:
        collectd.wait_for("rocep59s0f0-port1/gauge-link_rate", 400e9)
        # mlx5 registers its devices anew when a LAG ends.
        (bonded.root / "class/infiniband/rocep59s0f0").unlink()
        collectd.wait_for_notification("device is gone")
        for member in "eth0", "eth1":
            (bonded.interface(member) / "master").unlink()
        bonded._list("infiniband", bonded.root / "devices/f0/infiniband/rocep59s0f0")
        collectd.wait_for("rocep59s0f0-port1/gauge-link_rate", 200e9)
        assert collectd.fresh_cycle()["rocep59s0f0-port1/gauge-link_degraded"] == 0


def test_devices_with_a_member_each_keep_their_own_speed(bonded):
    bonded.add_device("rocep59s0f1", "f1", **ETHERNET)
    assert [bonded.link(f"rocep59s0f{n}") for n in (0, 1)] == [(200e9, 2, 0)] * 2


def test_both_members_may_be_ports_of_the_devices_own_function(host):
    """mlx4 has one function, whose device has one port in place of two while they are bonded."""
    host.add_device("mlx4_0", "f0", "mlx4_core", **{**ETHERNET, "rate": "40 Gb/sec (4X QDR)"})
    for port in 0, 1:
        host.add_interface(f"eth{port}", "f0", speed=40000, dev_port=port)
    host.add_bond(["eth0", "eth1"], 80000)
    assert host.link("mlx4_0") == (80e9, None, 0)
    host.set_interface("bond0", speed=40000)
    host.set_interface("eth1", operstate="down")
    assert host.link("mlx4_0") == (40e9, None, 1)


def test_a_member_of_another_make_adds_nothing(host):
    host.add_device("mlx5_0", "f0", **ETHERNET)
    host.add_interface("eth0", "f0", speed=200000)
    host.add_interface("eno1", "f1", "igb", speed=1000)
    host.add_bond(["eth0", "eno1"], 201000, "balance-xor 2")
    assert host.link("mlx5_0") == (200e9, 2, 0)


def test_a_software_device_on_a_vlan_of_a_bond_misses_its_members(host):
    host.add_port("siw0", pma=False, **ETHERNET)
    host.write("siw0", None, parent="vlan7")
    host.add_interface("eth0", "f0", speed=25000)
    host.add_interface("eth1", "f1", speed=25000, operstate="down")
    host.add_bond(["eth0", "eth1"], 25000)
    host.add_interface("vlan7", speed=25000)
    (host.interface("vlan7") / "lower_bond0").symlink_to("../bond0")
    assert host.link("siw0") == (25e9, None, 1)


def test_an_interface_in_a_pod_is_not_taken_for_its_namesake_on_the_host(host):
    host.add_device("mlx5_0", "f0", **ETHERNET, gid_attrs={"ndevs": {"0": "eth0"}})
    # Sysfs hides an interface of another namespace, but a GID still has its name.
    (host.root / "devices/f0/net").mkdir()
    host.add_interface("eth0", "f1", "igb", speed=1000)
    host.add_interface("eth1", "f2", "igb", operstate="down")
    host.add_bond(["eth0", "eth1"], 1000)
    assert host.link("mlx5_0") == (200e9, 2, 0)


def test_a_bond_that_cannot_be_seen_has_no_rate(host):
    host.add_device("mlx5_bond_0", "f0", **ETHERNET)
    assert host.link("mlx5_bond_0") == (None, None, None)


@pytest.mark.parametrize("ports, uplink, used", [
    ((1, 2, 3, 4), 4, {2}), ((1, 2, 3, 255, 256, 600), 600, {1, 2, 255, 256}),
    ((1, 2, 3, 300, 301, 599), 300, {2}), ((1, 2, 3, 256), 1, {2}),
], ids=["mainline", "bluefield", "bonded", "first"])
def test_only_the_uplink_of_a_switchdev_device_is_a_link(host, ports, uplink, used):
    host.add_device("mlx5_0", "f0", ports=ports, **ETHERNET,
                    counters={"port_rcv_data": 250, "symbol_error": 7})
    for port in ports:
        (host.device("mlx5_0") / f"ports/{port}/gids").mkdir()
        host.write("mlx5_0", port, hw_counters={"vport_out_of_buffer": port * (port in used)},
                   state="4: ACTIVE" if port in {uplink, *used} else "1: DOWN")
    report = host.report()
    assert [report["mlx5_0", uplink, name] for name in ("rx_bytes", "symbol_error")] == [1000, 7]
    assert {key: value for key, value in report.items() if key[1] != uplink} == {
        ("mlx5_0", port, "vport_out_of_buffer"): port for port in used if port <= 255}
    assert host.doctor(status=0).startswith("RDMA OK - 1 of 1 port active")
    assert host.report("--port", f"mlx5_0:{uplink}")["mlx5_0", uplink, "rx_bytes"] == 1000
    assert f"the link is port {uplink}\n" in rdmastat(
        "--sysfs-root", host.root, "--format", "json", "--port", "mlx5_0:2").stderr


def test_dual_port_roce_has_two_links(host):
    host.add_device("mlx5_0", "f0", ports=(1, 2), **ETHERNET, gids={"0": "fe80::1"})
    assert [host.link("mlx5_0", port) for port in (1, 2)] == [(200e9, 2, 0)] * 2


def test_links_beyond_the_limit_cost_only_themselves(host):
    host.add_device("switch", "f0", "other", ports=(1, 255, 256))
    with Collectd(host.option, interval=0.05) as collectd:
        cycle = collectd.fresh_cycle()
    assert {name for name in cycle if name.endswith("/gauge-state")} == {
        "switch-port1/gauge-state", "switch-port255/gauge-state"}
    assert collectd.warnings() == [
        "switch: some ports are left out: the limit for a port's number is 255"]


@pytest.mark.parametrize("name, has_verbs_nodes", [("planes", True), ("smi1", False)])
def test_planes_are_counted_with_their_port(host, name, has_verbs_nodes):
    host.add_device("mlx5_0", "f0", counters={"port_rcv_data": 4000, "symbol_error": 7})
    host.add_device(name, "f0", ports=(1, 2, 3, 4), state="2: INIT",
                    counters={"port_rcv_data": 1000, "symbol_error": 7})
    host._write(host.root / "devices/f0/infiniband_verbs", {"uverbs0": {"ibdev": "mlx5_0"}})
    if not has_verbs_nodes:
        shutil.rmtree(host.root / "devices/f0/infiniband_verbs")
    report = host.report()
    assert {key[:2] for key in report} == {("mlx5_0", 1)}
    assert [report["mlx5_0", 1, each] for each in ("rx_bytes", "symbol_error")] == [16000, 7]
    assert host.doctor(status=0).startswith("RDMA OK - 1 of 1 port active")


@pytest.mark.parametrize("adapter, rate, vpd, is_management", [
    ("MT4129", "100 Gb/sec (2X HDR)", MANAGEMENT_VPD, True),
    ("MT4129", "100 Gb/sec (2X HDR)", MANAGEMENT_VPD.replace(b"SW_MNG", b"CX755M"), False),
    # Here it cannot matter, so the mark must not even be seen.
    ("MT4129", "400 Gb/sec (4X NDR)", MANAGEMENT_VPD, False),
    ("MT4123", "100 Gb/sec (2X HDR)", MANAGEMENT_VPD, False),
], ids=["marked", "unmarked", "fast", "older"])
def test_nvswitch_management_ports_are_known_by_their_vpd(host, adapter, rate, vpd, is_management):
    host.add_device("mlx5_0", "f0", rate=rate)
    host.write("mlx5_0", None, hca_type=adapter)
    (host.root / "devices/f0/vpd").write_bytes(vpd)
    text = rdmastat("--sysfs-root", host.root, "--format", "prometheus").stdout
    assert ('rdma_port_role_info{device="mlx5_0",port="1",role="nvswitch_management"} 1'
            in text) == is_management
