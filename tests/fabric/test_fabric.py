# SPDX-License-Identifier: MIT
"""The group fabric on ibsim with real OpenSM, beside ibnetdiscover and perfquery."""
import collections
import time

import pytest

from lab.diagnostics import DISCARD_DETAILS, RCV_DETAILS
from lab.fabric_poller import ACTIVE, DOWN, Poller, Reading, bits_per_second, links_of
from lab.ibsim import Ibsim
from lab.topology import Topology, fat_tree

ERRORS = ["symbol_error", "link_error_recovery", "link_downed", "port_rcv_errors",
          "port_rcv_remote_physical_errors", "port_rcv_switch_relay_errors", "port_xmit_discards",
          "port_xmit_constraint_errors", "port_rcv_constraint_errors",
          "local_link_integrity_errors", "excessive_buffer_overrun_errors", "VL15_dropped"]


def poller_on(fabric, *words):
    return Poller(fabric, *words, **fabric.popen_arguments())


def report(fabric, *words):
    done = fabric.rdmastat("--collect", "fabric", "--format", "json", *words)
    return Reading(done.stdout, fabric.topology)


def discovered(fabric):
    return links_of(fabric.ibnetdiscover(), fabric.topology)


@pytest.fixture(scope="module")
def large():
    """648 cabled switch ports. Its tests change nothing."""
    with Ibsim(fat_tree(36, 12)) as fabric:
        yield fabric


@pytest.fixture
def small():
    with Ibsim(fat_tree(4, 4, spare_ports=1)) as fabric:
        yield fabric


def test_one_report_has_the_whole_fabric_for_fewer_mads_than_ibnetdiscover(large):
    with large.recording() as theirs:
        links = discovered(large)
    with large.recording() as ours:
        reading = report(large)
    assert len(links) == 648
    assert reading.live_links() == links
    assert len(ours.where(mad_class="smp")) < len(theirs)
    assert ours.by("method").keys() == {"get"}
    assert ours.by("mad_class") == {"smp": reading.own["smps_sent"],
                                    "pma": reading.own["pma_mads_sent"]}
    assert (reading.own["switches"], reading.own["cabled_ports"]) == (18, 648)
    assert {frozenset(values) for values in reading.ports.values()} == {frozenset({
        "link_info", "state", "link_rate", "link_degraded", "rx_bytes", "tx_bytes", "rx_packets",
        "tx_packets", "port_xmit_wait", "errors"})}
    for series in ("errors", "link_degraded", "switch_silent", "switch_lossy", "lost_mads"):
        assert not reading.nonzero(series)


def test_a_steady_cycle_takes_two_mads_a_port_and_a_twentieth(large):
    with poller_on(large) as poller:
        poller.read()
        for _ in range(3):
            reading, mads = poller.record()
            assert len(mads) <= 2.05 * 648
            assert mads.where(mad_class="pma").by("target", "port") == dict.fromkeys(
                reading.ports, 2)


def test_shards_read_each_switch_once(large):
    read, switches = collections.Counter(), collections.Counter()
    for index in range(3):
        with large.recording() as mads:
            reading = report(large, "--fabric-shard", f"{index}=3")
        assert 0 < len(reading.switches) < 18
        assert mads.where(mad_class="pma").by("target").keys() == reading.switches.keys()
        read.update(reading.live_links().items())
        switches.update(reading.switches.keys())
    assert read == dict.fromkeys(links_of(large.topology, large.topology).items(), 1)
    assert switches == dict.fromkeys(large.topology.switches(), 1)


def test_the_rate_is_capped(large):
    began = time.monotonic()
    own = report(large, "--fabric-rate", 1500).own
    assert (own["smps_sent"] + own["pma_mads_sent"] - 10) / (time.monotonic() - began) < 1500


def test_a_port_that_is_not_there_is_explained(large):
    assert report(large, "--fabric-port", "ibsim0:1").own["cabled_ports"] == 648
    done = large.rdmastat("--collect", "fabric", "--format", "json", "--fabric-port", "mlx5_9")
    assert "fabric cannot be collected: libibumad finds no such InfiniBand port" in done.stderr
    assert Reading(done.stdout, large.topology).own["unreadable"] == 1


