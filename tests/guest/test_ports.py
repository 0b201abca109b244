# SPDX-License-Identifier: MIT
"""Every kind of port gives the counts that were set, and that other tools read."""
import os
import re

from lab import (PMA_FIELDS, Collectd, perfquery, rdma_resource, rdma_statistic, run,
                 sysfs_counters)
from lab.common import helper, unload_all_rdma
from lab.expected import (CAST_FIELDS, NARROW_COUNTS, TRAFFIC_SERIES, WIDE_COUNTS, counters_of,
                          of_instance, published)

MAD, SYSFS = 1, 2
NARROW_FIELDS = [name for name in PMA_FIELDS if name not in CAST_FIELDS]
# For each kind of agent: the fields that it has, and those of them that have 64 bits.
KINDS = {
    "narrow": (NARROW_FIELDS, []),
    "no_ietf": (NARROW_FIELDS, list(TRAFFIC_SERIES)),
    "extended": (PMA_FIELDS, [*TRAFFIC_SERIES, *CAST_FIELDS]),
    "wide_errors": (PMA_FIELDS, PMA_FIELDS),
}


def add_each_kind(sim, wide_errors):
    """Returns the counts that each device was given."""
    counts = {}
    for kind, (fields, wide) in KINDS.items():
        wide = wide if wide_errors or kind != "wide_errors" else KINDS["extended"][1]
        counts[kind] = {name: (WIDE_COUNTS if name in wide else NARROW_COUNTS)[name]
                        for name in fields}
        sim(kind, pma=kind, ports=2).set_pma(counts[kind], port=2)
    return counts


def sources(cycle):
    return {series.split("/")[0]: value for series, value in cycle.items()
            if series.endswith("/gauge-counter_source")}


def test_each_kind_of_port_by_mad(sim):
    counts = add_each_kind(sim, wide_errors=True)
    with Collectd() as collectd:
        cycle = collectd.fresh_cycle()
    assert collectd.warnings() == []
    assert list(sources(cycle).values()) == [MAD] * 8
    for kind, (fields, wide) in KINDS.items():
        assert counters_of(cycle, f"{kind}-port2") == published(counts[kind])
        assert counters_of(cycle, f"{kind}-port1") == published(dict.fromkeys(fields, 0))
        extended = perfquery(kind, 2, extended=True) if wide else {}
        independent = {**perfquery(kind, 2), **{name: extended[name] for name in wide}}
        assert counters_of(cycle, f"{kind}-port2") == published(independent)


def test_each_kind_of_port_by_sysfs(sim):
    counts = add_each_kind(sim, wide_errors=False)
    with Collectd('PortCounterSource "sysfs"') as collectd:
        cycle = collectd.fresh_cycle()
        assert not [path for path in collectd.descriptors() if "umad" in path]
    assert list(sources(cycle).values()) == [SYSFS] * 8
    for kind in KINDS:
        assert counters_of(cycle, f"{kind}-port2") == published(counts[kind])
        assert counters_of(cycle, f"{kind}-port2") == published(sysfs_counters(kind, 2))


def test_state_driver_counters_and_resources(sim):
    port_counters = {"out_of_buffer": 11, "rx_write_requests": 12, "link_downed": 13,
                     "RNR sent": 14, "active_qps": 15}
    device = sim("mlx5_0", driver="bnxt_en", counters=port_counters, user_verbs=True,
                 device_counters={"keep_alive_rcvd": 16}, lid=0xbffe, width="2x", speed="HDR")
    device.set_pma(link_downed=2)
    device.hold_verbs(qps=5, cqs=3, mrs=2)
    with Collectd() as collectd:
        cycle = collectd.fresh_cycle()
        # They do unless the machine is so busy that reading them takes more than a moment.
        collectd.wait_until(lambda: set.intersection(*(
            {sample.time for sample in collectd.samples(series)}
            for series in cycle if series.startswith("mlx5_0"))), "values that share one time")
    port = of_instance(cycle, "mlx5_0-port1")
    assert {name: value for name, value in port.items() if name.startswith(("gauge", "count"))} == {
        "gauge-state": 4, "gauge-phys_state": 5, "gauge-lid": 0xbffe, "gauge-link_layer": 1,
        "gauge-counter_source": MAD, "gauge-link_rate": 100e9, "gauge-link_lanes": 2,
        "gauge-link_degraded": 0, "count-saturated_counters": 0, "count-active_qps": 15}
    assert rdma_statistic("mlx5_0") == port_counters
    assert (port["errors-out_of_buffer"], port["derive-rx_write_requests"]) == (11, 12)
    assert (port["errors-hw_link_downed"], port["errors-link_downed"]) == (13, 2)
    assert [value for name, value in port.items() if name.endswith("-RNR_sent")] == [14]
    resources = {f"count-{name}": count for name, count in rdma_resource("mlx5_0").items()}
    assert resources["count-qp"] == 7
    assert of_instance(cycle, "mlx5_0") == {**resources, "derive-keep_alive_rcvd": 16}


