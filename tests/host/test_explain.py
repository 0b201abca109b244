# SPDX-License-Identifier: MIT
"""`explain` and `series` know what can be published, under each of its names, and nothing else."""
import json
import re

import pytest

from lab import Collectd
from lab.rdmastat import rdmastat

EVERY_GROUP = "--collect=port,driver,resources,rds,cm,jobs,mad,completions,info"


@pytest.fixture
def empty(tree):
    return f"--sysfs-root={tree.root}"


@pytest.fixture
def node(tree):
    tree.add_port("efa_0", counters={"link_downed": 255},
                  hw_counters={"rx_bytes": 1, "RNR sent": 2, "banana_error": 3, "state": 4})
    tree.write("efa_0", None, fw_ver="1.2", hw_counters={"keep_alive_rcvd": 5, "reg_mr_err": 6})
    return f"--sysfs-root={tree.root}"


def given(field, root, *names):
    # Each name is compared with every series, so all of them in one call take seconds.
    text = "".join(rdmastat(root, "explain", *names[start:start + 50]).stdout
                   for start in range(0, len(names), 50))
    return set(re.findall(rf"^  {field} +(\S+)", text, re.M))


def families(*flags):
    return json.loads(rdmastat(*flags, "series", "--format=json").stdout)["families"]


def test_what_a_host_publishes_is_explained_and_listed_under_the_same_names(tree, node):
    with Collectd(tree.option, interval=0.05) as collectd:
        collectd.fresh_cycle()
    flat = {series.split("/")[1] for series in collectd.series()}
    lines = re.findall(r"^rdma_.*", rdmastat(node, "--format=prometheus").stdout, re.M)
    labelled = {re.match(r"\w+", line)[0] for line in lines}
    assert {"errors-banana_error", "gauge-firmware_1_2", "derive-hw_state"} < flat
    assert "rdma_device_reg_mr_err_total" in labelled

    assert given("collectd", node, *(f"n/rdma-{series}" for series in collectd.series())) == flat
    assert {name.split("{")[0] for name in given("prometheus", node, *lines)} == labelled
    listed = families(node)
    assert flat - {family.get("collectd") for family in listed} == {"gauge-firmware_1_2"}
    assert labelled <= {family["prometheus"] for family in listed}


def test_all_that_series_lists_is_explained(empty):
    listed = families(empty, EVERY_GROUP)
    flat = {family["collectd"] for family in listed if "collectd" in family}
    assert len(flat) > 400 and given("collectd", empty, *flat) == flat
    assert len(rdmastat(empty, EVERY_GROUP, "series").stdout.splitlines()) == len(listed) + 1
    assert {family["group"] for family in families(empty, "--collect=mad")} == {"mad", "self"}


@pytest.mark.parametrize("name, flat", [
    ("SymbolErrorCounter", "errors-symbol_error"), ("PortXmitPkts", "packets-tx"),
    ("port_rcv_data_64", "total_bytes-rx"), ("VL15Dropped", "errors-VL15_dropped"),
    ("collectd.node1.rdma-mlx5_0-port1.errors-link_downed", "errors-link_downed"),
    ("collectd.node1.rdma.mlx5_0-port1.packets.rx", "packets-rx"),
    ('collectd_rdma_total_bytes_total{rdma="mlx5_0-port1",type="tx"}', "total_bytes-tx"),
    ('rdma_port_saturated{device="a",counter="link_downed"}', "gauge-saturated_link_downed"),
    ("rdma_port.link_rate", "gauge-link_rate"), ("firmware", "gauge-firmware_{firmware}"),
    ("rdma_mad_tx_sa_get_table_total", "packets-mad_tx_sa_get_table"),
    ("mad_rx_error_subn_directed_status_0x4000", "errors-mad_rx_error_subn_directed_status_0x4000"),
    ("mad_tx_failed_cm_loc_qp_op_err", "errors-mad_tx_failed_cm_loc_qp_op_err"),
    ("nfs_client_local_inv_rem_op_err_vendor_0xf9",
     "errors-nfs_client_local_inv_rem_op_err_vendor_0xf9"),
    ("connections_tcp_down", "count-connections_tcp_down"),
    ("cm_tx_retries_dreq", "packets-cm_tx_retries_dreq"), ("ib_packets-discards", "under"),
    ("node1.infiniband-mlx5_0_1.ib_packets-errors.rx", "under"),
    ("node1.infiniband.mlx5_0_1.ib_errors.symbol_errors", "under"),
    ("collectd_infiniband_ib_octets_rx_total", "under"), ("board_id", "gauge-board_{board}"),
    ("node1.rdma-mlx5_0-port1.errors-symbol_error.value", "errors-symbol_error"),
    ("SymbolErrorCounter:......0", "errors-symbol_error")])
def test_spellings(empty, name, flat):
    assert given("collectd", empty, name) == {flat}


@pytest.mark.parametrize("name, family", [
    ("keep_alive_rcvd", "rdma_device_keep_alive_rcvd_total"),
    ("mad_dropped_events", "rdma_mad_dropped_events_total"),
    ("firmware", 'rdma_firmware_info{firmware="..."}')])
def test_a_devices_series_has_the_devices_name_in_prometheus(empty, name, family):
    assert given("prometheus", empty, name) == {family}


@pytest.mark.parametrize("name", """
    banana_error symbol_errors saturated_qp saturated_unicast_rcv_packets job_symbol_error
    job_qp_busy job_sq_num_lle gauge-symbol_error total_bytes-port_rcv_data cm_tx_msgs_banana
    rdma_driver_keep_alive_rcvd_total rdma_driver_symbol_error_total mad_tx_a_b
    mad_tx_perf_get_table mad_tx_class_0x04_get mad_tx_failed_cm_success connections_a_b
    smb_client_failed nfs_client_read_rem_op_err_vendor_0x0 nfs_client_send_rem_op_err_vendor_0x01
    ib_packets-bananas node1.infiniband-a_1.ib_bananas.rx driver_banana board_error
    optics_bias_lane9 optics_out_of_range_banana optics_out_of_range_supply_lane1
    eth_pause_frames_rx_prio9 eth_port_discards_up""".split())
def test_what_nothing_publishes_is_unknown(empty, name):
    done = rdmastat(empty, "explain", name, status=1)
    assert not done.stdout and name in done.stderr


def test_a_name_that_only_a_pattern_types_is_known_where_the_host_has_it(node):
    assert "this host has it" in rdmastat(node, "explain", "banana_error").stdout
    assert "banana_error" in rdmastat(node, "explain", "banana_eror", status=1).stderr


def test_the_hosts_own_names_keep_their_meaning(tree, node):
    tree.add_port("opa", hw_counters={"TxWords": 1, "RxWords": 1, "DRIVER_EgrBufFull": 2})
    assert "value times 4" in rdmastat(node, "explain", "TxWords").stdout
    assert given("collectd", node, "DRIVER_EgrBufFull") == {"errors-DRIVER_EgrBufFull"}
    assert given("prometheus", node, "firmware_1_2") == {'rdma_firmware_info{firmware="1.2"}'}
