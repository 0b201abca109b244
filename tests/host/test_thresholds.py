# SPDX-License-Identifier: MIT
"""conf/thresholds.conf in real collectd."""
import time

import pytest

from lab.snippets import Node, snippet
from lab.tree import SavedTree

PORT = "mlx5_0-port1"
# Intervals after which collectd calls a series missing: its default, 2, suits no busy machine.
TIMEOUT = 6
DOWN = {"state": "1: DOWN", "phys_state": "2: Polling"}


@pytest.fixture
def node(tmp_path):
    tree = SavedTree(tmp_path)
    tree.add_port("mlx5_0", counters={"symbol_error": 40})
    tree.add_port("unused_0", **DOWN)
    with Node("node1", tree, f"Timeout {TIMEOUT}\n" + snippet("thresholds.conf")) as node:
        node.wait_cycles(2, f"{PORT}/errors-symbol_error")
        yield node


def from_rules(node):
    """The plugin's own notifications would hide a rule that does nothing."""
    return [each for each in node.notifications if each.message.startswith(("Host ", "node1/"))]


def expect(node, series, severity, **files):
    """Change the port's files; wait for a notification, and return those that followed it."""
    earlier = len(from_rules(node))
    node.tree.write("mlx5_0", **files)

    def severities():
        return [each.severity for each in from_rules(node)[earlier:]
                if each.series == f"{PORT}/{series}"]

    node.wait_until(lambda: severity in severities(), f"{severity} for {series}")
    return lambda: severities()[severities().index(severity) + 1:]


def alarms(node):
    """All but the two that a stall of the machine would rightly raise."""
    raised = {each.series for each in from_rules(node) if each.severity != "okay"}
    return raised - {f"{PORT}/gauge-link_rate", "host-self/count-stuck_devices"}


@pytest.mark.parametrize("counter, severity", [("symbol_error", "warning"),
                                               ("link_downed", "failure")])
def test_new_errors_fire_and_clear(node, counter, severity):
    assert not alarms(node)
    afterwards = expect(node, f"errors-{counter}", severity, counters={counter: 41})
    node.wait_until(lambda: afterwards() == ["okay"], "the alarm to clear")


def test_link_loss_fails_until_the_link_returns(node):
    afterwards = expect(node, "gauge-link_rate", "failure", **DOWN)
    node.wait_cycles(3)
    assert afterwards() == []
    expect(node, "gauge-link_rate", "okay", state="4: ACTIVE")
    assert not alarms(node)


def test_a_slow_link_fires_and_clears(node):
    # A new LID makes the plugin read the rate at once.
    expect(node, "gauge-link_degraded", "warning", rate="25 Gb/sec (1X EDR)", lid="0x8")
    expect(node, "gauge-link_degraded", "okay", rate="100 Gb/sec (4X EDR)", lid="0x9")


def test_saturation_fires_and_the_withheld_counter_is_not_missed(node):
    expect(node, "count-saturated_counters", "warning", counters={"symbol_error": 65535})
    node.wait_cycles(TIMEOUT + 3)
    assert "failure" not in [each.severity for each in from_rules(node)
                             if each.series == f"{PORT}/errors-symbol_error"]
    expect(node, "count-saturated_counters", "okay", counters={"symbol_error": 0})


def test_an_ended_job_and_an_unused_port_raise_nothing(node):
    series = "job-slurm-123/errors-job_out_of_buffer"
    node.put(series, [(time.time(), 5), (time.time() + 0.01, 5)])
    node.wait_cycles(TIMEOUT + 3)
    assert series in [each.series for each in from_rules(node)]
    assert not alarms(node)


# Each has a value that is just good and one that is just bad; for a counter, as its rise in 1000 s.
LEVELS = [("host-self/count-stuck_devices", 0, 1, "failure"),
          ("host-self/count-missing_ports", 0, 1, "failure"),
          ("host-self/count-profile_mismatches", 0, 1, "warning"),
          *((f"mlx5_0/errors-pcie_{part}correctable_errors", 270, 290, "warning")
            for part in ("", "switch_", "bridge_")),
          ("mlx5_0/errors-pcie_fatal_errors", 0, 1, "warning"),
          ("mlx5_0/gauge-pcie_degraded", 0, 1, "warning"),
          (f"{PORT}/errors-eth_crc_errors", 270, 290, "warning"),
          (f"{PORT}/errors-eth_symbol_errors", 550, 570, "warning"),
          (f"{PORT}/errors-eth_pcs_errors", 550, 570, "warning"),
          (f"{PORT}/errors-eth_fec_uncorrectable", 27, 29, "warning"),
          (f"{PORT}/derive-eth_pause_microseconds_rx_prio3", 19 * 10**7, 21 * 10**7, "warning"),
          (f"{PORT}/derive-eth_pause_microseconds_tx_prio3", 49 * 10**7, 51 * 10**7, "warning"),
          (f"{PORT}/packets-eth_discards_rx_prio3", 27, 29, "warning"),
          (f"{PORT}/gauge-optics_out_of_range_temperature", 0, 1, "warning"),
          (f"{PORT}/errors-peer_symbol_error", 0, 1, "warning"),
          (f"{PORT}/errors-peer_link_downed", 0, 1, "okay"),
          ("job-slurm-1/derive-job_wc_failed", 0, 1, "warning"),
          ("fabric-leaf1-port7/errors-sum", 0, 1, "warning"),
          ("fabric-leaf1-port7/gauge-xmit_wait_share", 0.19, 0.21, "warning"),
          ("fabric-leaf1/gauge-switch_silent", 0, 1, "failure"),
          ("host-fabric/gauge-unreadable", 0, 1, "failure")]


def test_each_level_fires_and_clears():
    with Node("node1", None, "Timeout 100000\n" + snippet("thresholds.conf")) as node:
        for series, good, bad, severity in LEVELS:
            is_gauge = "/gauge-" in series or "/count-" in series
            values = [good, good, bad, good] if is_gauge else [0, good, good + bad, 2 * good + bad]
            for step, value in enumerate(values):
                node.put(series, [(time.time() + 1000 * step, value)])
            expected = ["okay"] + [severity, "okay"] * (severity != "okay")
            node.wait_until(
                lambda: [each.severity for each in from_rules(node)
                         if each.series == series] == expected, f"{series} to be {expected}")
