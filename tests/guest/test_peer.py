# SPDX-License-Identifier: MIT
"""The group peer, through ib_umad to a fabric that has delay, loss and keys."""
import json

import pytest

from lab import Collectd
from lab.doctor import OK, State, Verdict, critical, warning
from lab.rdmastat import rdmastat
from lab.simfabric import SimFabric
from lab.topology import Topology, fat_tree

PEER = 'Collect "+peer"'
FLAGS = ("--collect=+peer", "--timeout=30")
PORT = "sim0-port1"
STATUS = f"{PORT}/gauge-peer_status"
SYMBOL_ERRORS = f"{PORT}/errors-peer_symbol_error"
UNKNOWN, READ, NAMED, REFUSED = range(4)
HOURS = 3600


def tree():
    """host1, which is ours, is on port 2 of leaf0. Port 5 of each switch is free."""
    return fat_tree(4, 2, spare_ports=1)


def title(fabric, name, port, shown=None):
    return f"{shown or name} port {port} ({fabric.topology.nodes[name].guid:#018x})"


def info(fabric, name, port):
    return f"{PORT}/gauge-peer_{name}_port{port}_{fabric.topology.nodes[name].guid:#018x}"


def report(*flags):
    """The group's samples in a single report, by name."""
    found = json.loads(rdmastat("--timeout=30", "--format=json", *flags).stdout)["samples"]
    return {each["name"]: each for each in found if each["scope"] == "peer"}


def mads_of_cycles(fabric, collectd):
    """What is sent for some readings, and how many those can have been at most."""
    before = collectd.count(SYMBOL_ERRORS)
    with fabric.recording() as mads:
        collectd.wait_cycles(5, SYMBOL_ERRORS)
    collectd.wait_cycles(1, SYMBOL_ERRORS)
    return mads, collectd.count(SYMBOL_ERRORS) - before + 1


