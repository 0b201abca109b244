# SPDX-License-Identifier: MIT
"""What the lab has under a port, as ethtool, dcb, lspci and devlink see it."""
import os
import struct
import subprocess
from pathlib import Path

import pytest

from lab import ethtool_names, rdma, run, simhca, wait_until
from lab.ethtool_names import mlx5, numbered
from lab.net_tools import (dcb_dscp, dcb_pfc, devlink_health, ethtool_driver, ethtool_fec,
                           ethtool_groups, ethtool_link, ethtool_module, ethtool_pause,
                           ethtool_stats, link_down_events, lspci_links, module_bytes)
from lab.sim_interface import STANDARD_COUNTERS, ModuleRead


def refused(reason):
    return pytest.raises(AssertionError, match=reason)


def image(size, fields):
    data = bytearray(size)
    for offset, value in fields.items():
        data[offset:offset + len(value)] = value
    return data


def test_each_drivers_names_and_any_number_of_fillers(net):
    eth = net.interface("eth0")
    with refused("no stats available"):
        ethtool_stats(eth)
    for names in ethtool_names.DRIVERS.values():
        values = numbered(names(channels=2))
        eth.load_stats(values)
        assert list(ethtool_stats(eth).items()) == list(values.items())
        assert len(values) == len(names(channels=2))

    eth.load_stats({"x" * 32: 2**64 - 2, "last": 5}, fillers=20000)
    eth.add_stats(last=2)
    shown = list(ethtool_stats(eth).items())
    assert len(shown) == 20002
    assert shown[-3:] == [("queue4999_xdp_redirect", 20000), ("x" * 32, 2**64 - 2), ("last", 7)]


def test_faults_of_the_statistics(net):
    eth = net.interface("eth0", stats=mlx5(pfc=0b11000))
    eth.set_stats(rx_prio3_pause=3, rx_prio4_pause=4)
    eth.load_stats(mlx5(pfc=1 << 3))
    eth.load_stats(mlx5(pfc=1 << 4), after="get_strings")
    before = eth.calls()
    assert ethtool_stats(eth)["rx_prio3_pause"] == 4
    assert eth.calls() - before == {"get_sset_count": 3, "get_strings": 1, "get_ethtool_stats": 1}
    assert ethtool_stats(eth)["rx_prio4_pause"] == 4

    # Both kernels answer a request for the wrong number of values with none.
    eth.load_stats({"only": 9})
    eth.load_stats(["only"], fillers=1, after="get_strings", calls=2)
    assert ethtool_stats(eth) == {"only": 9}
    assert 9 not in ethtool_stats(eth).values()
    assert ethtool_stats(eth) == {"queue0_packets": 1, "only": 9}
    eth.set(stats_growth=1)
    with refused("no stats available"):
        ethtool_stats(eth)
    eth.set(stats_growth=0)
    eth.fail("get_ethtool_stats")
    assert list(ethtool_stats(eth).values()) == [0] * 4
    eth.fail()

    eth.hang("get_ethtool_stats")
    assert ethtool_link(eth)["Speed"] == "100000Mb/s"
    with subprocess.Popen(["ethtool", "-S", "eth0"], stdout=subprocess.PIPE, text=True) as reader:
        try:
            wait_until(eth.waiting, "the driver to hang")
            eth.set_stats(only=10)
            eth.load_stats(["other"], fillers=5000)
        finally:
            eth.release()
        assert reader.stdout.read().endswith(" only: 10\n")


def test_standard_counters_and_dcb(net):
    eth = net.interface("eth0", rx_pause=True)
    net.bond("bond0", eth)
    assert ethtool_groups(eth) == {}
    assert ethtool_pause(eth) == {"autonegotiate": False, "rx": True, "tx": False}
    ieee = numbered(name for name in STANDARD_COUNTERS if name[0].isupper())
    eth.set_standard(**ieee, rx_pause_frames=1, tx_pause_frames=2, corrected_blocks=[3, 4],
                     uncorrectable_blocks=5, corrected_bits=6, pfc_requests=[0, 7],
                     pfc_indications=[8], link_down_events=9)
    eth.add_standard(rx_pause_frames=10)
    eth.set_standard(corrected_bits=None)
    assert ethtool_groups(eth) == ieee
    assert ethtool_pause(eth).items() >= {"rx_pause_frames": 11, "tx_pause_frames": 2}.items()
    assert ethtool_fec(eth) == {"active": "RS", "corrected_blocks": {"total": 7, "lanes": [3, 4]},
                                "uncorrectable_blocks": {"total": 5}}
    eth.set(fec="off", carrier=False, down_reason="cable_issue", down_detail=1, pfc=1)
    assert ethtool_fec(eth) == {"active": "Off"}
    assert ethtool_link(eth)["Link detected"] == "no (Cable issue, Unsupported cable)"
    if os.environ["GUEST_KERNEL"] == "6.1":
        with pytest.raises(OSError, match="Invalid argument"):
            link_down_events(eth)
    else:
        assert link_down_events(eth) == 9

    run("dcb", "pfc", "set", "dev", eth, "prio-pfc", "3:on")
    run("dcb", "app", "add", "dev", eth, "dscp-prio", "26:3")
    assert dcb_pfc(eth) == {"pfc": 0b1001, "requests": [0, 7] + [0] * 6,
                            "indications": [8] + [0] * 7}
    assert dcb_dscp(eth) == {26: 3}
    assert eth.calls()["ieee_setpfc"] == 1