def test_soft_roce_with_real_traffic(rxe):
    with Collectd() as collectd:
        before = collectd.wait_for("rxe0-port1/packets-tx")
        rxe.traffic(20)
        statistic = collectd.wait_until(lambda: settled_statistic(collectd), "idle counters")
        port = of_instance(collectd.fresh_cycle(), "rxe0-port1")
    assert port["packets-tx"] == statistic["sent_pkts"] >= before + 80
    assert port["packets-rx"] == statistic["rcvd_pkts"]
    assert port["gauge-link_layer"] == 2
    assert not {"total_bytes-rx", "gauge-lid", "gauge-counter_source"} & port.keys()
    by_name = {series.split("-")[1].removeprefix("hw_"): value for series, value in port.items()}
    assert {name: by_name[name] for name in statistic} == statistic
    assert collectd.warnings() == []


def settled_statistic(collectd):
    before = rdma_statistic("rxe0")
    collectd.wait_cycles(2)
    return before == rdma_statistic("rxe0") and before


def test_auto_keeps_mads_to_ports_where_they_mean_this_function(sim):
    devices = [
        sim("plain", full_pkey_index=3), sim("roce", roce=True), sim("parent", sriov_numvfs=1),
        sim("child", physfn="parent"), sim("limited", full_pkey_index=None),
        sim("waiting", state="init", lid=0), sim("a_name_too_long_for_libibumad"),
    ]
    for device in devices:
        device.set_pma(port_rcv_data=1000)
        device.qp1_offsets(port_rcv_data=5000)
    with Collectd('VirtualFunctions "all"') as collectd:
        cycle = collectd.fresh_cycle()
    assert collectd.warnings() == []
    assert "ibwarn" not in collectd.log
    assert devices[0].mad_pkey_index() == 3
    for device in devices:
        by_mad = device.name == "plain"
        assert sources(cycle)[f"{device.name}-port1"] == (MAD if by_mad else SYSFS)
        assert cycle[f"{device.name}-port1/total_bytes-rx"] == (24000 if by_mad else 4000)
        assert bool(device.queries()["qp1_mads"]) == by_mad

    with Collectd('VirtualFunctions "all"\nPortCounterSource "mad"\nPort "/^(parent|child|roce):/"'
                  ) as collectd:
        assert sources(collectd.fresh_cycle()) == {
            "parent-port1": MAD, "child-port1": MAD, "roce-port1": SYSFS}
    assert collectd.warnings() == [
        "roce:1: PortCounterSource is mad, but MADs need an InfiniBand link; using sysfs"]


def test_virtual_functions(sim):
    sim("parent", sriov_numvfs=2)
    child = sim("child", physfn="parent", counters={"out_of_buffer": 1})
    sim("fed", physfn="parent", pma=None, counters={"rx_bytes": 7, "out_of_buffer": 1})
    with Collectd() as collectd:
        cycle = collectd.fresh_cycle()
    assert set(of_instance(cycle, "child-port1")) == {"gauge-state", *TRAFFIC_SERIES.values()}
    assert of_instance(cycle, "fed-port1") == {"gauge-state": 4, "total_bytes-rx": 7}
    assert of_instance(cycle, "child") == {}
    assert child.queries()["stats"] == 1

    before = child.driver_queries()
    with Collectd('VirtualFunctions "none"') as collectd:
        assert collectd.fresh_cycle()["host-self/count-devices"] == 1
    assert child.driver_queries() == before


def test_omni_path_counts_flits_whatever_the_device_is_called(sim):
    sim("mlx5_9", driver="hfi1").set_pma(port_xmit_data=1000)
    sim("hfi1_0", driver="mlx5_core").set_pma(port_xmit_data=1000)
    with Collectd() as collectd:
        cycle = collectd.fresh_cycle()
    assert cycle["mlx5_9-port1/total_bytes-tx"] == 8000
    assert cycle["hfi1_0-port1/total_bytes-tx"] == 4000


