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


def test_a_stuck_device_fires_and_clears():
    series = "host-self/count-stuck_devices"
    with Node("node1", None, snippet("thresholds.conf")) as node:
        for count, severity in (1, "failure"), (0, "okay"):
            node.put(series, [(time.time() + 1 - count, count)])
            node.wait_until(lambda: severity in [each.severity for each in from_rules(node)])
