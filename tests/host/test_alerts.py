# SPDX-License-Identifier: MIT
"""Each shipped alert under `promtool test rules`: it fires, and it does not."""
import re

import pytest

from lab import wait_until
from lab.common import CHECKOUT
from lab.listener import Listener
from lab.promql import RULE_FILES, RULES, TARGET, check_rules, metrics_in, published, series
from lab.servers import Prometheus
from lab.snippets import snippet

ALERTS = {rule["alert"]: rule for rule in RULES if "alert" in rule}
MINUTES = 30
DEVICE = {"device": "mlx5_0"}
PORT = {**DEVICE, "port": "1"}
JOB = {"job_kind": "slurm", "job_id": "7"}
SWITCH = {"guid": "0xa", "node": "leaf12"}
END = {**SWITCH, "port": "7"}
LINK = {**END, "peer_node": "node031", "peer_port": "1"}


def flat(value):
    return f"{value}x{MINUTES}"


def rising(each_minute):
    return f"0+{each_minute}x{MINUTES}"


def step(before, after, minute=20):
    """A value of None is absent."""
    return " ".join(str(value) for value in
                    ["_" if before is None else before] * minute
                    + (["stale"] if after is None else [after] * (MINUTES + 1 - minute)))


def port(name, values, **labels):
    return series(f"rdma_{name}", values, **PORT, **labels)


def device(name, values, **labels):
    return series(f"rdma_{name}", values, **DEVICE, **labels)


def end(name, values):
    return series(f"rdma_fabric_{name}", values, **END)


def cable():
    return series("rdma_fabric_link_info", flat(1), **LINK, peer_guid="0xb")


def link(state, packets=5):
    return [port("port_state", state), port("port_rx_packets_total", flat(packets)),
            port("port_link_layer", flat(1))]


def gone(up=1):
    return [port("port_state", step(4, None)), port("port_link_layer", step(1, None)),
            series("up", flat(up))]


def symbol_errors(name, each_minute):
    """At 200 Gb/s, 12 a minute are a rate of 1e-12."""
    return [
        port(name, rising(each_minute)),
        port("port_link_rate_bytes_per_second", flat(25 * 10**9))
    ]


def paused(direction, seconds_a_minute):
    return [
        port("eth_pause_seconds_total", rising(seconds_a_minute), direction=direction, priority=3)
    ]


def discards(priority, mask, each_minute=10):
    return [port("eth_discards_total", rising(each_minute), direction="rx", priority=priority),
            port("eth_pfc_mask", flat(mask))]


def failed(values):
    return [series("rdma_job_wc_failed_total", values, **JOB)]


def light(state, flag):
    return [
        port("port_state", flat(state)),
        *(port("optics_out_of_range", flat(flag), monitor="rx_power", lane=lane) for lane in (1, 2))
    ]


def heat(degrees):
    return [device("pcie_temperature_celsius", flat(degrees), sensor="asic"),
            device("pcie_critical_temperature_celsius", flat(105), sensor="asic")]


