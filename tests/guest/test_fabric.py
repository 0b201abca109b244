# SPDX-License-Identifier: MIT
"""The group fabric through the real ib_umad, on a fabric with delay, queues, loss and keys."""
import pytest

from lab.collectd import Collectd
from lab.fabric_poller import DOWN, Poller, links_of
from lab.simfabric import SimFabric
from lab.topology import DEVICE_IDS, Topology, fat_tree

KEY = {"m_key": 0x5ec2e75ec2e75ec2, "m_key_level": 2}


def all_links(fabric):
    return links_of(fabric.topology, fabric.topology)


def ports_of(fabric, *switches):
    return {end for end in fabric.topology.switch_ports() if end.name in switches}


def test_many_switches_at_once_and_each_gently(sim):
    with SimFabric(fat_tree(36, 12), sim(), delay=0.001, queue=4) as fabric, \
            Poller(fabric, "--counter", "link_info,link_rate,state,fec_corrected_blocks") as poller:
        reading, walk = poller.record()
        assert reading.live_links() == all_links(fabric)
        assert len(reading.column("fec_corrected_blocks")) == 648
        assert walk.by("method", "outcome").keys() == {("get", "answered")}
        assert walk.where(mad_class="smp").most_in_flight() <= 4

        # Longer than any machine takes to fill the window.
        fabric.configure(fabric.topology.switches(), delay=0.08, queue=2)
        reading, mads = poller.record()
        assert len(mads) <= 1.05 * 648
        assert mads.where(attribute="PortCountersExtended").by("target", "port") == dict.fromkeys(
            reading.ports, 1)
        assert mads.where(attribute="PortExtendedSpeedsCounters")
        assert mads.by("outcome").keys() == {"answered"}
        assert mads.where(mad_class="pma").most_in_flight() > len(fabric.topology.switches())


def test_the_window_is_bounded_however_many_switches_there_are(sim):
    star = Topology()
    star.switch("hub", 82)
    for number in range(82):
        name = f"node{number}"
        (star.adapter if number < 2 else star.switch)(name, 1)
        star.cable(name, 1, "hub", number + 1)
    with SimFabric(star, sim()) as fabric, Poller(fabric, "--counter", "errors") as poller:
        poller.read()
        fabric.configure(star.switches()[1:], delay=0.05)
        reading, mads = poller.record()
        assert len(reading.ports) == 162
        assert mads.where(mad_class="pma").most_in_flight() <= 64
        assert mads.where(mad_class="smp").most_in_flight() == 4


def test_kinds_of_switch(sim):
    tree = fat_tree(4, 4)
    for name, device_id in [("leaf1", DEVICE_IDS["Switch-IB 2"]), ("leaf2", 0x1234)]:
        tree.nodes[name] = tree.nodes[name]._replace(device_id=device_id)
    tree.set_rate("leaf1", 1, "4xEDR")
    tree.set_rate("leaf3", 1, "2xHDR")
    with SimFabric(tree, sim(), m_key=KEY["m_key"]) as fabric, Poller(fabric) as poller:
        fabric.configure("leaf2", pma="narrow", fec=None, details=False, redirect="lid")
        fabric.configure("spine0", redirect="qp")
        fabric.configure("spine1", redirect="loop")
        # A slower adapter is no fault.
        fabric.configure("host2", enabled="4xEDR")
        fabric.set_counters("spine0", 1, symbol_error=2**40, fec_corrected_blocks=50)
        fabric.set_counters("leaf2", 2, port_rcv_errors=3)
        # A quarter of the time: 8 bytes at 200 Gb/s on Quantum, and 32 at a lane's 25 Gb/s.
        for end, ticks in [(("leaf0", 1), 200e9 / 64), (("leaf1", 1), 25e9 / 256),
                           (("leaf2", 1), 1e6)]:
            fabric.counter_rates(*end, port_xmit_wait=int(ticks / 4))

        first = poller.read()
        assert first.nonzero("link_degraded").keys() == {("leaf3", 1)}
        assert first.nonzero("switch_silent").keys() == {"spine1"}
        assert first.nonzero("errors") == {("spine0", 1): 2**40, ("leaf2", 2): 3}
        assert first.nonzero("fec_corrected_blocks") == {("spine0", 1): 50}
        assert "fabric: spine1 is silent: its PMA answers with errors" in poller.log
        assert "5ec2e7" not in poller.log

        fabric.add_counters("leaf3", 2, port_rcv_errors=1, local_physical_errors=1,
                            fec_uncorrectable_blocks=4)
        reading, mads = poller.record()
        assert reading.ports["leaf3", 2].items() >= {
            "errors": 1, "local_physical_errors": 1, "fec_uncorrectable_blocks": 4}.items()
        assert len(reading.ports["leaf0", 2]) == 12
        assert mads.where(target="leaf2", mad_class="pma").by("attribute").keys() == {
            "PortCounters"}
        assert not mads.where(target="spine0", outcome="redirected")
        assert not any(end.name == "leaf2" for end in reading.column("xmit_wait_share"))

        def is_a_quarter(reading):
            """A busy machine can take up a reply late."""
            return reading.nonzero("xmit_wait_share") == pytest.approx(
                {("leaf0", 1): 0.25, ("leaf1", 1): 0.25}, rel=0.1)

        poller.read_until(is_a_quarter, 30)

        # What it waited before the clear is lost, so any share would be too small.
        fabric.add_counters("leaf0", 1, port_xmit_wait=2**50)
        poller.read()
        fabric.clear_counters("leaf0", 1, "PortCountersExtended")
        fabric.add_counters("leaf0", 1, port_rcv_packets=1)
        assert "xmit_wait_share" not in poller.read().ports["leaf0", 1]
        assert poller.read().ports["leaf0", 1]["xmit_wait_share"] > 0


