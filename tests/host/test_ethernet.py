# SPDX-License-Identifier: MIT
"""The group ethernet on saved trees, with each driver's strings as its source has them."""
import itertools
import json
import re

import pytest

from lab import Collectd, ethtool_names, wait_until
from lab.ethernet_tree import LINK_LOCAL, EthernetTree
from lab.ethtool_names import mlx5, numbered
from lab.rdmastat import rdmastat

EVERY_CYCLE = 'Collect "port" "ethernet"\nCollectInterval "ethernet" 0.05'
WAYS = ("rx", "tx")


@pytest.fixture
def host(tmp_path):
    host = EthernetTree(tmp_path / "sys")
    host.add_roce("roce0", "eth0")
    return host


def report(host, *flags):
    """Map a name and its labels' values to the value, for the group's samples."""
    done = rdmastat("--sysfs-root", host.root, "--collect=+ethernet", "--format=json", *flags)
    found = [each for each in json.loads(done.stdout)["samples"] if each["scope"] == "eth"]
    keys = ("name", "direction", "priority", "reporter", "reason", "member")
    values = {" ".join(each[key] for key in keys if key in each): each["value"] for each in found}
    assert len(values) == len(found)
    return values


def by_priority(series, string, priorities=range(8), ways=WAYS):
    return {f"{series} {way} {n}": string.format(way=way, n=n) for way in ways for n in priorities}


def by_way(series, string):
    return {f"{series} {way}": string.format(way=way) for way in WAYS}


def all_of(string):
    return [string.format(n) for n in range(8)]


MLX5 = {
    **by_priority("eth_priority_bytes", "{way}_prio{n}_bytes"),
    **by_priority("eth_discards", "rx_prio{n}_discards", ways=["rx"]),
    **by_way("eth_port_discards", "{way}_discards_phy"),
    "eth_buffer_discards": all_of("rx_prio{}_buf_discard"),
    "eth_congestion_discards": all_of("rx_prio{}_cong_discard"),
    "eth_pause_storms": "tx_pause_storm_error_events",
    "eth_pause_storm_warnings": "tx_pause_storm_warning_events",
    "eth_crc_errors": "rx_crc_errors_phy", "eth_symbol_errors": "rx_symbol_err_phy",
    "eth_pcs_errors": "rx_pcs_symbol_err_phy", "eth_fec_corrected_bits": "rx_corrected_bits_phy",
    "eth_pcie_read_stalls": "outbound_pci_stalled_rd_events",
    "eth_pcie_write_stalls": "outbound_pci_stalled_wr_events",
}
DRIVERS = {
    "mlx5 with PFC": (mlx5(pfc=0b101000, channels=64), {
        **MLX5, **by_priority("eth_pause_frames", "{way}_prio{n}_pause", [3, 5]),
        **by_priority("eth_pause_microseconds", "{way}_prio{n}_pause_duration", [3, 5])}),
    "mlx5 with link-wide pause": (mlx5(global_pause=True, channels=280), {
        **MLX5, **by_way("eth_link_pause_frames", "{way}_global_pause"),
        **by_way("eth_link_pause_microseconds", "{way}_global_pause_duration")}),
    "bnxt_en": (ethtool_names.bnxt_en(16), {
        **by_priority("eth_pause_frames", "{way}_pfc_ena_frames_pri{n}"),
        **by_priority("eth_pause_microseconds", "pfc_pri{n}_{way}_duration_us"),
        **by_priority("eth_priority_bytes", "{way}_bytes_pri{n}"),
        **by_way("eth_link_pause_frames", "{way}_pause_frames"),
        **by_way("eth_port_discards", "{way}_stat_discard"),
        "eth_buffer_discards": all_of("rx_discard_packets_cos{}"),
        "eth_crc_errors": "rx_fcs_err_frames", "eth_symbol_errors": "rx_pcs_symbol_err",
        "eth_fec_corrected": "rx_fec_corrected_blocks",
        "eth_fec_corrected_bits": "rx_corrected_bits",
        "eth_fec_uncorrectable": "rx_fec_uncorrectable_blocks"}),
    "ice": (ethtool_names.ice(16), {
        **by_priority("eth_pause_frames", "{way}_priority_{n}_xoff.nic"),
        **by_way("eth_link_pause_frames", "link_xoff_{way}.nic"),
        "eth_port_discards rx": "rx_dropped.nic", "eth_crc_errors": "rx_crc_errors.nic",
        "eth_symbol_errors": "illegal_bytes.nic"}),
    "hns3": (ethtool_names.hns3(16), {
        **by_priority("eth_pause_frames", "mac_{way}_pfc_pri{n}_pkt_num"),
        **by_way("eth_link_pause_frames", "mac_{way}_mac_pause_num"),
        "eth_crc_errors": "mac_rx_fcs_err_pkt_num"}),
    "ionic": (ethtool_names.ionic(16), {
        **by_priority("eth_pause_frames", "frames_{way}_pripause", ["all"]),
        **by_priority("eth_pause_microseconds", "{way}_pripause_{n}_1us_count"),
        **by_way("eth_link_pause_frames", "frames_{way}_pause"),
        "eth_link_pause_microseconds rx": "rx_pause_1us_count",
        "eth_port_discards rx": "frames_rx_dropped", "eth_crc_errors": "frames_rx_bad_fcs"}),
}
OF_ANY_PORT = {"eth_carrier_losses": 0, "eth_roce_v2_gid": 2}