def cases():
    """Each has an alert, its inputs, and the labels that it then fires with, or None."""
    yield "RdmaExpectedPortMissing", [series("rdma_self_missing_ports", step(0, 1))], {}
    yield "RdmaExpectedPortMissing", [series("rdma_self_missing_ports", step(1, 0))], None
    yield "RdmaPortGone", gone(), PORT
    yield "RdmaPortGone", gone(up=0), None
    yield "RdmaPortGone", [*gone(up=0), series("up", flat(1), job="node")], None
    yield "RdmaPortGone", [*link(step(4, None)), series("up", flat(1))], None
    yield "RdmaPortGone", [*gone(), device("self_stuck", step(0, 1))], None
    yield "RdmaPortGone", [*link(flat(4)), series("up", flat(1))], None
    yield "RdmaLinkDown", link(step(4, 1)), PORT
    yield "RdmaLinkDown", link(step(4, 1))[::2], PORT
    yield "RdmaLinkDown", link(flat(2), packets=0), PORT
    yield "RdmaLinkDown", link(flat(1), packets=0), None
    yield "RdmaLinkDown", link(step(1, 4)), None
    yield "RdmaLinkDown", link(flat(1))[:2], None
    yield "RdmaLinkDown", [
        *link(flat(1)), port("port_role_info", flat(1), role="nvswitch_management")
    ], None
    for name in "port_link_downed_total", "eth_carrier_losses_total":
        yield "RdmaLinkFlapping", [port(name, step(40, 43))], PORT
        yield "RdmaLinkFlapping", [port(name, step(40, 42))], None
        yield "RdmaLinkFlapping", [port(name, step(40, 4))], None
    yield "RdmaLinkDegraded", [port("port_link_degraded", step(0, 1))], PORT
    yield "RdmaLinkDegraded", [port("port_link_degraded", step(0, 1, 28))], None
    for name in "port_symbol_error_total", "peer_symbol_error_total":
        yield "RdmaBitErrorRate", symbol_errors(name, 13), PORT
        yield "RdmaBitErrorRate", symbol_errors(name, 11), None
        yield "RdmaBitErrorRate", [port(name, step(90000, 30000)), symbol_errors(name, 0)[1]], None
    for near, far in (1, 20), (20, 1):
        yield "RdmaBitErrorRate", [*symbol_errors("port_symbol_error_total", near),
                                   port("peer_symbol_error_total", rising(far))], PORT
    yield "RdmaUncorrectableBlocks", [port("eth_fec_uncorrectable_total", step(5, 200))], PORT
    yield "RdmaUncorrectableBlocks", [port("eth_fec_uncorrectable_total", step(5000, 5050))], None
    yield "RdmaUncorrectableBlocks", [port("eth_fec_uncorrectable_total", step(5000, 400))], None
    for losses, labels in (flat(1), PORT), (step(1, 2), None):
        yield "RdmaUncorrectableBlocks", [port("eth_fec_uncorrectable_total", step(5, 200)),
                                          port("eth_carrier_losses_total", losses)], labels
    yield ("RdmaCounterSaturated", [port("port_saturated", flat(1), counter="symbol_error")],
           {**PORT, "counter": "symbol_error"})
    yield "RdmaCounterSaturated", [port("port_saturated", flat(1), counter=name)
                                   for name in ("port_xmit_wait", "port_rcv_data")], None
    yield "RdmaOpticsOutOfRange", light(4, -1), {**PORT, "monitor": "rx_power"}
    yield "RdmaOpticsOutOfRange", light(4, 0), None
    yield "RdmaOpticsOutOfRange", light(1, -2), None
    for priority in range(8):
        yield ("RdmaLosslessDiscards", discards(priority, 1 << priority),
               {**PORT, "direction": "rx", "priority": priority})
        yield "RdmaLosslessDiscards", discards(priority, 255 - (1 << priority)), None
    yield "RdmaLosslessDiscards", discards(3, 8, each_minute=1), None
    yield "RdmaPortPaused", paused("rx", 13), PORT
    yield "RdmaPortPaused", [port("eth_link_pause_seconds_total", rising(13), direction="rx")], PORT
    yield "RdmaPortPaused", paused("rx", 11) + paused("tx", 50), None
    yield "RdmaSlowReceiver", paused("tx", 31), PORT
    yield "RdmaSlowReceiver", paused("tx", 29) + paused("rx", 50), None
    yield "RdmaPauseStorm", [port("eth_pause_storms_total", step(3, 4))], PORT
    yield "RdmaPauseStorm", [port("eth_pause_storms_total", step(3, 4, 5))], None
    yield "RdmaPauseStorm", [port("eth_pause_storms_total", step(3, 1))], None
    yield "RdmaPcieDegraded", [device("pcie_degraded", flat(1))], DEVICE
    yield "RdmaPcieDegraded", [
        device("pcie_degraded", flat(1)),
        device("pcie_virtual_machine", flat(1))
    ], None
    yield "RdmaAdapterHot", heat(105), {**DEVICE, "sensor": "asic"}
    yield "RdmaAdapterHot", heat(104), None
    yield "RdmaFirmwareInError", [port("eth_health_in_error", flat(1),
                                       reporter="fw")], {**PORT, "reporter": "fw"}
    yield "RdmaFirmwareInError", [port("eth_health_in_error", flat(0), reporter="fw")], None
    yield "RdmaFirmwareInError", [port("eth_health_in_error", flat(1), reporter="tx")], None
    yield "RdmaDeviceStuck", [device("self_stuck", step(0, 1))], DEVICE
    yield "RdmaDeviceStuck", [device("self_stuck", step(0, 1, 30))], None
    yield "RdmaExporterSilent", [series("up", step(1, 0))], {}
    yield "RdmaExporterSilent", [series("up", flat(1), job="other")], {"instance": ""}
    yield "RdmaExporterSilent", [series("up", flat(1)), series("up", flat(0), job="other")], None
    yield "RdmaJobCompletionsFailed", failed(step(2, 3)), JOB
    yield "RdmaJobCompletionsFailed", failed("_x20 1 stale"), JOB
    yield "RdmaJobCompletionsFailed", failed(flat(2)), None
    yield "RdmaJobCompletionsFailed", failed("2x14 stale 2x14"), None
    yield "RdmaJobCompletionsFailed", failed(step(None, 0)), None
    yield "RdmaFabricLinkDown", [cable(), end("state", flat(1)), end("phys_state", flat(2))], LINK
    yield "RdmaFabricLinkDown", [end("state", flat(1))], END
    yield "RdmaFabricLinkDown", [cable(), end("state", flat(1)), end("phys_state", flat(3))], None
    yield "RdmaFabricLinkDown", [cable(), end("state", step(4, 1))], None
    for alert, name, bad, good in [("Degraded", "link_degraded", flat(1), flat(0)),
                                   ("Errors", "errors_total", step(0, 150), step(9000, 9050)),
                                   ("Errors", "errors_total", rising(10), step(9000, 500)),
                                   ("Flapping", "link_downed_total", step(1, 4), step(1, 3)),
                                   ("Congested", "xmit_wait_ratio", flat(0.3), flat(0.1))]:
        yield f"RdmaFabricLink{alert}", [cable(), end("state", flat(4)), end(name, bad)], LINK
        yield f"RdmaFabricLink{alert}", [cable(), end("state", flat(4)), end(name, good)], None
    yield "RdmaFabricSwitchSilent", [series("rdma_fabric_switch_silent", step(0, 1),
                                            **SWITCH)], SWITCH
    yield "RdmaFabricSwitchSilent", [series("rdma_fabric_switch_silent", step(0, 1, 28),
                                            **SWITCH)], None
    yield "RdmaFabricUnreadable", [series("rdma_fabric_unreadable", flat(1))], {}
    yield "RdmaFabricUnreadable", [series("rdma_fabric_unreadable", flat(0))], None