def test_name_counters_and_changes_of_the_link(sim):
    with SimFabric(tree(), sim(), m_key=0x1122334455667788) as fabric:
        leaf0, leaf1 = title(fabric, "leaf0", 2), title(fabric, "leaf1", 5)
        fabric.set_counters("leaf0", 2, symbol_error=70000, port_rcv_errors=3, port_xmit_wait=4,
                            port_xmit_data=2**40, port_rcv_packets=5)
        fabric.set_counters("leaf1", 2, symbol_error=800000, port_xmit_data=2**41)
        fabric.set_counters("leaf1", 5, symbol_error=900000, port_xmit_data=2**42)
        with fabric.recording() as all_mads, Collectd(PEER, interval=0.1) as collectd:
            collectd.wait_for(info(fabric, "leaf0", 2), 1)
            collectd.wait_for(STATUS, READ)
        assert all_mads.by("method").keys() == {"get"}
        assert [(mad.attribute, mad.path, mad.port) for mad in all_mads.where(mad_class="smp")] == [
            ("PortInfo", (), 1), ("NodeInfo", (1,), 0), ("NodeDescription", (1,), 0),
            ("PortInfo", (1,), 0), ("PortInfo", (1,), 2)]

        with Collectd(PEER, interval=0.1) as collectd:
            tool = fabric.perfquery("leaf0", 2, "-x")
            for series, value in {
                "errors-peer_symbol_error": tool["symbol_error"],
                "errors-peer_port_rcv_errors": tool["port_rcv_errors"],
                "derive-peer_port_xmit_wait": tool["port_xmit_wait"],
                "total_bytes-peer_tx": 4 * tool["port_xmit_data"],
                "packets-peer_rx": tool["port_rcv_packets"],
                "gauge-peer_enabled_rate": 200e9, "gauge-peer_link_degraded": 0,
            }.items():
                collectd.wait_for(f"{PORT}/{series}", value)
            mads, readings = mads_of_cycles(fabric, collectd)
            assert mads.by("attribute", "target", "port").keys() == {
                ("PortCountersExtended", "leaf0", 2)}
            assert len(mads) <= readings

            # An unusual rise costs one SMP. Old LIDs go on answering, for other switches.
            with fabric.recording() as mads:
                fabric.add_counters("leaf0", 2, symbol_error=5)
                collectd.wait_for(SYMBOL_ERRORS, 70005)
            assert len(mads.where(mad_class="smp")) == 1
            fabric.renumber({"leaf0": fabric.lid("leaf1"), "leaf1": fabric.lid("leaf0")})
            fabric.add_counters("leaf0", 2, symbol_error=1)
            collectd.wait_for(SYMBOL_ERRORS, 70006)
            fabric.clear_counters("leaf0", 2, "PortCountersExtended")
            collectd.wait_cycles(2, SYMBOL_ERRORS)

            fabric.unlink("host1", 1)
            down = collectd.wait_for_notification("link is down")
            assert down.message.endswith(f"; its far end was {leaf0}")
            collectd.wait_for(STATUS, UNKNOWN)
            with fabric.recording() as mads:
                collectd.wait_cycles(3, info(fabric, "leaf0", 2))
            assert not mads

            fabric.configure("leaf1", pma="extended", redirect="qp")
            fabric.set_counters("leaf1", 5, symbol_error=60000)
            fabric.link("host1", 1, "leaf1", 5)
            moved = collectd.wait_for_notification("the far end is now")
            assert moved.message.endswith(f"now {leaf1}, and was {leaf0}")
            collectd.wait_for(info(fabric, "leaf1", 5), 1)
            collectd.wait_for(STATUS, READ)
            mads, readings = mads_of_cycles(fabric, collectd)
            assert mads.by("attribute", "outcome").keys() == {
                ("PortCounters", "answered"), ("PortCountersExtended", "answered")}
            assert len(mads) <= 2 * readings
            fabric.add_counters("leaf1", 5, symbol_error=10)
            collectd.wait_for(SYMBOL_ERRORS, 70016)
            assert set(collectd.history(SYMBOL_ERRORS)) == {70000, 70005, 70006, 70016}
            assert set(collectd.history(f"{PORT}/total_bytes-peer_tx")) == {2**42}

            fabric.add_counters("leaf1", 5, symbol_error=10000)
            collectd.wait_for(f"{PORT}/gauge-peer_saturated_symbol_error", 1)
            collectd.wait_for_notification("counter symbol_error of leaf1 port 5 .* is saturated")
            fabric.clear_counters("leaf1", 5)
            collectd.wait_for_notification("counter symbol_error of leaf1 port 5 .* counts again")
            # A key of level 0 is in every PortInfo of the switch.
            assert "1122334455667788" not in collectd.report(limit=None)
            assert not [text for text in collectd.warnings() if "counters of" not in text]


def test_a_far_end_that_restarts_with_other_firmware(sim):
    with SimFabric(tree(), sim()) as fabric, Collectd(PEER, interval=0.1) as collectd:
        fabric.add_counters("leaf0", 2, symbol_error=7)
        collectd.wait_for(SYMBOL_ERRORS, 7)
        with fabric.powered_off("leaf0"):
            collectd.wait_for(STATUS, UNKNOWN)
            fabric.configure("leaf0", pma="extended")
        collectd.wait_for(STATUS, READ)
        fabric.add_counters("leaf0", 2, symbol_error=2)
        collectd.wait_for(SYMBOL_ERRORS, 9)


def test_a_redirection_to_another_lid_is_not_remembered(sim):
    """No SMP could tell that such a LID has passed to another switch."""
    with SimFabric(tree(), sim(), redirect="lid") as fabric, \
            Collectd(PEER, interval=0.1) as collectd:
        collectd.wait_for(STATUS, READ)
        outcomes = mads_of_cycles(fabric, collectd)[0].where(mad_class="pma").by("outcome")
        assert abs(outcomes["redirected"] - outcomes["answered"]) <= 1 < outcomes["answered"]