def test_an_ipoib_interface(sim, net):
    device = sim("mlx5_0", ports=2, driver="mlx5_core")
    values = numbered(mlx5(ipoib=True))
    ipoib = net.interface("ib0", function="mlx5_0", driver="mlx5_core", ipoib_port=2,
                          ethtool_driver="mlx5_core[ib_ipoib]", stats=values)
    ipoib.rename("ib1")
    assert os.listdir(device.sysfs / "device/net") == ["ib1"]
    assert [Path("/sys/class/net/ib1", name).read_text() for name in ("dev_port", "type")] == [
        "1\n", "32\n"]
    assert "netdev" not in rdma("link", "show", "mlx5_0/2")[0]
    assert ethtool_driver(ipoib)["driver"] == "mlx5_core[ib_ipoib]"
    assert ethtool_stats(ipoib) == values
    for reader in ethtool_pause, ethtool_module, dcb_pfc:
        with refused("not supported"):
            reader(ipoib)


@pytest.mark.parametrize("lacks", [[], ["get_module_eeprom_by_page"]], ids=["paged", "old"])
def test_modules(net, lacks):
    eth = net.interface("eth0", lacks=lacks)
    with refused("Input/output error"):
        ethtool_module(eth)
    eth.plug({0: image(256, {0: b"\x11", 22: struct.pack(">h", 40 * 256), 128: b"\x11",
                             148: b"Quad".ljust(16)}),
              3: image(128, {0: struct.pack(">h", 75 * 256), 127: b"\xee"})})
    shown = ethtool_module(eth)
    assert shown["Vendor name"] == "Quad"
    assert shown["Module temperature"].startswith("40.00 degrees C")
    assert shown["Module temperature high alarm threshold"].startswith("75.00 degrees C")

    eth.forget_module_reads()
    assert module_bytes(eth, 254, 2, page=3) == b"\0\xee"
    assert eth.module_reads()[ModuleRead(0x50, 0, 3, 254, 2)] == 1
    identifier = {(0x50, 0, 0), (0x50, 0, 1)} if lacks else set()
    assert eth.module_bytes_read() == {(0x50, 3, 254), (0x50, 3, 255)} | identifier
    eth.set(ignores_page=True, module_read_limit=2)
    assert module_bytes(eth, 148, 4, page=3) == (b"Qu\0\0" if lacks else b"Qu")
    eth.set(ignores_page=False, module_read_limit=None)

    eth.plug({0: image(256, {0: b"\x03\x04", 20: b"Single".ljust(16), 92: b"\x60"})},
             second_address=image(256, {96: struct.pack(">h", -5 * 256)}),
             after_reads=2 if lacks else 1)
    assert module_bytes(eth, 0, 1) == b"\x11"
    assert module_bytes(eth, 96, 2, address=0x51) == b"\xfb\0"
    assert ethtool_module(eth)["Vendor name"] == "Single"
    eth.unplug()
    with pytest.raises(OSError, match="Input/output error"):
        module_bytes(eth, 0, 1)