@pytest.mark.parametrize("driver", DRIVERS)
def test_each_drivers_strings_give_the_same_few_series_whatever_the_drivers_name(host, driver):
    names, strings = DRIVERS[driver]
    values = numbered(names)
    host.set_statistics("eth0", values)
    expected = {series: sum(map(values.get, [string] if isinstance(string, str) else string))
                for series, string in strings.items()}
    assert report(host) == {**expected, **OF_ANY_PORT}


def test_the_most_that_a_port_can_have_is_about_eighty_series(host):
    names = mlx5(pfc=0xff, channels=280)
    assert len(names) > 20000
    host.set_statistics("eth0", numbered(names))
    host.set_link_values("eth0", pfc_mask=0xff, fec_corrected=1, fec_uncorrectable=1)
    host.set_health("eth0", **dict.fromkeys(["fw", "fw_fatal", "vnic", "tx", "rx"], (False, 0)))
    assert len(report(host)) == 83


@pytest.mark.parametrize("pause, frames", [(1, 5), (0, None)])
def test_netlink_goes_first_but_its_pause_frames_only_where_pause_is_on(host, pause, frames):
    host.set_statistics("eth0", numbered(mlx5(pfc=8)))
    host.set_link_values("eth0", obeys_pause=pause, sends_pause=0, rx_pause_frames=5, fcs_errors=6,
                         down_state=0, down_substate=5)
    values = report(host)
    assert (values.get("eth_link_pause_frames rx"), values["eth_crc_errors"]) == (frames, 6)
    assert values["eth_link_down_info fec_mismatch"] == 1


def test_a_string_that_ends_in_a_space_as_in_an_older_mlx5(host):
    host.set_statistics("eth0", {"tx_pause_storm_warning_events ": 4})
    assert report(host) == {"eth_pause_storm_warnings": 4, **OF_ANY_PORT}


def test_priorities_that_share_a_queue_count_it_once(host):
    host.set_statistics("eth0", {f"rx_bytes_pri{n}": {3: 900, 7: 40}.get(n, 70) for n in range(8)})
    assert report(host) == {"eth_priority_bytes rx 0": 70, "eth_priority_bytes rx 3": 900,
                            "eth_priority_bytes rx 7": 40, **OF_ANY_PORT}


def test_zeros_are_withheld_where_the_driver_counts_none_of_the_ports_frames(host):
    host.set_statistics("eth0", {**dict.fromkeys(mlx5(), 0), "rx_packets": 9,
                                 "rx_pcs_symbol_err_phy": 4})
    assert report(host) == {"eth_pcs_errors": 4, **OF_ANY_PORT}


def test_a_virtual_function_does_not_count_the_link_again(host):
    host.add_roce("roce1", "eth1")
    host.set_statistics("eth0", {"rx_crc_errors_phy": 1})
    host.set_statistics("eth1", {"rx_crc_errors_phy": 1})
    (host.function("eth1_function", "") / "physfn").symlink_to("../eth0_function")
    text = rdmastat("--sysfs-root", host.root, "--collect=+ethernet", "--virtual-functions=all",
                    "--format=prometheus").stdout
    assert re.findall(r'^rdma_eth_crc_errors_total\{device="(\w+)"', text, re.M) == ["roce0"]


