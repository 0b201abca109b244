# SPDX-License-Identifier: MIT
"""Kinds of fault that other RDMA monitors have met in the field, on saved trees."""
import os

from lab import PMA_FIELDS, Collectd
from lab.expected import NARROW_COUNTS, TRAFFIC_SERIES, counters_of, of_instance, published


def read(tree, options=""):
    """One whole cycle, the warnings of several, and the daemon."""
    with Collectd(f"{tree.option}\n{options}", interval=0.05) as collectd:
        collectd.wait_cycles(3)
        return collectd.fresh_cycle(), collectd.warnings(), collectd


def test_text_in_place_of_a_count_is_left_out_and_logged_once(tree):
    tree.add_port("iwarp0", counters=dict.fromkeys(PMA_FIELDS, "unsupported"),
                  hw_counters={"ip4InOctets": 100, "ip6InOctets": 11, "lifespan": 10})
    tree.add_port("vf0", counters={**NARROW_COUNTS, "link_downed": "N/A (no PMA)"})
    cycle, warnings, _ = read(tree)
    assert counters_of(cycle, "iwarp0-port1") == {
        "total_bytes-ip4InOctets": 100, "total_bytes-ip6InOctets": 11, "total_bytes-rx": 111}
    expected = published(NARROW_COUNTS)
    del expected["errors-link_downed"]
    assert counters_of(cycle, "vf0-port1") == expected
    assert sorted(warnings) == [
        "iwarp0:1: cannot read the error counters in counters/: it does not hold a number",
        "iwarp0:1: cannot read the traffic counters in counters/: it does not hold a number",
        "vf0:1: cannot read counters/link_downed: it does not hold a number"]


def test_one_unreadable_file_costs_only_its_own_series(tree):
    tree.add_port("mana_0", counters={**NARROW_COUNTS, "VL15_dropped": None}, rate=None,
                  hw_counters={"ip4InOctets": 1})
    # A directory opens, and then fails to be read.
    for name in ["counters/VL15_dropped", "rate", "hw_counters/out_of_buffer"]:
        (tree.device("mana_0") / "ports/1" / name).mkdir()
    cycle, warnings, _ = read(tree)
    port = of_instance(cycle, "mana_0-port1")
    assert not {"errors-VL15_dropped", "errors-out_of_buffer", "gauge-link_rate",
                "gauge-link_degraded"} & port.keys()
    assert port["total_bytes-rx"] == 4 * NARROW_COUNTS["port_rcv_data"]
    assert (port["gauge-state"], port["total_bytes-ip4InOctets"]) == (4, 1)
    assert len(warnings) == 3
    assert cycle["host-self/derive-read_errors"] >= 6


def test_a_sum_with_a_part_missing_is_not_sent(tree):
    tree.add_port("irdma0", pma=False, hw_counters={"ip4InOctets": 100, "ip6InOctets": "",
                                                    "ip4OutOctets": 5, "ip6OutOctets": 6})
    cycle, _, _ = read(tree)
    assert "irdma0-port1/total_bytes-rx" not in cycle
    assert cycle["irdma0-port1/total_bytes-tx"] == 11


def test_a_port_without_counters_under_any_name_hides_nothing(tree):
    tree.add_port("aaa_renamed", pma=False, link_layer="Ethernet",
                  hw_counters={"rx_bytes": 123, "tx_bytes": 456, "rx_pkts": 7, "tx_pkts": 8})
    tree.add_port("bare", pma=False, rate=None, lid=None, phys_state=None, link_layer="Unknown")
    tree.add_port("mlx5_0", counters=NARROW_COUNTS)
    cycle, warnings, _ = read(tree)
    assert [cycle[f"aaa_renamed-port1/{series}"] for series in TRAFFIC_SERIES.values()] == [
        123, 456, 7, 8]
    assert of_instance(cycle, "bare-port1") == {"gauge-state": 4, "gauge-link_layer": 0}
    assert counters_of(cycle, "mlx5_0-port1") == published(NARROW_COUNTS)
    assert warnings == []


def test_data_is_in_words_whatever_the_width_and_the_pma_goes_first(tree):
    for name, rate in [("a", "100 Gb/sec (2X HDR)"), ("b", "2.5 Gb/sec (1X SDR)"),
                       ("c", "300 Gb/sec (12X EDR)")]:
        tree.add_port(name, rate=rate, counters={"port_xmit_data": 1000},
                      hw_counters={"tx_bytes": 1})
    cycle, _, _ = read(tree)
    assert [(cycle[f"{name}-port1/total_bytes-tx"], cycle[f"{name}-port1/gauge-link_rate"])
            for name in "abc"] == [(4000, 100e9), (4000, 2.5e9), (4000, 300e9)]


def fnv1a(text):
    value = 0x811c9dc5
    for byte in os.fsencode(text):
        value = (value ^ byte) * 0x01000193 % 2**32
    return f"{value:08x}"


