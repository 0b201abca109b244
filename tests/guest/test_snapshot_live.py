# SPDX-License-Identifier: MIT
"""A snapshot of a live host gives that host's report."""
import os
import tempfile
from pathlib import Path

import pytest

from lab import run
from lab.node_tree import EVERYTHING, named, report
from lab.rdmastat import RDMASTAT, rdmastat
from lab.simhca import vpd_with

SLOW = "--timeout=30"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def comparable(values):
    """Without what the manual says that a snapshot lacks."""
    return {key: value for key, value in values.items()
            if key[0] != "counter_source" and ("scope", "rds") not in key}


def replay(out, *flags):
    """The snapshot's report, which has to be the live one."""
    live, _ = report(SLOW, *flags)
    saved, messages = report(SLOW, "--sysfs-root", out, *flags)
    assert sorted(comparable(live).items() ^ comparable(saved).items(), key=str) == []
    return saved, messages


def value(values, name, device):
    series, = named(values, name, device)
    return series["value"]


def test_infiniband_with_what_only_mads_and_netlink_tell(sim, out):
    wide = sim("wide", pma="wide_errors", xmit_wait=False, counters={"out_of_buffer": 3},
               optional_counters=["cc_rx_ce_pkts"], device_counters={"commands": 9},
               driver="mlx5_core", vpd=vpd_with(VA="SMDL=SW_MNG"))
    run("rdma", "statistic", "set", "link", "wide/1", "optional-counters", "cc_rx_ce_pkts")
    wide.set_counters(cc_rx_ce_pkts=50)
    wide.set_pma(symbol_error=70000, port_rcv_data=2**40)
    sim("narrow", pma="narrow").set_pma(link_downed=300, port_xmit_data=5)
    sim("virtual", physfn="wide", vpd=vpd_with(SN="unread")).set_pma(port_rcv_data=1)
    done = rdmastat(SLOW, "--clear-saturating", "snapshot", out)
    assert done.stderr == "" and "serial numbers" in done.stdout
    assert len(list(out.rglob("vpd"))) == 1
    saved, _ = replay(out, *EVERYTHING)
    assert [value(saved, name, "wide") for name in ("symbol_error", "cc_rx_ce_pkts", "rx_bytes")
            ] == [70000, 50, 2**42]
    assert named(saved, "qp", "wide") and not named(saved, "port_xmit_wait", "wide")
    assert value(saved, "saturated_link_downed", "narrow") == 1
    assert not named(replay(out)[0], "symbol_error", "virtual")


def test_ethernet_a_bond_and_representors(sim, net, out):
    members = [net.interface(name, driver="mlx5_core", speed=200000) for name in ("left", "right")]
    net.bond("bond0", *members)
    sim("bonded", interfaces={1: members[0]}, lag_partner=members[1])
    sim("bnxt", takes_rtnl=True, pma=None, counters={"rx_bytes": 8}, interfaces={
        1: net.interface("eth0", driver="bnxt_en", speed=400000, reports_lanes=True)})
    net.soft_roce("rxe0", net.interface("eth1", speed=25000))
    sim("switch", ports=5, uplink=5, counters={"vport_out_of_buffer": 5}, interfaces={
        2: "vf0", 5: net.interface("p0", driver="mlx5_core", function="switch", port_name="p0")})
    net.interface("vf0", driver="mlx5_core", function="switch", port_name="pf0vf0",
                  representor=True)
    assert rdmastat(SLOW, "snapshot", out).stderr == ""
    saved, _ = replay(out)
    assert [value(saved, "link_rate", device) for device in ("bonded", "bnxt", "rxe0", "switch")
            ] == [400e9, 400e9, 25e9, 100e9]
    assert {series["port"]: series["value"]
            for series in named(saved, "vport_out_of_buffer", "switch")}[2] == 5


@pytest.mark.sub_devices
def test_planes(sim, out):
    parent = sim("mlx5_0", driver="mlx5_core", planes=4, speed="XDR", user_verbs=True)
    parent.add_sub_device("planes0")
    rdmastat(SLOW, "snapshot", out)
    saved, _ = replay(out)
    assert named(saved, "rx_bytes", "mlx5_0") and not named(saved, "rx_bytes", "planes0")


def test_failures_come_back_as_failures(sim, out):
    sim(roce=True, counters=["out_of_buffer"]).set(fail_counters=True)
    assert "/counters/VL15_dropped and" in rdmastat(SLOW, "snapshot", out).stderr
    assert (out / "class/infiniband/sim0/ports/1/counters/symbol_error").read_text() == (
        "read error 22: Invalid argument\n")
    saved, messages = replay(out)
    assert named(saved, "rx_bytes", "sim0") and not named(saved, "symbol_error", "sim0")
    assert messages == report(SLOW)[1]


def test_without_root_it_says_what_it_lacks(sim):
    sim(driver="mlx5_core", vpd=vpd_with(SN="1"))
    # By descriptor, as another user may not be able to reach the checkout.
    with open(RDMASTAT) as program, tempfile.TemporaryDirectory(dir="/run") as folder:
        os.chown(folder, 65534, -1)
        done = rdmastat(SLOW, "snapshot", folder, user=65534, pass_fds=[program.fileno()],
                        executable=f"/proc/self/fd/{program.fileno()}")
        assert Path(folder, "class/infiniband/sim0/ports/1/counters/symbol_error").exists()
    assert "sim0/device/vpd: Permission denied; run as root" in done.stderr
    assert "counters that only MADs give are not saved" in done.stderr
    assert "serial" not in done.stdout


def test_a_full_disk_leaves_nothing(sim, out):
    sim()
    out.mkdir()
    run("mount", "-t", "tmpfs", "-o", "size=64k", "small", out)
    try:
        assert "No space left on device" in rdmastat(SLOW, "snapshot", out, status=1).stderr
        assert not os.listdir(out)
    finally:
        run("umount", out)


@pytest.mark.slow
def test_neither_a_stuck_driver_nor_a_held_rtnl_keeps_it_from_ending(sim, net, out):
    sim("well").set_pma(symbol_error=7)
    sim("stuck", counters=["out_of_buffer"]).hang("stats")
    sim("roce", interfaces={1: net.interface("eth0", driver="mlx5_core")})
    with net.rtnl_held():
        assert "the driver does not answer" in rdmastat("-t2", "snapshot", out).stderr
    assert (out / "class/net/eth0/speed").read_text().startswith("read error 110")
    saved, messages = report(SLOW, "--sysfs-root", out)
    assert value(saved, "symbol_error", "well") == 7
    assert "stuck:1: cannot read the port's state: Connection timed out" in messages
