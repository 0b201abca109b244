# SPDX-License-Identifier: MIT
"""The group ethernet through the real ethtool, DCB and devlink, beside their own tools."""
import contextlib
import json
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from lab import Collectd, run, wait_until
from lab.ethtool_names import bnxt_en, mlx5, numbered
from lab.net_tools import dcb_pfc, ethtool_fec, ethtool_groups, ethtool_link, ethtool_pause
from lab.net_tools import devlink_health, ethtool_stats
from lab.rdmastat import RDMASTAT, rdmastat

EVERY_CYCLE = 'Collect "port" "ethernet"\nCollectInterval "ethernet" 0.2'
PRIO3, PRIO4 = (f"packets-eth_pause_frames_rx_prio{n}" for n in (3, 4))
CRC = "errors-eth_crc_errors"


def roce(sim, net, name, driver="mlx5_core", **description):
    interface = net.interface(f"{name}_eth", driver=driver, **description)
    sim(name, interfaces={1: interface}, counters=["out_of_buffer"])
    return interface


def report(*flags):
    done = rdmastat("--timeout=30", "--collect=+ethernet", "--format=json", *flags)
    assert done.stderr == ""
    keys = ("device", "name", "direction", "priority", "reason", "reporter", "member")
    return {" ".join(each[key] for key in keys if key in each): each["value"]
            for each in json.loads(done.stdout)["samples"] if each["scope"] == "eth"}


def await_link(interface):
    """The kernel can take a second to pass the carrier on."""
    operstate = Path(f"/sys/class/net/{interface}/operstate")
    wait_until(lambda: operstate.read_text() == "up\n", "the link")


def wait_readings(collectd, series):
    collectd.wait_cycles(2, series)


@contextlib.contextmanager
def reading_held(interface, call="get_ethtool_stats"):
    """From that call on, a reading sees all of the block's changes."""
    try:
        interface.hang(call)
        wait_until(interface.waiting, "the reading")
        yield
    finally:
        interface.release()


def test_the_series_are_what_ethtool_and_dcb_show(sim, net, tmp_path):
    mlx = roce(sim, net, "mlx", stats=numbered(mlx5(pfc=8)), fillers=20000, pfc=8)
    mlx.set_standard(FrameCheckSequenceErrors=21, SymbolErrorDuringCarrier=22, rx_pause_frames=23,
                     corrected_blocks=[5, 6], uncorrectable_blocks=24, corrected_bits=25)
    run("ip", "address", "add", "192.0.2.1/24", "dev", mlx)
    bnxt = roce(sim, net, "bnxt", "bnxt_en", stats=numbered(bnxt_en()), rx_pause=True)
    bnxt.set_standard(rx_pause_frames=31, tx_pause_frames=32)
    down = roce(sim, net, "down", stats={"rx_packets": 1}, lacks=["ieee_getpfc"], fec=None)
    down.set(carrier=False, down_reason="autoneg", down_detail=5)
    net.interface("ib0", ipoib_port=1, function="ib", driver="mlx5_core",
                  stats=numbered(mlx5(ipoib=True)))
    sim("ib", function="ib", driver="mlx5_core")
    net.soft_roce("rxe0", net.interface("plain", stats={"rx_fcs_err_frames": 7}))
    net.soft_roce("rxe1", mlx)
    # A driver that has no strings must not be asked for them: the kernel would warn.
    await_link(roce(sim, net, "bare"))
    await_link(mlx)
    await_link(bnxt)

    values = report()
    strings, fec, groups = ethtool_stats(mlx), ethtool_fec(mlx), ethtool_groups(mlx)
    assert "FEC mismatch during override" in ethtool_link(down)["Link detected"]
    expected = {
        "mlx eth_pause_frames rx 3": strings["rx_prio3_pause"],
        "mlx eth_pause_microseconds tx 3": strings["tx_prio3_pause_duration"],
        "mlx eth_priority_bytes tx 7": strings["tx_prio7_bytes"],
        "mlx eth_pcie_write_stalls": strings["outbound_pci_stalled_wr_events"],
        "mlx eth_crc_errors": groups["FrameCheckSequenceErrors"],
        "mlx eth_symbol_errors": groups["SymbolErrorDuringCarrier"],
        "mlx eth_fec_corrected": fec["corrected_blocks"]["total"],
        "mlx eth_fec_uncorrectable": fec["uncorrectable_blocks"]["total"],
        "mlx eth_fec_corrected_bits": fec["corrected_bits"]["total"],
        "mlx eth_pfc_mask": dcb_pfc(mlx)["pfc"],
        "mlx eth_link_pause_frames rx": None,
        "mlx eth_roce_v2_gid": 2,
        "bnxt eth_link_pause_frames rx": ethtool_pause(bnxt)["rx_pause_frames"],
        "bnxt eth_link_pause_frames tx": ethtool_pause(bnxt)["tx_pause_frames"],
        "bnxt eth_crc_errors": ethtool_stats(bnxt)["rx_fcs_err_frames"],
        "bnxt eth_roce_v2_gid": 1,
        "down eth_link_down_info fec_mismatch": 1,
        "down eth_pfc_mask": None,
        "ib eth_pcs_errors": ethtool_stats("ib0")["rx_pcs_symbol_err_phy"],
        "rxe0 eth_crc_errors": 7,
        "rxe1 eth_crc_errors": None,
    }
    assert {key: values.get(key) for key in expected} == expected
    assert values["down eth_carrier_losses"] == values["mlx eth_carrier_losses"] + 1
    assert len([key for key in values if key.startswith("mlx ")]) == 45

    rdmastat("--timeout=30", "--port=/^[^r]/", "snapshot", tmp_path / "copy")
    assert report("--sysfs-root", tmp_path / "copy") == {
        key: value for key, value in values.items() if not key.startswith("rxe")}


