# SPDX-License-Identifier: MIT
"""What only a kernel can show of a driver: errors of reads, and MADs that must not be sent."""
import json

from lab import Collectd, run
from lab.rdmastat import rdmastat
from lab.readings import OnDemand

SILENT = {"roce": True, "pma": "narrow", "fail_counters": True, "fail_class_port_info": True}


def test_files_with_no_pma_behind_them_are_no_fault(sim):
    sim("mlx5_0")
    device = sim("qedr0", driver="qede", state="down", phys_state="disabled", **SILENT)
    assert rdmastat("doctor", 0.05).stdout.startswith("RDMA OK")
    with Collectd(interval=0.05) as collectd:
        cycle = collectd.fresh_cycle()
        assert "qedr0-port1/gauge-counter_source" not in cycle
        assert cycle["host-self/derive-read_errors"] == 0
        device.set_pma(port_rcv_data=5)
        device.link_up(fail_counters=False)
        collectd.wait_for("qedr0-port1/total_bytes-rx", 20)
        assert collectd.warnings() == []
        device.set(fail_counters=True)
        collectd.wait_for_log("qedr0:1: cannot read the error counters")


def test_a_pma_that_must_be_there_is_missed_from_the_start(sim):
    sim("mlx5_0", driver="mlx5_core", **SILENT)
    sim("unknown0", **{**SILENT, "roce": False})
    findings = json.loads(rdmastat("doctor", 0.05, "--format=json", status=1).stdout)["findings"]
    assert {each["subject"] for each in findings
            if "cannot read the error counters" in each["evidence"]} == {"mlx5_0:1", "unknown0:1"}


def test_omni_path_is_sent_no_set(sim):
    device = sim("hfi1_0", driver="hfi1")
    device.set_pma(port_rcv_errors=40000, local_link_integrity_errors=500)
    with Collectd("ClearSaturating true", interval=0.05) as collectd:
        collectd.wait_for("hfi1_0-port1/gauge-counter_source", 1)
        collectd.wait_cycles(3)
        assert collectd.latest("hfi1_0-port1/count-saturated_counters") == 0
        assert collectd.warnings() == []
    assert device.queries()["sets"] == 0


def test_a_sum_does_not_jump_when_a_part_comes_late_or_misses_a_reply(sim, tmp_path):
    """An optional counter is the one kind that a reply can be made to lack."""
    late = "rx_rdma_mcast_bytes"
    device = sim("ionic_0", driver="ionic", roce=True, pma=None, optional_counters=[late],
                 counters={"rx_rdma_ucast_bytes": 1000})
    with OnDemand(tmp_path) as stat:
        def total_with(multicast):
            run("rdma", "statistic", "set" if multicast else "unset", "link", "ionic_0/1",
                "optional-counters", *[late] * bool(multicast))
            device.set_counters({late: multicast})
            device.add_counters(rx_rdma_ucast_bytes=1)
            return stat.read("ionic_0").get("rx_bytes")

        assert stat.read("ionic_0")["rx_bytes"] == 1000
        assert [total_with(count) for count in (500, 510, 0, 530)] == [1001, 1012, None, 1034]