@pytest.mark.parametrize("addresses, kinds, node_type, value", [
    ([LINK_LOCAL], ["IB/RoCE v1", "RoCE v2"], "1: CA", 1),
    ([LINK_LOCAL], ["IB/RoCE v1"], "1: CA", 0),
    ([LINK_LOCAL], ["IB/RoCE v1"], "4: RNIC", None),
])
def test_roce_v2_gids(host, addresses, kinds, node_type, value):
    host.set_gids("roce0", *addresses, kinds=kinds)
    host.write("roce0", None, node_type=node_type)
    assert report(host).get("eth_roce_v2_gid") == value


def test_output_of_ethtool_as_people_save_it_and_a_tree_without_any(host):
    host.add_roce("roce1", "eth1")
    host.add_roce("roce2", "eth2")
    (host.interface("eth0") / "ethtool_statistics").write_bytes(
        b"\xef\xbb\xbfNIC statistics:\r\n\trx_crc_errors_phy: 12 \r\n [0]: rx_bytes: 1\r\nx: y\r\n")
    done = rdmastat("--sysfs-root", host.root, "--collect=+ethernet", "--format=prometheus")
    assert 'rdma_eth_crc_errors_total{device="roce0",port="1"} 12\n' in done.stdout
    assert done.stderr.count("ethernet cannot be collected: the saved tree does not have it") == 1


def test_a_site_adds_replaces_and_drops_strings(host, tmp_path):
    host.set_statistics("eth0", {"Pause_RX_2": 7, "lost": 3, "bad_frames": 4, "theirs": 5,
                                 "rx_crc_errors_phy": 99, "rx_pcs_symbol_err_phy": 98})
    (tmp_path / "site.cfg").write_text("""ethernet = (
      { string = "pause_{direction}_{priority}"; series = "eth_pause_frames"; },
      { string = "lost"; series = "ETH_Discards"; direction = "tx"; priority = 6; },
      { string = "bad_frames"; series = "eth_crc_errors"; driver = "mlx5_core"; },
      { string = "theirs"; series = "eth_symbol_errors"; driver = "ice"; },
      { string = "rx_pcs_symbol_err_phy"; series = "none"; });""")
    assert report(host, "--catalog", tmp_path / "site.cfg") == {
        "eth_pause_frames rx 2": 7, "eth_discards tx 6": 3, "eth_crc_errors": 4, **OF_ANY_PORT}


@pytest.mark.parametrize("row, cause", [
    ('string = "x";', "needs a string and a series"),
    ('string = "x"; series = "eth_pause";', "eth_pause_frames"),
    ('string = "x_{prio}"; series = "eth_crc_errors";', "the only blanks are"),
    ('string = "x_{priority}"; series = "eth_discards";', "either {direction} in the string or"),
    ('string = "x"; series = "eth_crc_errors"; priority = 1;', "has no priority"),
    ('string = "{direction}"; series = "eth_discards"; priority = 8;', "from 0 to 7"),
])
def test_a_bad_row_is_refused_with_its_line(host, tmp_path, row, cause):
    (tmp_path / "site.cfg").write_text(f"ethernet = (\n{{ {row} }});")
    done = rdmastat("--sysfs-root", host.root, "--catalog", tmp_path / "site.cfg", status=2)
    assert "site.cfg, line 2: " in done.stderr and cause in done.stderr


def test_each_member_of_a_bond_has_its_own_series_and_alarms(tmp_path):
    host = EthernetTree(tmp_path / "sys")
    host.add_roce("mlx5_bond_0", "eth0", "eth.1")
    for count, name in enumerate(["eth0", "eth.1"], 5):
        host.set_statistics(name, {"rx_prio3_pause": count, "tx_pause_storm_error_events": 2})
        host.set_health(name, fw=(name == "eth.1", count))
    text = rdmastat("--sysfs-root", host.root, "--collect=ethernet", "--format=prometheus").stdout
    assert ('rdma_eth_pause_frames_total{device="mlx5_bond_0",port="1",direction="rx",priority="3",'
            'member="eth.1"} 6\n') in text
    first, second = "mlx5_bond_0-port1-eth0/", "mlx5_bond_0-port1-eth_1/"
    with Collectd(f"{host.option}\n{EVERY_CYCLE}", interval=0.05) as collectd:
        collectd.wait_for(first + "packets-eth_pause_frames_rx_prio3", 5)
        collectd.wait_for(second + "packets-eth_pause_frames_rx_prio3", 6)
        collectd.wait_for(second + "errors-eth_health_errors_fw", 6)
        host.set_statistics("eth0", {"rx_prio3_pause": 5, "tx_pause_storm_error_events": 3})
        collectd.wait_for_notification("eth0: no further pause storm")
        (host.interface("bond0") / "lower_eth.1").unlink()
        collectd.wait_for_notification("eth.1: the interface is no longer this port's")
        collectd.wait_cycles(2)
        assert not [series for series in collectd.last_cycle() if series.startswith(second)]
    assert [(note.series, note.severity) for note in collectd.notifications
            if "eth_" in note.series] == [
        (second + "gauge-eth_health_in_error_fw", "failure"),
        (first + "errors-eth_pause_storms", "warning"), (first + "errors-eth_pause_storms", "okay"),
        (second + "gauge-eth_health_in_error_fw", "okay")]