def test_counters_are_perfquerys_and_outlast_clears(small):
    end = "leaf2", 1
    small.set_counters(*end, **{name: place + 1 for place, name in enumerate(ERRORS)},
                       port_xmit_wait=900, port_xmit_data=2**40, port_rcv_data=2**41,
                       port_xmit_packets=2**33, port_rcv_packets=2**34, malformed_packet_errors=3,
                       looping_errors=5, sw_hoq_lifetime_limit_discards=6)
    with poller_on(small) as poller:
        before = small.perfquery(*end, "-x")
        reading = poller.read()
        ours, after = reading.ports[end], small.perfquery(*end, "-x")
        for series, field, scale in [("tx_bytes", "port_xmit_data", 4),
                                     ("rx_bytes", "port_rcv_data", 4),
                                     ("tx_packets", "port_xmit_packets", 1),
                                     ("rx_packets", "port_rcv_packets", 1)]:
            assert 2**32 < before[field] * scale <= ours[series] <= after[field] * scale
        theirs = {**small.perfquery(*end), **small.perfquery(*end, "-E"),
                  **small.perfquery(*end, "-D")}
        for name in [*ERRORS, "port_xmit_wait", *RCV_DETAILS.values(), *DISCARD_DETAILS.values()]:
            assert ours.get(name, 0) == theirs[name], name
        assert ours["sw_hoq_lifetime_limit_discards"] == 6 and "inactive_discards" not in ours
        assert reading.nonzero("errors") == {end: 78}

        assert not poller.record()[1].where(attribute="PortRcvErrorDetails")
        small.clear_counters(*end)
        poller.read()
        small.set_counters(*end, symbol_error=70000, port_rcv_errors=2, malformed_packet_errors=5)
        reading, mads = poller.record()
        assert mads.where(attribute="PortRcvErrorDetails").by("target", "port") == {end: 1}
        assert reading.ports[end].items() >= {
            "symbol_error": 65536, "port_rcv_errors": 6, "malformed_packet_errors": 5,
            "errors": 78 + 65535 + 2, "saturated_symbol_error": 1, "saturated_counters": 1}.items()
        assert "symbol_error" not in poller.read().ports[end]

    chosen = report(small, "--counter", "link_downed,link_lanes").ports
    assert chosen["leaf0", 1] == {"link_downed": 0, "link_lanes": 4}


def test_degraded_is_below_what_both_ends_have_enabled():
    tree = fat_tree(4, 4)
    tree.set_rate("leaf1", 1, "4xEDR")
    tree.set_rate("leaf2", 3, "1xHDR")
    with Ibsim(tree) as fabric:
        reading = report(fabric)
        assert reading.live_links() == discovered(fabric)
    assert reading.nonzero("link_degraded").keys() == {("leaf1", 1), ("leaf2", 3), ("spine0", 3)}
    assert reading.ports["spine0", 3].items() >= {
        "link_lanes": 1, "link_enabled_lanes": 4,
        "link_enabled_rate": bits_per_second("4xHDR")}.items()


def test_cables_that_are_pulled_put_back_moved_and_added(small):
    with poller_on(small) as poller:
        first = poller.read()

        small.unlink("leaf3", 1)
        reading, mads = poller.record()
        assert reading.live_links() == discovered(small)
        assert reading.ports["leaf3", 1].items() >= {"state": DOWN, "link_downed": 1}.items()
        assert "link_rate" not in reading.ports["leaf3", 1]
        assert reading.far_ends == first.far_ends
        assert len(mads.where(mad_class="smp")) < first.own["smps_sent"] / 2
        # A newcomer cannot know the far end, but sees that there was one.
        assert report(small).ports["leaf3", 1]["state"] == DOWN

        small.relink("leaf3", 1)
        assert poller.read().live_links() == first.live_links()

        # Most routes lead over this cable.
        small.unlink("leaf0", 3)
        reading = poller.read()
        assert reading.live_links() == discovered(small)
        assert reading.ports["leaf0", 3]["state"] == reading.ports["spine0", 1]["state"] == DOWN
        small.relink("leaf0", 3)

        for end in [("leaf1", 1, "leaf2", 5), ("spine1", 4, "spine0", 5)]:
            small.move(*end)
            links = discovered(small)
            poller.read_until(lambda reading: reading.live_links() == links, 2)
            assert poller.read().ports.keys() == links.keys()

        small.link("leaf0", 5, "leaf1", 5)
        links = discovered(small)
        reading = poller.read_until(lambda reading: reading.live_links() == links, 2)
        assert not reading.nonzero("switch_silent") and not reading.nonzero("lost_mads")