def test_a_card_behind_a_switch(sim, net, pci):
    card = pci(root=(16, 16), upstream=(32, 16), downstream=(32, 8), functions=2, numa_node=0,
               without_aer=["upstream"])
    eth = net.interface("eth0", function=card, driver="mlx5_core")
    device = sim(interfaces={1: eth})
    virtual = sim(function=card.addresses["function1"], physfn=card)
    parent = (device.sysfs / "device").resolve()
    assert parent.parts[-4:] == tuple(card.addresses.values())[:4]
    assert parent == (virtual.sysfs / "device/physfn").resolve() == card.sysfs().resolve()
    assert (os.listdir(parent / "net"), (parent / "driver").resolve().name) == (
        ["eth0"], "mlx5_core")
    assert ethtool_driver(eth)["bus-info"] == card.address

    card.train(8, 4, link="upstream")
    card.show_link("function1", None, 0)
    links = lspci_links(card)
    assert list(links) == list(card.addresses.values())
    assert [(link["max_speed"], link["max_width"], link["speed"], link["width"], link["aer"])
            for link in links.values()] == [
        (16, 16, 8, 4, True), (32, 16, 8, 4, False), (32, 8, 32, 8, True), (32, 16, 32, 8, True),
        (32, 16, None, 0, True)]
    assert links[card.addresses["upstream"]]["downgraded"]
    assert [(card.sysfs("root") / name).read_text().strip() for name in (
        "max_link_speed", "current_link_speed", "current_link_width", "numa_node")] == [
        "16.0 GT/s PCIe", "8.0 GT/s PCIe", "4", "0"]

    card.raise_error("BadTLP", times=3)
    card.raise_error("RxErr", at="downstream")
    card.raise_error("CmpltTO")
    card.raise_error("DLP", fatal=True)
    card.raise_error("MalfTLP", at="downstream", fatal=True)
    assert card.aer_counts() == {"BadTLP": 3, "TOTAL_ERR_COR": 3, "CmpltTO": 1,
                                 "TOTAL_ERR_NONFATAL": 1}
    assert card.aer_counts("downstream") == {"RxErr": 1, "TOTAL_ERR_COR": 1, "MalfTLP": 1,
                                             "TOTAL_ERR_FATAL": 1}
    assert [int((card.sysfs("root") / f"aer_rootport_total_err_{kind}").read_text())
            for kind in ("cor", "nonfatal", "fatal")] == [4, 1, 2]
    assert not (card.sysfs("upstream") / "aer_dev_correctable").exists()
    assert lspci_links(card) == links

    card.close()
    eth.close()
    device.close()
    assert parent.exists()
    virtual.close()
    assert not parent.parents[3].exists()


def test_temperatures(pci):
    card = pci(sensors=[{"label": "asic", "input": 55000, "crit": 105000, "highest": 60000,
                         "reset_history": 0}, {"input": 1000}])
    hwmon, = card.sysfs().glob("hwmon/hwmon*")
    card.set_sensor(2, input=-2500)
    (hwmon / "temp1_reset_history").write_text("1")
    assert {file.name: file.read_text().strip() for file in hwmon.glob("temp*")
            if "reset" not in file.name} == {
        "temp1_label": "asic", "temp1_input": "55000", "temp1_crit": "105000",
        "temp1_highest": "55000", "temp2_input": "-2500"}
    assert card.sensor_calls() == {"reads": 4, "writes": 1}

    card.set(hang_sensors=True, fail_sensors=True)
    with subprocess.Popen(["cat", hwmon / "temp1_input"], stderr=subprocess.PIPE) as reader:
        try:
            wait_until(card.waiting, "the sensor to hang")
        finally:
            card.close()
        assert b"Input/output error" in reader.stderr.read()


def test_health_reporters(pci):
    card = pci(devlink=True)
    handle = f"pci/{card}"
    card.report("fw")
    card.report("fw_fatal", recovers=True)
    card.report("fw_fatal")
    card.report("tx", recovers=True)
    assert devlink_health() == {handle: {"fw": ("error", 1, 0), "fw_fatal": ("error", 2, 1)},
                                card.devlink_port: {"tx": ("healthy", 1, 1)}}
    assert not any(card.health_calls().values())
    for verb in ["dump", "show"], ["diagnose"], ["test"], ["recover"]:
        run("devlink", "health", *verb, handle, "reporter", "fw_fatal")
    assert card.health_calls() == {"dump": 1, "diagnose": 1, "recover": 1, "test": 1}
    card.heal("fw")

    card.hold_devlink()
    with subprocess.Popen(["devlink", "health", "show", handle, "reporter", "fw"],
                          stdout=subprocess.PIPE, text=True) as reader:
        try:
            wait_until(lambda: "devl" in Path(f"/proc/{reader.pid}/wchan").read_text(),
                       "devlink to wait for the lock")
        finally:
            card.release()
        assert "state healthy error 1" in reader.stdout.read()
    card.hold_devlink()
    simhca.unload()
    assert devlink_health() == {}
    assert not card.sysfs("root").exists()
