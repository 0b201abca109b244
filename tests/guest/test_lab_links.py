# SPDX-License-Identifier: MIT
"""The lab's interfaces, bonds, representors and planes, as rdma, ethtool and perfquery see them."""
import os
import re
import subprocess
import time
from pathlib import Path

import pytest

from lab import perfquery, rdma, rdma_statistic, run, sysfs_counters, wait_until
from lab.network import wait_for_bonding
from lab.simhca import vpd_with


def ethtool(interface):
    return dict(re.findall(r"^\t([\w ]+): (.*)$", run("ethtool", interface), re.MULTILINE))


def link(port):
    entry, = rdma("link", "show", port)
    return entry["state"], entry.get("netdev")


def port_file(device, name, port=1):
    return (device.sysfs / f"ports/{port}" / name).read_text().strip()


def test_a_port_follows_its_interface(sim, net):
    first = net.interface("eth0", speed=400000, lanes=8)
    second = net.interface("eth1", speed=200000, lanes=2, reports_lanes=True)
    hardware = sim(interfaces={1: first})
    asking = sim(interfaces={1: second}, takes_rtnl=True)
    assert os.listdir(hardware.sysfs / "device/net") == ["eth0"]
    assert link("sim0/1") == ("ACTIVE", "eth0")
    assert [(shown["Speed"], shown.get("Lanes")) for shown in map(ethtool, [first, second])] == [
        ("400000Mb/s", None), ("200000Mb/s", "2")]

    before = first.ethtool_calls(), second.ethtool_calls()
    assert port_file(hardware, "rate") == "400 Gb/sec (8X HDR)"
    assert port_file(asking, "rate") == {
        "6.1": "100 Gb/sec (4X EDR)", "6.12": "200 Gb/sec (2X NDR)"}[os.environ["GUEST_KERNEL"]]
    assert (first.ethtool_calls(), second.ethtool_calls()) == (before[0], before[1] + 1)

    second.delay(0.1)
    started = time.monotonic()
    port_file(asking, "state")
    assert time.monotonic() - started >= 0.1

    first.set(carrier=False)
    assert (link("sim0/1"), ethtool(first)["Speed"]) == (("DOWN", "eth0"), "Unknown!")
    first.close()
    assert link("sim0/1") == ("DOWN", None)


def test_only_one_kind_of_port_waits_for_the_rtnl(sim, net):
    hardware = sim(interfaces={1: net.interface("eth0")})
    asking = sim(interfaces={1: net.interface("eth1")}, takes_rtnl=True)
    with net.rtnl_held():
        reader = subprocess.Popen(["cat", asking.sysfs / "ports/1/state"], stdout=subprocess.PIPE)
        wait_until(lambda: "ib_get_eth_speed" in Path(f"/proc/{reader.pid}/stack").read_text())
        assert port_file(hardware, "state") == "4: ACTIVE"
        assert reader.poll() is None
    assert reader.communicate()[0] == b"4: ACTIVE\n"


@pytest.mark.parametrize("mode, speed, survivor", [
    ("balance-xor", "400000Mb/s", "eth0"), ("active-backup", "200000Mb/s", "eth1")])
def test_a_lag_has_the_state_of_the_bond_and_the_rate_of_its_first_member(sim, net, mode, speed,
                                                                          survivor):
    first, second = (net.interface(name, speed=200000) for name in ["eth0", "eth1"])
    net.bond("bond0", first, second, mode=mode)
    device = sim(interfaces={1: first}, lag_partner=second)
    assert (link("sim0/1"), ethtool("bond0")["Speed"]) == (("ACTIVE", "eth0"), speed)
    assert port_file(device, "rate") == "200 Gb/sec (4X HDR)"
    assert port_file(device, "gid_attrs/ndevs/0") == "bond0"

    first.set(carrier=False)
    wait_for_bonding(first, "down")
    assert (link("sim0/1"), ethtool("bond0")["Speed"]) == (("ACTIVE", survivor), "200000Mb/s")
    assert port_file(device, "rate") == "40 Gb/sec (4X QDR)"
    second.set(carrier=False)
    wait_for_bonding(second, "down")
    assert link("sim0/1") == ("DOWN", survivor)


