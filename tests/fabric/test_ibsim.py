# SPDX-License-Identifier: MIT
"""The host's fabric is what it was told to be, as infiniband-diags see it."""
import pytest

from lab.ibsim import Ibsim
from lab.topology import Topology, fat_tree


def assert_discovered(fabric):
    found = fabric.ibnetdiscover()
    assert found.far_ends == fabric.topology.far_ends
    assert found.rates == fabric.topology.rates
    assert found.lids == {name: fabric.lid(name) for name in fabric.topology.nodes}
    return found


def test_descriptions_rates_counters_and_changes():
    tree = fat_tree(4, 4, spare_ports=2)
    tree.describe("leaf1", b'a"b\nc\xff'.ljust(64, b"x"))
    tree.describe("leaf2", "leaf3")
    tree.set_rate("leaf0", 3, "1xHDR")
    tree.set_rate("leaf1", 3, "4xQDR")
    with Ibsim(tree) as fabric:
        descriptions = assert_discovered(fabric).descriptions
        assert descriptions["leaf1"] == 'a"b c '.ljust(64, "x")
        assert descriptions["leaf2"] == descriptions["leaf3"]
        assert "4X" in fabric.smpquery("portinfo", "leaf0", 3)["LinkWidthEnabled"]
        assert "53.125" in fabric.smpquery("portinfo", "leaf1", 3)["LinkSpeedExtEnabled"]

        fabric.set_counters("leaf2", 1, symbol_error=70000, unicast_rcv_packets=2**40,
                            malformed_packet_errors=3)
        assert fabric.perfquery("leaf2", 1, "-x")["unicast_rcv_packets"] == 2**40
        assert fabric.perfquery("leaf2", 1, "-E")["malformed_packet_errors"] == 3
        assert fabric.ibqueryerrors() == {("leaf2", 1): {"symbol_error": 65535}}
        fabric.clear_counters("leaf2", 1)

        fabric.unlink("leaf3", 1)
        assert "host6" not in fabric.ibnetdiscover().lids
        fabric.relink("leaf3", 1)
        assert fabric.ibqueryerrors() == {("leaf3", 1): {"link_downed": 1},
                                          ("host6", 1): {"link_downed": 1}}
        fabric.move("leaf3", 2, "leaf2", 5)
        fabric.link("leaf3", 5, "leaf2", 6)
        old_lid = fabric.lid("leaf1")
        fabric.renumber()
        found = assert_discovered(fabric)
        assert found.far_ends["host7", 1] == ("leaf2", 5)
        assert found.rates["leaf3", 5] == "4xHDR"
        assert found.lids["leaf0"] == old_lid

        fabric.lose("leaf1", attribute="PortCountersExtended")
        assert fabric.perfquery("leaf1", 1)["PortSelect"] == 1
        with pytest.raises(AssertionError, match="perfextquery"):
            fabric.perfquery("leaf1", 1, "-x")


def test_recording_agrees_with_the_packets_that_ibsim_counts():
    with Ibsim(fat_tree(4, 8)) as fabric:
        before = fabric.perfquery("host1", 1, "-x")["port_xmit_packets"]
        with fabric.recording() as mads:
            assert_discovered(fabric)
            fabric.perfquery("core0", 2)
        sent = fabric.perfquery("host1", 1, "-x")["port_xmit_packets"] - before
        assert len(mads) - len(mads.where(target="host1")) == sent
        assert mads.where(attribute="NodeDescription").by("target") == dict.fromkeys(
            fabric.topology.nodes, 1)
        assert mads.where(mad_class="pma").by("method", "attribute", "target", "port") == {
            ("get", "ClassPortInfo", "core0", 2): 1, ("get", "PortCounters", "core0", 2): 1}


def test_collectd_sees_the_local_port_of_its_own_fabric():
    pair = Topology("2xEDR")
    pair.adapter("manager")
    pair.adapter("node")
    pair.switch("switch")
    pair.cable("manager", 1, "switch", 1)
    pair.cable("node", 1, "switch", 7)
    with Ibsim(pair) as fabric, Ibsim(pair) as other:
        fabric.set_counters("node", 1, symbol_error=7)
        other.set_counters("node", 1, symbol_error=9)
        assert " 50G " in other.rdmastat(local_port=True).stdout
        with fabric.collectd(local_port=True) as collectd:
            collectd.wait_for("ibsim0-port1/errors-symbol_error", 7)
            fabric.unlink("switch", 7)
            collectd.wait_for_notification("(?i)down")
