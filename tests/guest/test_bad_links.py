# SPDX-License-Identifier: MIT
"""`rdmastat fabric` on what ibsim lacks: ticks, FEC, ports that are not active, and keys."""
from lab.fabric_poller import CRITICAL, UNKNOWN, Verdict, watch_fabric
from lab.rdmastat import rdmastat
from lab.simfabric import SimFabric
from lab.topology import fat_tree


def test_congestion_fec_states_and_a_key(sim):
    with SimFabric(fat_tree(4, 4), sim()) as fabric:
        # A tick is 8 bytes at 200 Gb/s.
        for end, share in [(("leaf0", 3), 0.6), (("leaf1", 1), 0.06), (("leaf1", 2), 0.001)]:
            fabric.counter_rates(*end, port_xmit_wait=int(share * 200e9 / 64))
        fabric.configure("leaf2", 1, state="init")
        fabric.unlink("leaf3", 1)
        fabric.configure("leaf3", 1, disabled=True)
        status, output, _ = watch_fabric("--format", "json", meanwhile=lambda: fabric.add_counters(
            "leaf3", 2, fec_uncorrectable_blocks=400))
        verdict = Verdict(output, fabric.topology)
        assert status == CRITICAL
        assert verdict.findings == [
            ("link_down", "critical", ("leaf2", 1)),
            ("errors_rising", "warning", ("leaf3", 2)),
            ("congested", "warning", ("leaf0", 3)),
            ("link_down", "note", ("leaf3", 1)), ("earlier_errors", "note", ("leaf3", 1)),
            ("congested", "note", ("leaf1", 1))]
        assert "subnet manager has not made it active" in verdict.details[0]["evidence"]
        assert verdict.details[1]["evidence"].startswith("fec_uncorrectable_blocks rose by 400 ")

        fabric.configure(fabric.topology.nodes, m_key=1, m_key_level=2)
        assert "a fabric that needs a key is not supported" in rdmastat(
            "fabric", status=UNKNOWN).stdout
        assert sum(map(fabric.violations, fabric.topology.nodes)) == 1