def test_a_wait_counter_that_the_agent_disowns_is_not_zero(sim):
    sim(xmit_wait=False, ports=2).set_pma(port_xmit_wait=9, port=2)
    with Collectd() as collectd:
        cycle = collectd.fresh_cycle()
    assert "sim0-port1/derive-port_xmit_wait" not in cycle
    assert cycle["sim0-port2/derive-port_xmit_wait"] == 9


def test_a_reply_too_large_for_netlink_comes_from_sysfs(sim):
    counters = {f"RcvHdrOvr{i}": 1000 + i for i in range(160)}
    sim(roce=True, pma=None, counters=counters)
    with Collectd() as collectd:
        port = counters_of(collectd.fresh_cycle(), "sim0-port1")
    assert {series.split("-")[1]: value for series, value in port.items()} == counters
    assert collectd.warnings() == []


def test_a_device_that_is_not_selected_is_left_alone(sim, tmp_path):
    sim("wanted", ports=2)
    other = sim("unwanted", counters=["out_of_buffer"], device_counters=["keep_alive_rcvd"])
    before = other.queries()
    trace = tmp_path / "trace"
    with Collectd('Port "wanted:2"', prefix=["strace", "-f", "-e", "openat", "-o", trace],
                  env={"ASAN_OPTIONS": "detect_leaks=0"}) as collectd:
        cycle = collectd.fresh_cycle()
    assert {series.split("/")[0] for series in cycle} == {"wanted", "wanted-port2", "host-self"}
    assert other.queries() == before
    assert "infiniband/wanted/" in trace.read_text()
    assert "infiniband/unwanted" not in trace.read_text()


def test_unprivileged_user(sim):
    sim(counters={"out_of_buffer": 3}, optional_counters=["cc_rx_ce_pkts"]).set_pma(NARROW_COUNTS)
    with Collectd('OptionalCounter "*"', user="nobody") as collectd:
        cycle = collectd.fresh_cycle()
    assert sources(cycle) == {"sim0-port1": SYSFS}
    assert counters_of(cycle, "sim0-port1") == {**published(NARROW_COUNTS),
                                                "errors-out_of_buffer": 3}
    assert cycle["sim0/count-qp"] == 2
    warning, = collectd.warnings()
    assert re.match("sim0:1: cannot switch optional counters on: .*CAP_NET_ADMIN", warning)


def test_another_network_namespace(sim, netns):
    sim(counters={"out_of_buffer": 3}).set_pma(NARROW_COUNTS)
    assert "counters" not in run("ip", "netns", "exec", netns, "ls",
                                 "/sys/class/infiniband/sim0/ports/1")
    with Collectd(netns=netns) as collectd:
        cycle = collectd.fresh_cycle()
    assert counters_of(cycle, "sim0-port1") == {**published(NARROW_COUNTS),
                                                "errors-out_of_buffer": 3}
    assert (cycle["sim0-port1/gauge-link_rate"], cycle["sim0/count-qp"]) == (100e9, 2)
    assert collectd.warnings() == []


def test_a_kernel_without_rdma_netlink(sim):
    device = sim(counters={"out_of_buffer": 3}, lid=9)
    device.set_pma(NARROW_COUNTS)
    with Collectd(prefix=[helper("without_netlink")]) as collectd:
        cycle = collectd.fresh_cycle()
        device.rename("renamed")
        collectd.wait_for("renamed-port1/errors-out_of_buffer", 3)
    assert collectd.log.count("RDMA netlink is not available") == 1
    assert counters_of(cycle, "sim0-port1") == {**published(NARROW_COUNTS),
                                                "errors-out_of_buffer": 3}
    assert (cycle["sim0-port1/gauge-lid"], sources(cycle)) == (9, {"sim0-port1": MAD})
    assert collectd.notifications == []


def test_without_rdma_it_is_quiet_loads_nothing_and_keeps_looking(sim):
    unload_all_rdma()
    modules = run("cut", "-d ", "-f1", "/proc/modules")
    with Collectd() as collectd:
        collectd.wait_cycles(3)
        assert collectd.latest("host-self/count-devices") == 0
        assert run("cut", "-d ", "-f1", "/proc/modules") == modules
        device = sim()
        collectd.wait_for("sim0-port1/gauge-counter_source", MAD)
        assert not re.search("rdma plugin", collectd.log)

        # With the last device, netlink and umad are let go.
        device.remove()
        collectd.wait_for("host-self/count-devices", 0)
        collectd.wait_cycles(2)
        unload_all_rdma()
        collectd.wait_cycles(2)
        assert not os.path.exists("/sys/module/ib_core")