def test_a_reading_makes_these_calls_of_the_driver(sim, net, tmp_path):
    # A storm would be read twice.
    eth = roce(sim, net, "mlx", stats={**numbered(mlx5(pfc=8)), "tx_pause_storm_error_events": 0},
               pfc=8)
    eth.set_standard(uncorrectable_blocks=0)
    await_link(eth)
    bnxt = roce(sim, net, "bnxt", "bnxt_en", stats={"rx_bytes_pri0": 1}, pfc=8, carrier=False)
    with Collectd('Collect "ethernet"\nCollectInterval "ethernet" 0.2') as collectd:
        collectd.wait_for("mlx-port1/" + PRIO3)
        wait_readings(collectd, "mlx-port1/" + PRIO3)
        with reading_held(eth):
            calls = eth.calls()
        # bnxt would keep for good the mask that it has before the switch has sent its own.
        collectd.wait_for("bnxt-port1/total_bytes-eth_priority_bytes_rx_prio0")
        rdmastat("--timeout=30", "--port=bnxt", "snapshot", tmp_path / "copy")
        assert bnxt.calls()["ieee_getpfc"] == 0
        bnxt.set_stats(rx_bytes_pri0=9000)
        bnxt.set(carrier=True)
        collectd.wait_for("bnxt-port1/gauge-eth_pfc_mask", 8)
    assert set(collectd.history("bnxt-port1/total_bytes-eth_priority_bytes_rx_prio0")) == {1}
    del calls["get_link_ksettings"], calls["get_drvinfo"], calls["get_link_ext_stats"]
    # These are of the reading that was held.
    calls -= Counter(get_sset_count=2, get_ethtool_stats=1)
    readings = calls["get_ethtool_stats"]
    assert readings >= 3
    once_a_reading = ["get_ethtool_stats", "get_pauseparam", "get_pause_stats", "get_fecparam",
                      "get_fec_stats", "get_eth_phy_stats", "get_eth_mac_stats"]
    # The first reading has its names twice, and the kernel counts before it gives either list.
    assert calls == {**dict.fromkeys(once_a_reading, readings), "get_strings": readings + 1,
                     "get_sset_count": 3 * readings + 1, "ieee_getpfc": 1}