def test_no_total_jumps_when_its_source_or_its_interface_changes(host):
    crc, stalls = "roce0-port1/errors-eth_crc_errors", "roce0-port1/derive-eth_pcie_read_stalls"
    host.set_statistics("eth0", {"rx_crc_errors_phy": 10,
                                 "outbound_pci_stalled_rd_events": 2**32 - 2})
    with Collectd(f"{host.option}\n{EVERY_CYCLE}", interval=0.05) as collectd:
        collectd.wait_for(crc, 10)
        host.set_statistics("eth0", {"rx_crc_errors_phy": 11, "outbound_pci_stalled_rd_events": 3})
        collectd.wait_for(stalls, 2**32 + 3)
        host.set_link_values("eth0", fcs_errors=5000)
        collectd.wait_cycles(3)
        host.set_link_values("eth0", fcs_errors=5001)
        collectd.wait_for(crc, 12)
    assert set(collectd.history(crc)) == {10, 11, 12}


def test_fec_blocks_count_once_through_a_lost_link_and_another_mode(host):
    blocks, mask = "roce0-port1/errors-eth_fec_uncorrectable", "roce0-port1/gauge-eth_pfc_mask"
    host.set_link_values("eth0", fec_uncorrectable=3)
    with Collectd(f"{host.option}\n{EVERY_CYCLE}", interval=0.05) as collectd:
        collectd.wait_for(blocks, 3)
        # Without a link, mlx5 has no mode of FEC, and answers without its blocks.
        host.set_link_values("eth0", pfc_mask=1)
        collectd.wait_for(mask, 1)
        # BASE-R, which is mode 51, has registers of its own.
        for step, (mode, count) in enumerate([(50, 40), (51, 0), (51, 1), (50, 40)], 2):
            host.set_link_values("eth0", pfc_mask=step, fec_mode=mode, fec_uncorrectable=count)
            collectd.wait_for(mask, step)
            collectd.wait_cycles(1, blocks)
    assert set(collectd.history(blocks)) == {3, 40, 41}


@pytest.mark.parametrize("before, after", [
    ({0: 100, 3: 9000}, {0: 9000, 3: 100}),
    ({0: 100, 3: 9000}, {0: 9000, 3: 9000}),
    ({0: 100, 3: 100}, {0: 9000, 3: 100}),
], ids=["swapped", "joined", "parted"])
def test_a_priority_that_moves_to_another_queue_makes_no_jump(host, before, after):
    lowest = "roce0-port1/total_bytes-eth_priority_bytes_rx_prio0"
    with Collectd(f"{host.option}\n{EVERY_CYCLE}", interval=0.05) as collectd:
        for step, queues in enumerate([before, after, {n: after[n] + 1 for n in after}], 1):
            host.set_statistics("eth0", {"rx_fcs_err_frames": step,
                                         **{f"rx_bytes_pri{n}": queues[n] for n in queues}})
            collectd.wait_for("roce0-port1/errors-eth_crc_errors", step)
            collectd.wait_cycles(1, lowest)
    assert set(collectd.history(lowest)) == {100, 101}


def test_a_snapshot_of_a_saved_tree_has_the_same_report(host, tmp_path):
    host.set_statistics("eth0", numbered(mlx5(pfc=8, channels=64)))
    host.set_link_values("eth0", pfc_mask=8)
    host.set_health("eth0", fw=(False, 2))
    rdmastat("--sysfs-root", host.root, "snapshot", tmp_path / "copy")
    assert report(EthernetTree(tmp_path / "copy")) == report(host)