def test_a_link_below_what_both_ends_have_enabled(sim):
    cables = tree()
    cables.set_rate("host1", 1, "1xHDR")
    with SimFabric(cables, sim()) as fabric, Collectd(PEER, interval=0.1) as collectd:
        alarm = collectd.wait_for_notification("degraded")
        assert (alarm.severity, alarm.series) == ("warning", f"{PORT}/gauge-link_degraded")
        assert alarm.message.endswith(
            f"50 Gb/s instead of 200; its far end is {title(fabric, 'leaf0', 2)}")
        collectd.wait_for(f"{PORT}/gauge-peer_link_degraded", 1)
        fabric.retrain("host1", 1, "4xHDR")
        collectd.wait_for_notification("no longer degraded")
        collectd.wait_for(f"{PORT}/gauge-peer_link_degraded", 0)
        assert sum("degraded" in each.message for each in collectd.notifications) == 2


def test_a_silent_or_slow_far_end_costs_the_local_port_nothing(sim):
    local = f"{PORT}/errors-symbol_error"
    with SimFabric(tree(), sim()) as fabric:
        fabric.configure("leaf0", delay=0.25)
        with Collectd(PEER, interval=0.1) as collectd:
            collectd.wait_for(STATUS, READ)
            collectd.wait_cycles(2, SYMBOL_ERRORS)
            first, second = (each.time for each in collectd.samples(SYMBOL_ERRORS)[:2])
            # Its first reading took eight MADs, and the port's own went on meanwhile.
            assert sum(first - 1.75 < each.time < second for each in collectd.samples(local)) > 3

            fabric.configure("leaf0", delay=0.001)
            fabric.lose("leaf0", mad_class="pma")
            collectd.wait_for_log("cannot read the counters of leaf0 port 2 .*: no answer")
            collectd.wait_for(STATUS, NAMED)
            given = collectd.count(SYMBOL_ERRORS)
            fabric.add_counters("leaf0", 2, symbol_error=2)
            fabric.add_counters("host1", 1, symbol_error=3)
            collectd.wait_for(local, 3)
            collectd.wait_cycles(2, STATUS)
            assert collectd.count(SYMBOL_ERRORS) == given
            fabric.lose("leaf0", 0)
            collectd.wait_for(SYMBOL_ERRORS, 2)

            # The old LID is now nobody's.
            fabric.renumber({"leaf0": 900})
            fabric.add_counters("leaf0", 2, symbol_error=1)
            collectd.wait_for(SYMBOL_ERRORS, 3)
            assert set(collectd.history("host-self/count-stuck_devices")) == {0}
            assert not collectd.notifications


@pytest.mark.parametrize("keyed", ["host1", "leaf0"])
def test_an_m_key_is_tried_once(sim, keyed):
    with SimFabric(tree(), sim()) as fabric:
        fabric.configure(keyed, m_key=0x1234, m_key_level=2)
        with Collectd(PEER, interval=0.1) as collectd:
            collectd.wait_for_log("M_Key .* 6 hours.* not supported")
            collectd.wait_for(STATUS, REFUSED)
            with fabric.recording() as mads:
                fabric.retrain("host1", 1, "4xHDR")
                collectd.wait_for_notification("link is up")
                collectd.wait_cycles(8, STATUS)
            assert not mads and collectd.log.count("M_Key") == 1
        assert [fabric.violations(name) for name in ("host1", "leaf0")] == [
            keyed == "host1", keyed == "leaf0"]


def test_back_to_back_adapters_and_other_kinds_of_port(sim, tmp_path):
    cables = Topology("4xEDR")
    cables.adapter("far", ports=2, description=b'a"b\x1b[2J\n%s\xff')
    cables.adapter("near")
    cables.cable("far", 2, "near", 1)
    others = [sim("roce", roce=True), sim("vf", physfn="near"), sim("opa", driver="hfi1")]
    with SimFabric(cables, sim("sim0"), host="near", sm_host="near") as fabric:
        guid = f"{cables.nodes['far'].guid:#018x}"
        fabric.set_counters("far", 1, port_rcv_errors=1)
        fabric.set_counters("far", 2, port_rcv_errors=2)
        keys_read = [device.queries()["pkey"] for device in others]
        with fabric.recording() as mads:
            found = report("--collect=peer")
        assert len(mads.where(mad_class="smp")) == 4
        assert {each["device"] for each in found.values()} == {"sim0"}
        assert [device.queries()["pkey"] for device in others] == keys_read
        assert found["peer_port_rcv_errors"]["value"] == 2
        assert {"peer_node": 'a"b?[2J?%s?', "peer_guid": guid, "peer_port": "2"}.items() <= (
            found["peer_info"].items())

        with fabric.recording() as mads:
            for words in (["doctor", 0], ["explain", "peer_symbol_error"], ["--format=json"],
                          ["--collect=+peer", "series"], ["snapshot", tmp_path / "tree"]):
                rdmastat("--timeout=30", "--port=sim0", *words)
        assert not mads