def test_representors_repeat_the_pma_and_count_for_their_functions(sim, net):
    uplink = net.interface("uplink", port_name="p0")
    device = sim(ports=4, uplink=4, interfaces={2: "vf0", 3: "vf1", 4: uplink},
                 counters={"vport_out_of_buffer": 5}, device_counters={"out_of_buffer": 6})
    net.interface("vf0", function="uplink", port_name="pf0vf0", representor=True)
    device.set_pma(port=4, symbol_error=7)
    assert [(entry["state"], entry.get("netdev")) for entry in rdma("link")] == [
        ("DOWN", None), ("ACTIVE", "vf0"), ("DOWN", None), ("ACTIVE", "uplink")]
    assert [port_file(device, "counters/symbol_error", port) for port in device.ports] == ["7"] * 4
    assert [device.queries(port)["pma"] for port in device.ports] == [1] * 4
    assert [rdma_statistic("sim0", port)["vport_out_of_buffer"] for port in device.ports] == [
        0, 5, 0, 0]
    assert sorted(os.listdir(device.sysfs / "device/net")) == ["uplink", "vf0"]
    assert "portname pf0vf0" in run("ip", "-d", "link", "show", "vf0")
    assert "Speed" not in ethtool("vf0")
    assert [os.listdir(device.sysfs / "ports/4" / table) for table in ["gids", "pkeys"]] == [
        [], ["0"]]
    assert not (device.sysfs / "device/infiniband_mad").exists()


@pytest.mark.sub_devices
def test_planes_share_the_traffic_and_repeat_the_errors(sim):
    parent = sim(planes=4, speed="XDR", user_verbs=True)
    parent.set_pma(port_rcv_data=4001, symbol_error=7)
    planes = parent.add_sub_device("smi0")
    assert [entry["state"] for entry in rdma("link") if entry["ifname"] == "smi0"] == ["INIT"] * 4
    counts = [sysfs_counters("smi0", port) for port in planes.ports]
    assert [(plane["port_rcv_data"], plane["symbol_error"]) for plane in counts] == [
        (1001, 7), (1000, 7), (1000, 7), (1000, 7)]
    assert (port_file(parent, "rate"), port_file(planes, "rate")) == (
        "800 Gb/sec (4X XDR)", "200 Gb/sec (1X XDR)")
    nodes = (planes.sysfs / "device/infiniband_verbs").iterdir()
    assert [(node / "ibdev").read_text() for node in nodes] == ["sim0\n"]
    planes.recreate()
    parent.remove()
    assert not planes.sysfs.exists()


def test_a_port_that_needs_a_grh_refuses_a_mad_without_one(sim):
    device = sim(grh_required=True)
    device.set_pma(symbol_error=3)
    with pytest.raises(AssertionError, match="Invalid argument"):
        perfquery("sim0")
    assert device.queries()["qp1_mads"] == 0
    assert port_file(device, "counters/symbol_error") == "3"


def test_product_data_and_a_device_without_a_protocol(sim):
    data = vpd_with(VA="SMDL=SW_MNG")
    device = sim(vpd=data, no_protocol=True, pma=None)
    assert (device.sysfs / "device/vpd").read_bytes() == data
    assert device.queries()["vpd"] == 1
    assert port_file(device, "link_layer") == "Unknown"
    assert rdma("dev")[0]["node_type"] == "unspecified"


def test_a_driver_without_query_qp_cannot_list_its_qps(sim):
    sim(query_qp=False, user_verbs=True).hold_verbs()
    with pytest.raises(AssertionError, match="not supported"):
        rdma("resource", "show", "qp")