def test_totals_through_a_reboot_a_clear_and_new_lids(sim):
    with SimFabric(fat_tree(4, 4), sim()) as fabric, Poller(fabric) as poller:
        ends = [(name, 1) for name in fabric.topology.switches()]

        def count_and_check():
            for place, end in enumerate(ends):
                fabric.add_counters(*end, symbol_error=10 ** place * next(amounts),
                                    port_rcv_packets=next(amounts))
            reading = poller.read()
            assert reading.nonzero("symbol_error") == {
                end: fabric.true_counters(*end)["symbol_error"] for end in ends}
            assert reading.live_links() == all_links(fabric)
            return reading

        # Each round adds far less than the last, so that a clear cannot pass for a dip.
        amounts = (10 ** power for power in range(6, 0, -1) for _ in range(2 * len(ends)))
        count_and_check()
        fabric.reboot("leaf2")
        count_and_check()
        fabric.clear_counters("spine0", 1, "PortCountersExtended")
        count_and_check()
        fabric.renumber()
        count_and_check()
        fabric.retrain("leaf1", 3, "1xHDR")
        assert count_and_check().nonzero("link_degraded").keys() == {("leaf1", 3), ("spine0", 2)}

        fabric.unlink("host1", 1)
        assert poller.read().own["unreadable"] == 1
        fabric.relink("host1", 1)
        count_and_check()
        assert "fabric cannot be collected: its port is not active" in poller.log
        assert "is silent" not in poller.log

        fabric.device.recreate()
        fabric.attach(fabric.host, fabric.device)
        poller.read_until(lambda reading: reading.live_links() == all_links(fabric), 3)


def test_silent_and_lossy_switches_delay_neither_others_nor_local_ports(sim):
    with SimFabric(fat_tree(4, 4), sim()) as fabric:
        with Poller(fabric) as poller:
            poller.read()
            fabric.lose("leaf1", mad_class="pma")
            fabric.lose("leaf2", 30, mad_class="pma")
            reading, mads = poller.record()
            assert reading.nonzero("switch_silent").keys() == {"leaf1"}
            assert reading.nonzero("switch_lossy").keys() == {"leaf2"}
            assert reading.nonzero("lost_mads") == mads.where(outcome="lost").by("target")
            assert reading.column("errors").keys() == (
                all_links(fabric).keys() - ports_of(fabric, "leaf1"))
            others = [mad for mad in mads.where(mad_class="pma")
                      if mad.target not in ("leaf1", "leaf2")]
            assert others[-1].time < mads.where(target="leaf1", mad_class="pma")[-1].time

        with Collectd('Collect "port" "fabric"\nFabricRate 2') as collectd:
            collectd.wait_cycles(5, "sim0-port1/total_bytes-rx")
            assert not collectd.count("host-fabric/gauge-unreadable"), "the walk is over"
            assert set(collectd.history("host-self/count-slow_devices")) == {0}


def test_a_key_on_our_own_port_stops_all_at_the_first_try(sim):
    with SimFabric(fat_tree(4, 2), sim()) as fabric, Poller(fabric) as poller:
        poller.read()
        fabric.configure(fabric.topology.nodes, **KEY)
        with fabric.recording() as mads:
            readings = [poller.read() for _ in range(3)]
        assert all(reading.own["unreadable"] for reading in readings)
        # FEC is read in turns, and so is held until its next turn.
        assert {name for reading in readings for values in reading.ports.values()
                for name in values} <= {"fec_corrected_blocks"}
        assert len(mads) <= 1
        assert sum(map(fabric.violations, fabric.topology.nodes)) == fabric.violations("host1") == 1
        assert poller.log.count(
            "as when an M_Key refuses them; a fabric that needs a key is not") == 1


def test_keys_further_out(sim):
    with SimFabric(fat_tree(4, 2), sim()) as fabric:
        fabric.configure("leaf0", **KEY)
        with Poller(fabric) as poller:
            assert [poller.read().own["unreadable"] for _ in range(3)] == [1, 1, 1]
            assert fabric.violations("leaf0") == 1
            assert "the node at the far end of its port does not answer SMPs" in poller.log

        fabric.configure("leaf0", m_key_level=0)
        fabric.configure("host0", **KEY)
        with Poller(fabric) as poller:
            for _ in range(3):
                reading = poller.read()
            assert reading.nonzero("peer_silent").keys() == {("leaf0", 1)}
            assert fabric.violations("host0") == 1
            assert "the node on leaf0 port 1 does not answer, as when an M_Key" in poller.log

            # Our own port still answers, so the first silence of this one may be a loss.
            fabric.configure("leaf1", **KEY)
            for _ in range(5):
                reading = poller.read()
            assert reading.nonzero("switch_silent").keys() == {"leaf1"}
            assert fabric.violations("leaf1") == 2
            assert "leaf1 no longer answers SMPs, as when an M_Key refuses" in poller.log

            fabric.configure("host0", m_key_level=0)
            fabric.unlink("leaf0", 1)
            assert poller.read().ports["leaf0", 1]["state"] == DOWN
            fabric.relink("leaf0", 1)
            assert poller.read().far_ends["leaf0", 1] == ("host0", 1)