def test_verdicts(sim, tmp_path):
    state = State(tmp_path / "state")

    def doctor(*flags, collect=FLAGS):
        return Verdict(*collect, state.flag, "--judge=hardware", *flags, 0)

    with SimFabric(tree(), sim()) as fabric:
        leaf0, leaf1 = title(fabric, "leaf0", 2), title(fabric, "leaf1", 5)
        fabric.set_counters("leaf0", 2, symbol_error=500000, link_downed=40)
        fabric.set_counters("leaf1", 5, symbol_error=900000, port_rcv_errors=700)
        assert f", to {leaf0}\n" in rdmastat(*FLAGS, state.flag, "doctor", 0).stdout
        fabric.add_counters("leaf0", 2, symbol_error=1, port_rcv_errors=9, port_xmit_discards=100)
        verdict = doctor()
        assert verdict.status == OK
        assert verdict.faults == [warning("counter_rose", "sim0:1", "traffic")]

        fabric.add_counters("leaf0", 2, symbol_error=10**9, port_rcv_errors=1)
        verdict = doctor()
        assert [each for each in verdict.faults if each.blame == "hardware"] == [
            critical("bit_error_rate", "sim0:1"), warning("counter_rose", "sim0:1")]
        assert "peer_symbol_error rose by 1000000001" in verdict.summary
        assert verdict.only("bit_error_rate")["evidence"].endswith(f"its far end is {leaf0}")

        fabric.unlink("host1", 1)
        for collect in FLAGS, ():
            down = doctor(collect=collect).only("link_down")
            assert down["peer"] == leaf0 and down["evidence"].endswith(f"its far end was {leaf0}")

        # Neither the old port's rises nor the new one's past count. It is split on purpose.
        fabric.configure("leaf1", 5, enabled="2xHDR")
        fabric.link("host1", 1, "leaf1", 5, "2xHDR")
        assert doctor().faults == [warning("link_slower", "sim0:1")]
        state.path.unlink()
        assert doctor().faults == []
        fabric.retrain("host1", 1, "2xEDR")
        verdict = doctor("--counter=peer_port_rcv_errors")
        assert verdict.faults == [warning("link_degraded", "sim0:1")]
        assert verdict.summary.endswith(
            f"50 Gb/s instead of 100, which both ends have enabled; its far end is {leaf1}")
        fabric.configure("leaf1", pma="extended")
        assert Verdict(*FLAGS, "--expect-rate=sim0=50", 0).faults == [
            warning("peer_counter_saturated", "sim0:1")]

        fabric.configure("leaf1", m_key=1, m_key_level=2)
        for hours, violations in (0, 1), (5, 1), (1, 2):
            state.let_pass(hours * HOURS)
            verdict = doctor()
            assert verdict.status == OK and "M_Key" in verdict.only("log_message")["evidence"]
            assert fabric.violations("leaf1") == violations


def test_a_cable_that_is_moved_during_a_run_of_doctor(sim, tmp_path):
    state = State(tmp_path / "state")
    with SimFabric(tree(), sim()) as fabric:
        fabric.set_counters("leaf1", 5, port_rcv_errors=700)
        Verdict(*FLAGS, state.flag, 0)
        with state.between_readings(*FLAGS, seconds=1) as verdict:
            fabric.move("leaf0", 2, "leaf1", 5)
        assert "counter_rose" not in verdict.result().ids
        assert Verdict(*FLAGS, state.flag, 0).faults == []
        assert 'peer_node = "leaf1"' in state.path.read_text()