def filled(template, labels):
    """It fails if a text needs a label that the alert lacks."""
    template = re.sub(
        r"{{ with \$labels.(\w+) }}(.*?){{ end }}",
        lambda part: part[2].replace("{{ . }}", labels[part[1]])
        if part[1] in labels else "", template)
    return re.sub(r"{{ \$labels.(\w+) }}", lambda name: labels[name[1]], template)


@pytest.mark.parametrize("name", ALERTS)
def test_it_fires_and_does_not(name):
    rule, own = ALERTS[name], [case[1:] for case in cases() if case[0] == name]
    assert {labels is None for _, labels in own} == {True, False}
    assert rule["annotations"].keys() == {"summary", "description"}
    for inputs, labels in own:
        expected = []
        if labels is not None:
            labels = {key: str(value) for key, value in {**TARGET, **labels}.items() if value != ""}
            expected = [{"exp_labels": {**labels, **rule["labels"]}, "exp_annotations": {
                key: filled(text, labels) for key, text in rule["annotations"].items()}}]
        check_rules(input_series=inputs, alert_rule_test=[
            {"eval_time": f"{MINUTES}m", "alertname": name, "exp_alerts": expected}])


def test_the_manual_lists_each_alert():
    section = (CHECKOUT / "docs/prometheus.md").read_text().split("\n## Alerts\n")[1]
    table = re.search(r"^\|---.*\n((\|.*\n)+)", section, re.MULTILINE)[1]
    assert {f"Rdma{name}" for name in re.findall(r"`([A-Z]\w+)`", table)} == ALERTS.keys()


def test_the_rules_ask_only_for_what_is_published():
    assert set().union(*(metrics_in(rule["expr"]) for rule in RULES)) <= published().keys()


def test_real_faults_and_no_others_reach_a_real_prometheus(tree, tmp_path):
    for name in "healthy", "falls", "goes":
        tree.add_port(name, counters={"port_rcv_packets": 5, "port_xmit_wait": 2**32 - 1})
    tree.add_port("unused", state="1: DOWN", phys_state="2: Polling")
    (tmp_path / "alerts.yml").write_text(re.sub(r"for: \w+", "for: 0s", RULE_FILES[0].read_text()))

    def firing():
        return {(labels["alertname"], labels.get("device"))
                for labels, _ in prometheus.query("ALERTS")}

    with Listener(
            "--sysfs-root", tree.root,
            0.1) as listener, Prometheus("global: {evaluation_interval: 200ms}\n" + snippet(
                "prometheus/scrape.yml", {
                    "19315": listener.address[1], "15s": "200ms",
                    "- alerts.yml": f"- {tmp_path}/alerts.yml", "- rules.yml": f"- {RULE_FILES[1]}"
                })) as prometheus:
        wait_until(lambda: prometheus.query("rdma_port_state") and not firing(), "a quiet start")
        tree.write("falls", state="1: DOWN", phys_state="2: Polling")
        tree.remove("goes")
        wait_until(lambda: firing() == {("RdmaLinkDown", "falls"), ("RdmaPortGone", "goes")},
                   "alerts")