def test_what_misleads_one_reading_of_a_driver(sim, net):
    storms, blocks = "mlx-port1/errors-eth_pause_storms", "ice-port1/errors-eth_fec_uncorrectable"
    bytes0 = "bnxt-port1/total_bytes-eth_priority_bytes_rx_prio0"
    names = {"rx_packets": 1, "tx_pause_storm_error_events": 0, "ch0_events": 700}
    mlx = roce(sim, net, "mlx", stats=names)
    bnxt = roce(sim, net, "bnxt", "bnxt_en", stats={"rx_bytes_pri0": 100})
    ice = roce(sim, net, "ice", "ice", stats={"rx_crc_errors.nic": 1}, fec="rs")
    with Collectd(EVERY_CYCLE) as collectd:
        collectd.wait_for(storms, 0)
        # For one call the values have moved up, as when mlx5 fails to get its PFC mask.
        mlx.load_stats(["rx_packets", "ch0_events", "tx_pause_storm_error_events"],
                       after="get_strings", calls=3)
        mlx.load_stats(list(names), after="get_ethtool_stats")
        shifted_by = mlx.calls()["get_strings"] + 5
        # With the mask, bnxt gives a priority another queue, which has a count of its own.
        collectd.wait_for(bytes0, 100)
        collectd.wait_for("bnxt-port1/gauge-eth_pfc_mask", 0)
        for mask, call in [(1, "get_ethtool_stats"), (2, "ieee_getpfc")]:
            with reading_held(bnxt, call):
                bnxt.set(pfc=mask)
                bnxt.set_stats(rx_bytes_pri0=9000 * mask)
            collectd.wait_for("bnxt-port1/gauge-eth_pfc_mask", mask)
            wait_readings(collectd, bytes0)
        collectd.wait_until(lambda: mlx.calls()["get_strings"] >= shifted_by, "more readings")
        wait_readings(collectd, bytes0)
        assert [set(collectd.history(series)) for series in (storms, bytes0)] == [{0}, {100}]
        # ice logs each FEC query that it cannot answer, and reports success.
        collectd.wait_until(lambda: ice.calls()["get_ethtool_stats"] >= 6, "six readings")
        calls = ice.calls()
        assert calls["get_fec_stats"] < calls["get_ethtool_stats"] - 1
        ice.set_standard(uncorrectable_blocks=4)
        ice.renegotiate()
        collectd.wait_for(blocks, 4)
        with reading_held(ice):
            ice.set(fec="baser")
            ice.set_standard(uncorrectable_blocks=900)
        wait_readings(collectd, blocks)
        assert set(collectd.history(blocks)) == {4}


def test_an_interface_that_only_sysfs_shows_is_named(sim, net):
    roce(sim, net, "mlx", stats={"rx_crc_errors_phy": 1})
    done = subprocess.run(["unshare", "--net", RDMASTAT, "--timeout=30", "--collect=ethernet"],
                          capture_output=True, text=True)
    assert "the Ethernet counters of mlx_eth: it is in another network namespace" in done.stderr


def test_no_total_jumps_while_the_list_changes(sim, net):
    values = {**numbered(mlx5(pfc=0x18), start=10**6), "rx_prio3_pause": 10, "rx_prio4_pause": 900,
              "rx_crc_errors_phy": 5, "outbound_pci_stalled_rd_events": 2**32 - 1}
    eth = roce(sim, net, "mlx", stats=values)
    eth.load_stats(mlx5(pfc=8))
    prio3, prio4, crc = ("mlx-port1/" + name for name in (PRIO3, PRIO4, CRC))
    with Collectd(EVERY_CYCLE) as collectd:
        collectd.wait_for(prio3, 10)
        # With the count unchanged: between the names and the values, and the other way round.
        for after, mask, series in [("get_strings", 16, prio4), ("get_ethtool_stats", 8, prio3)]:
            eth.set(pfc=mask)
            eth.load_stats(mlx5(pfc=mask), after=after)
            collectd.wait_for("mlx-port1/gauge-eth_pfc_mask", mask)
            wait_readings(collectd, series)
        eth.load_stats(mlx5(pfc=8, channels=3), fillers=5000, after="get_sset_count")
        eth.set_stats(outbound_pci_stalled_rd_events=4)
        collectd.wait_for("mlx-port1/derive-eth_pcie_read_stalls", 2**32 + 4)
        assert collectd.warnings() == []

        for start, end, cause in [
                (lambda: eth.fail("get_ethtool_stats"), eth.fail, "all are 0"),
                (lambda: eth.set(stats_growth=1), lambda: eth.set(stats_growth=0), "their list")]:
            start()
            collectd.wait_for_log(f"cannot read the driver's statistics of mlx_eth: {cause}")
            eth.add_stats(rx_crc_errors_phy=1)
            end()
            wait_readings(collectd, crc)
        collectd.wait_for(crc, 7)
        assert len(collectd.warnings()) == 2
    assert [set(collectd.history(series)) for series in (prio3, prio4, crc)] == [
        {10}, {900}, {5, 6, 7}]
    for series in collectd.series():
        if "-eth_" in series and series not in (crc, "mlx-port1/gauge-eth_pfc_mask"):
            assert len(set(collectd.history(series))) == 1 + ("read_stalls" in series), series