def test_odd_names_stay_apart_and_out_of_the_syntax(tree):
    long_name = "z" * 200
    names = ["Pio Reserved 30", "SwLinkUp,32", "zz zz", "zz,zz", "zz_zz", 'z"\\\n;\udcff',
             long_name, "state", "symbol_error", "hw_symbol_error"]
    tree.add_port("opa.0", pma=False, hw_counters={name: i for i, name in enumerate(names)})
    tree.add_port("opa_0", pma=False)
    cycle, _, _ = read(tree)
    assert cycle["opa_0-port1/gauge-state"] == 4
    assert {value: series.split("-")[1] for series, value in
            counters_of(cycle, f"opa_0_{fnv1a('opa.0')}-port1").items()} == dict(enumerate([
                "Pio_Reserved_30", "SwLinkUp_32", f"zz_zz_{fnv1a('zz zz')}",
                f"zz_zz_{fnv1a('zz,zz')}", "zz_zz", "z_____", f"{'z' * 118}_{fnv1a(long_name)}",
                "hw_state", f"hw_symbol_error_{fnv1a('hw_symbol_error')}", "hw_symbol_error"]))


def test_counters_pinned_from_the_start_are_flagged_without_an_alarm(tree):
    tree.add_port("mlx5_0", counters={"port_xmit_wait": 2**32 - 1, "link_downed": 255,
                                      "port_rcv_data": 2**32 - 1})
    tree.add_port("unused", state="1: DOWN", phys_state="3: Disabled")
    cycle, _, collectd = read(tree)
    assert collectd.history("mlx5_0-port1/errors-link_downed") == [255]
    assert cycle["mlx5_0-port1/count-saturated_counters"] == 2
    assert cycle["mlx5_0-port1/gauge-saturated_port_xmit_wait"] == 1
    # Beside the unicast files, this one has 64 bits and is only passing by.
    assert cycle["mlx5_0-port1/total_bytes-rx"] == 4 * (2**32 - 1)
    assert cycle["unused-port1/gauge-state"] == 1
    assert collectd.notifications == []


def test_the_out_of_tree_drivers_wide_files_are_preferred(tree):
    tree.add_port("mlx4_0", pma=False,
                  counters={"port_rcv_data": 2**32 - 1, "port_xmit_packets": 77,
                            "port_rcv_discards": 3},
                  counters_ext={"port_rcv_data_64": 2**40, "port_xmit_packets_64": 0,
                                "port_xmit_data_64": 9, "port_multicast_rcv_packets": 93})
    cycle, warnings, _ = read(tree)
    assert counters_of(cycle, "mlx4_0-port1") == {
        "total_bytes-rx": 2**42, "total_bytes-tx": 36, "packets-tx": 77,
        "packets-multicast_rcv_packets": 93, "errors-port_rcv_discards": 3}
    assert (cycle["mlx4_0-port1/count-saturated_counters"], warnings) == (0, [])


def test_all_ones_is_no_count_and_totals_fit_63_bits(tree):
    tree.add_port("a", counters={"port_rcv_data": 5, "port_xmit_data": 2**61 + 1},
                  hw_counters={"zz": 5})
    with Collectd(tree.option, interval=0.05) as collectd:
        assert collectd.fresh_cycle()["a-port1/total_bytes-tx"] == 4
        tree.write("a", counters={"port_rcv_data": 2**64 - 1}, hw_counters={"zz": 2**64 - 1})
        assert not {"a-port1/total_bytes-rx", "a-port1/derive-zz"} & collectd.fresh_cycle().keys()
        tree.write("a", counters={"port_rcv_data": 6}, hw_counters={"zz": 6})
        collectd.fresh_cycle()
    assert set(collectd.history("a-port1/total_bytes-rx")) == {20, 24}
    assert set(collectd.history("a-port1/derive-zz")) == {5, 6}


def test_sizes_past_the_limits_are_refused_in_words(tree):
    tree.add_port("many", pma=False, hw_counters={f"zz{i}": i for i in range(4100)})
    tree.add_port("d" * 64)
    tree.add_port("far", port=256)
    with Collectd(tree.option, interval=0.5) as collectd:
        collectd.wait_until(lambda: collectd.count("many-port1/gauge-state") >= 2)
    assert len([series for series in collectd.series() if "/derive-zz" in series]) == 4096
    warnings = [line for line in collectd.warnings() if "limit" in line]
    assert len(warnings) == 3
    for limit in ["4096 counters in a set", "63 characters in a name", "port's number is 255"]:
        assert any(limit in line for line in warnings)


def test_a_host_without_rdma_is_quiet_and_keeps_looking(tree):
    with Collectd(tree.option, interval=0.05) as collectd:
        collectd.wait_cycles(3)
        tree.add_port("late")
        collectd.wait_for("late-port1/gauge-state", 4)
    assert "rdma plugin" not in collectd.log