def test_explain_knows_the_drivers_strings():
    assert "packets-eth_pause_frames_" in rdmastat("explain", "rx_pfc_ena_frames_pri3").stdout


def test_only_what_is_a_fault_is_notified_and_it_ends_with_its_counter(tmp_path):
    host = EthernetTree(tmp_path / "sys")
    host.add_roce("mlx5_bond_0", "eth0", "eth1")
    values = {name: dict.fromkeys(mlx5(pfc=8), 1) for name in ("eth0", "eth1")}

    def count(interface, **rises):
        for name, rise in rises.items():
            values[interface][name] += rise
        host.set_statistics(interface, values[interface])

    for name in values:
        count(name)
        host.set_link_values(name, pfc_mask=8)
    with Collectd(f"{host.option}\n{EVERY_CYCLE}", interval=0.05) as collectd:
        collectd.wait_cycles(2)
        # One member has the RDMA, and the other TCP and its drops.
        for turn in range(1, 5):
            count("eth1", tx_prio0_bytes=10**11, rx_prio0_discards=1000, rx_prio3_discards=24)
            count("eth0", tx_prio3_bytes=10**10)
            host.write("mlx5_bond_0", counters={"port_xmit_data": turn * 10**10 // 4})
            collectd.wait_cycles(2)
        host.set_interface("eth1", operstate="down")
        collectd.wait_cycles(2)
        count("eth1", rx_symbol_err_phy=10**6)
        collectd.wait_cycles(2)
        assert not [note for note in collectd.notifications if "eth_" in note.series]

        count("eth0", rx_prio3_pause_duration=10**9)
        collectd.wait_for_notification("eth0: the switch pauses priority 3 100% of the time")
        host.set_statistics("eth0", dict.fromkeys(mlx5(), 10**12))
        collectd.wait_for_notification("eth0: (the driver no longer counts|the switch now pauses)")
    assert [note.severity for note in collectd.notifications if "pause_micro" in note.series] == [
        "warning", "okay"]


def test_errors_of_training_are_no_fault_when_the_reading_of_the_lost_link_lacks_them(host):
    symbols = "roce0-port1/errors-eth_symbol_errors"
    host.set_statistics("eth0", {"rx_symbol_err_phy": 1})
    with Collectd(f"{host.option}\n{EVERY_CYCLE}", interval=0.05) as collectd:
        collectd.wait_for(symbols, 1)
        host.set_link_values("eth0", pfc_mask=8)
        host.set_interface("eth0", ethtool_statistics=None, carrier_down_count=1)
        collectd.wait_for("roce0-port1/errors-eth_carrier_losses", 1)
        for errors in 10**6, 10**6 + 2000:
            host.set_statistics("eth0", {"rx_symbol_err_phy": errors})
            collectd.wait_for(symbols, errors)
        collectd.wait_for_notification("frames with an invalid symbol")
    assert [note.message for note in collectd.notifications] == [
        "roce0:1: 2000 frames with an invalid symbol"]


def test_rdma_without_pfc_is_notified_only_on_evidence_and_ends_only_on_evidence(host):
    host.set_link_values("eth0", pfc_mask=8)
    turns = itertools.count(1)

    def send(in_one_queue=False, is_counted=True):
        """As bnxt counts. RDMA's bytes come last, so that no reading has them alone."""
        sent = next(turns) * 10**10
        if is_counted:
            host.set_statistics("eth0", {"tx_bytes_pri0": sent,
                                         "tx_bytes_pri3": sent if in_one_queue else 1})
        host.write("roce0", counters={"port_xmit_data": sent // 4})
        collectd.wait_for("roce0-port1/total_bytes-tx", sent)
        collectd.wait_cycles(2)
        return list(collectd.notifications)

    with Collectd(f"{host.option}\n{EVERY_CYCLE}", interval=0.05) as collectd:
        for _ in range(4):
            assert send(in_one_queue=True) == []
        wait_until(send, "a notification")
        collectd.wait_for_notification("RDMA is sent on priority 0, which has no PFC")
        host.set_interface("eth0", ethtool_statistics=None)
        collectd.wait_cycles(2)
        told = list(collectd.notifications)
        assert send(is_counted=False) == told