def test_a_switch_that_comes_and_goes():
    tree = fat_tree(4, 2, spare_ports=1)
    tree.switch("annex", 4)
    tree.adapter("lodger")
    tree.cable("annex", 1, "lodger", 1)
    tree.cable("annex", 2, "leaf1", 5)
    with Ibsim(tree) as fabric:
        fabric.unlink("leaf1", 5)
        with poller_on(fabric) as poller:
            assert "annex" not in poller.read().switches
            fabric.relink("leaf1", 5)
            links = discovered(fabric)
            poller.read_until(lambda reading: reading.live_links() == links, 2)

            fabric.unlink("leaf1", 5)
            for _ in range(3):
                reading = poller.read()
                assert reading.nonzero("switch_silent").keys() == {"annex"}
                assert reading.ports["annex", 1] == {"link_info": 1}
                assert reading.ports["leaf1", 5]["state"] == DOWN
            fabric.link("annex", 3, "leaf0", 5)
            links = discovered(fabric)
            poller.read_until(lambda reading: reading.live_links() == links, 3)
            assert poller.log.count("fabric: annex is silent") == 1
            assert "fabric: annex answers again" in poller.log


def test_a_switch_that_is_replaced_is_not_dropped_without_a_word():
    tree = fat_tree(4, 2, spare_ports=1)
    for name, leaf in ("old", "leaf0"), ("new", "leaf1"):
        tree.switch(name, 4)
        tree.cable(name, 1, leaf, 5)
    with Ibsim(tree) as fabric:
        fabric.unlink("leaf1", 5)
        with poller_on(fabric) as poller:
            assert "old" in poller.read().switches
            fabric.move("old", 1, "new", 1)
            poller.read_until(
                lambda reading: reading.switches.keys() & {"old", "new"} == {"new"}, 3)
            assert poller.log.count("is no longer reported") == 1
            assert "fabric: old is no longer reported: its cables lead to other nodes" in poller.log


def test_the_walk_stops_where_most_nodes_do_not_answer():
    with Ibsim(fat_tree(24, 2)) as fabric:
        silent = fabric.topology.adapters()[2:] + fabric.topology.switches()[1:]
        for name in silent:
            fabric.lose(name)
        with poller_on(fabric) as poller:
            with fabric.recording() as mads:
                for _ in range(3):
                    reading = poller.read()
            assert sum(mad.target in silent for mad in mads) == 8
            assert reading.own["silent_peers"] == 22
            assert poller.log.count("most nodes do not answer, so further ones are not tried") == 1


def test_no_total_takes_in_another_switchs_counts_when_lids_change(small):
    counts = {(name, 1): 10 ** place % 65521
              for place, name in enumerate(small.topology.switches())}
    for end, count in counts.items():
        small.set_counters(*end, symbol_error=count)
    with poller_on(small) as poller:
        assert poller.read().nonzero("symbol_error") == counts
        # First each old LID answers for another switch, and then one answers for none.
        for lids in (None, {"leaf2": 900}):
            small.renumber(lids)
            counts["leaf2", 1] += 1
            small.set_counters("leaf2", 1, symbol_error=counts["leaf2", 1])
            for _ in range(2):
                reading = poller.read()
                assert reading.nonzero("symbol_error") == counts
                assert len(reading.column("errors")) == 24