@pytest.mark.slow
def test_a_failover_a_rename_and_a_new_interface_make_no_jump(sim, net):
    left, right = members = [net.interface(name, driver="mlx5_core",
                                           stats={"rx_crc_errors_phy": count})
                             for name, count in [("left", 10), ("right", 5000)]]
    net.bond("bond0", *members, mode="active-backup")
    sim("lag", interfaces={1: left}, lag_partner=right)
    single = roce(sim, net, "mlx", stats={"rx_crc_errors_phy": 70})
    with Collectd(EVERY_CYCLE) as collectd:
        losses = collectd.wait_for("lag-port1-left/errors-eth_carrier_losses")
        collectd.wait_for("mlx-port1/" + CRC, 70)
        left.set(carrier=False, down_reason="no_cable")
        collectd.wait_for("lag-port1-left/gauge-eth_link_down_no_cable", 1)
        collectd.wait_for("lag-port1-left/errors-eth_carrier_losses", losses + 1)
        single.rename("renamed")
        single.add_stats(rx_crc_errors_phy=1)
        collectd.wait_for("mlx-port1/" + CRC, 71)

        right.close()
        wait_readings(collectd, "lag-port1-left/" + CRC)
        wait_readings(collectd, "lag-port1-left/" + CRC)
        assert "lag-port1-right/" + CRC not in collectd.last_cycle()
    assert {series: set(collectd.history(series)) for series in collectd.series()
            if CRC in series} == {"lag-port1-left/" + CRC: {10}, "lag-port1-right/" + CRC: {5000},
                                  "mlx-port1/" + CRC: {70, 71}}
    assert not [line for line in collectd.warnings() if "cannot read" in line]


def test_a_driver_that_sleeps_in_its_statistics_delays_no_port(sim, net):
    slow, other = (roce(sim, net, name, stats={"rx_crc_errors_phy": 1}) for name in ("a", "b"))
    ports = [f"{name}-port1/errors-out_of_buffer" for name in "ab"]
    with Collectd(EVERY_CYCLE.replace('"port"', '"port" "driver"')) as collectd:
        for name in "ab":
            collectd.wait_for(f"{name}-port1/{CRC}", 1)
        try:
            slow.hang("get_ethtool_stats")
            collectd.wait_for_log("b:1: cannot read the Ethernet counters: the kernel's lock")
            assert (slow.waiting(), collectd.threads("rdma rtnl")) == (1, 1)
            # Its own device is read too.
            assert set(ports) <= set(collectd.fresh_cycle())
            other.add_stats(rx_crc_errors_phy=1)
        finally:
            slow.release()
        collectd.wait_for("b-port1/" + CRC, 2)
        collectd.wait_for_log("a:1: slow: reading the Ethernet counters of a_eth took")
        calls = slow.calls()["get_ethtool_stats"]
        wait_readings(collectd, "b-port1/" + CRC)
        assert slow.calls()["get_ethtool_stats"] == calls
    assert set(collectd.history("host-self/count-stuck_devices")) == {0}
    assert collectd.notifications == []
    assert len(collectd.warnings()) == 2


def test_health_reporters_are_devlinks_and_its_lock_delays_nothing_else(sim, net, pci):
    card, other = pci(devlink=True), pci(devlink=True)
    eth = roce(sim, net, "mlx", function=card, stats={"rx_crc_errors_phy": 1})
    sim("ib", function=other, driver="mlx5_core")
    card.report("fw_fatal", recovers=True)
    card.report("tx", recovers=True)
    card.report("tx", recovers=True)
    other.report("fw")

    values, handles = report(), devlink_health()
    for device, each in ("mlx", card), ("ib", other):
        reporters = {**handles[f"pci/{each}"], **handles[each.devlink_port]}
        assert len(reporters) == 3
        for name, (state, errors, _) in reporters.items():
            assert values[f"{device} eth_health_in_error {name}"] == (state == "error")
            assert values[f"{device} eth_health_errors {name}"] == errors
    assert (values["mlx eth_health_errors tx"], values["ib eth_health_in_error fw"]) == (2, 1)

    with Collectd(EVERY_CYCLE) as collectd:
        collectd.wait_for_notification("health reporter fw is in error")
        other.heal("fw")
        collectd.wait_for_notification("health reporter fw is no longer in error")
        try:
            card.hold_devlink()
            collectd.wait_for_log("mlx:1: cannot read the health reporters")
            eth.add_stats(rx_crc_errors_phy=1)
            collectd.wait_for("mlx-port1/" + CRC, 2)
            assert "ib-port1/errors-symbol_error" in collectd.fresh_cycle()
        finally:
            card.release()
        card.report("tx", recovers=True)
        collectd.wait_for("mlx-port1/errors-eth_health_errors_tx", 3)
    assert set(collectd.history("host-self/count-stuck_devices")) == {0}
    assert len(collectd.notifications) == 2
    assert card.health_calls() == other.health_calls() == {
        "dump": 0, "diagnose": 0, "recover": 0, "test": 0}