def test_a_silent_switch_is_reported_and_asked_little(small):
    with poller_on(small) as poller:
        first = poller.read()
        small.lose("leaf2")
        for _ in range(5):
            reading, mads = poller.record()
            assert reading.nonzero("switch_silent").keys() == {"leaf2"}
            assert reading.far_ends == first.far_ends
            assert reading.column("errors").keys() == {
                end for end in first.ports if end.name != "leaf2"}
        assert len(mads.where(target="leaf2")) == 1
        small.lose("leaf2", 0)
        assert poller.read().live_links() == first.live_links()

    small.lose("leaf2")
    reading = report(small)
    assert reading.nonzero("peer_silent").keys() == {("spine0", 3), ("spine1", 3)}
    assert reading.own["silent_peers"] == 2


def test_the_limit_on_hops_is_told():
    chain = Topology()
    for number in range(65):
        chain.switch(f"link{number}", 3)
        if number:
            chain.cable(f"link{number - 1}", 2, f"link{number}", 1)
    # The subnet manager is in the middle, where it reaches all.
    for name, number in [("manager", 32), ("poller", 0)]:
        chain.adapter(name)
        chain.cable(name, 1, f"link{number}", 3)
    with Ibsim(chain) as fabric:
        done = fabric.rdmastat("--collect", "fabric", "--format", "json")
    reading = Reading(done.stdout, chain)
    assert "what lies beyond link62 port 2 is not read: the limit is 63 hops" in done.stderr
    assert reading.switches.keys() == {f"link{number}" for number in range(63)}
    assert reading.nonzero("peer_silent").keys() == {("link62", 2)}


def test_collectd(small):
    with small.collectd('Collect "fabric"\nCollectInterval "fabric" 0.2') as collectd:
        collectd.wait_for("fabric-leaf3-port1/errors-sum", 0)
        assert collectd.count("fabric-leaf3-port1/errors-symbol_error") == 0
        small.set_counters("leaf3", 1, symbol_error=7)
        collectd.wait_for("fabric-leaf3-port1/errors-symbol_error", 7)
        small.unlink("leaf3", 1)
        collectd.wait_for("fabric-leaf3-port1/gauge-state", DOWN)
        collectd.wait_for("fabric-leaf3-port1/errors-sum", 8)
        collectd.wait_for("host-fabric/count-cabled_ports", 24)
    guid = small.topology.nodes["host6"].guid
    assert collectd.latest(f"fabric-leaf3-port1/gauge-link_host6_mlx5_0_port1_{guid:#018x}") == 1
    assert collectd.latest("fabric-leaf3-port2/gauge-state") == ACTIVE
    assert collectd.latest("fabric-leaf3/gauge-switch_silent") == 0
    assert collectd.latest("fabric-leaf0-port2/total_bytes-rx") > 0
    assert collectd.warnings() == []


def test_collectd_tells_switches_apart_that_have_one_series_each(small):
    with small.collectd('Collect "fabric"\nCounter "switch_silent" "switches"') as collectd:
        collectd.wait_for("host-fabric/count-switches", 6)
    assert {series for series in collectd.series() if series.startswith("fabric-")} == {
        f"fabric-{name}/gauge-switch_silent" for name in small.topology.switches()}


def test_collectd_stops_in_the_middle_of_a_walk(large):
    with large.collectd('Collect "fabric"\nFabricRate 1') as collectd:
        collectd.wait_cycles(3)
    assert not any(series.startswith("fabric-") for series in collectd.series())
    assert collectd.warnings() == []


def test_a_port_takes_less_than_two_kibibytes(large, small):
    def held_by_collectd(fabric):
        """Of its own data; one series is enough to show that a reading is done."""
        options = 'Collect "fabric"\nCollectInterval "fabric" 0.2\nCounter "cabled_ports"'
        with fabric.collectd(f"{options}\nFabricRate 100000") as collectd:
            collectd.wait_cycles(2, "host-fabric/count-cabled_ports")
            with open(f"/proc/{collectd.pid}/smaps_rollup") as file:
                return next(int(line.split()[1]) for line in file if line.startswith("Anonymous:"))

    assert held_by_collectd(large) - held_by_collectd(small) < 2 * (648 - 24)
