# SPDX-License-Identifier: MIT
"""Every query of the dashboards for Prometheus, over the shipped rules, under promtool."""
import re

import pytest

from lab.promql import (DASHBOARDS, RULE_FILES, RULES, check_rules, expand, metrics_in, published,
                        selector, series)
from lab.servers import promtool

CHOSEN = {"instance": "node1", "device": "mlx5_0", "port": "1", "switch": "leaf12", "job_id": "7"}
PANELS = {(name, panel["title"]): panel for name, board in DASHBOARDS.items()
          for panel in board["panels"]}
DEVICE = {"device": "mlx5_0"}
PORT = {**DEVICE, "port": "1"}
OURS = {"instance": "node1", **PORT}
OTHER_PORT = {"device": "mlx5_1", "port": "1"}
THEIRS = {"instance": "node2", **PORT}
JOB = {"job_kind": "slurm", "job_id": "7"}
END = {"guid": "0xa", "node": "leaf12", "port": "7"}
FAR = {"peer_node": "node031", "peer_port": "1"}
LINK = {"node": "leaf12", "port": "7", **FAR}


def world():
    """Two nodes and a fabric for 20 minutes. Each counter has a rate of its own."""
    def counter(name, per_second, **labels):
        return series(f"rdma_{name}_total", f"0+{60 * per_second}x20", **labels)

    def gauge(name, value, **labels):
        return series(f"rdma_{name}", f"{value}x20", **labels)

    for factor, labels in [(1, OURS), (10, THEIRS)]:
        for name, rate in [("port_rx_bytes", 1000), ("port_tx_bytes", 2000), ("port_xmit_wait", 30),
                           ("port_symbol_error", 4), ("driver_np_ecn_marked_roce_packets", 5),
                           ("driver_rp_cnp_handled", 6)]:
            yield counter(name, rate * factor, **labels)
        yield gauge("port_state", 4, **labels)
        yield gauge("port_link_rate_bytes_per_second", 12500 * factor, **labels)
        node = {"instance": labels["instance"]}
        yield series("up", "1x20", **node)
        yield gauge("self_devices", 1, **node)
        for job in JOB, {**JOB, "job_id": "8"}:
            for name, rate in [("port_tx_bytes", 100), ("posted_bytes", 90),
                               ("port_shared_seconds", 0.5), ("port_local_ack_timeout_err", 1)]:
                yield counter(f"job_{name}", rate * factor, **job, **node)
            yield gauge("job_qp", 16 * factor, **job, **node)
            yield gauge("job_mr_bytes", 4096 * factor, **job, **node)
    yield series("rdma_job_wc_errors_total", "_x5 3 stale", **JOB, status="retry_exc_err",
                 code="0x81")
    yield counter("port_tx_bytes", 500, **OTHER_PORT)
    yield gauge("port_state", 1, **OTHER_PORT)
    yield counter("eth_pause_seconds", 0.125, **PORT, direction="rx", priority=3)
    yield counter("eth_link_pause_seconds", 0.0625, **PORT, direction="rx")
    yield counter("eth_discards", 7, **PORT, direction="rx", priority=3)
    yield gauge("port_saturated", 1, **PORT, counter="link_downed")
    yield gauge("port_saturated", 0, **PORT, counter="symbol_error")
    yield gauge("peer_info", 1, **PORT, peer_node="leaf12", peer_port=7, peer_guid="0xa")
    yield gauge("optics_info", 1, **PORT, vendor="V", part="P", serial="S")
    yield gauge("optics_rx_power_watts", 0.0001, **PORT, lane=1)
    yield gauge("optics_rx_power_watts", 0, **PORT, lane=2)
    yield gauge("firmware_info", 1, **DEVICE, firmware="28.1")
    yield gauge("firmware_info", 1, device="rxe0", firmware="0")
    yield gauge("pci_address_info", 1, **DEVICE, pci_address="0000:3b:00.0")
    yield gauge("pcie_bandwidth_bytes_per_second", 31000, **DEVICE)
    yield gauge("pcie_temperature_celsius", 61, **DEVICE, sensor="asic")
    for end, bad in (END, 1), ({"guid": "0xc", "node": "leaf13", "port": "7"}, 0):
        yield gauge("fabric_link_info", 1, **end, **FAR, peer_guid="0xb")
        yield gauge("fabric_state", 4, **end)
        yield gauge("fabric_link_degraded", bad, **end)
        yield gauge("fabric_link_rate_bytes_per_second", 6250, **end)
        yield gauge("fabric_xmit_wait_ratio", 0.125 * bad, **end)
        yield counter("fabric_errors", 0.1 * bad, **end)
        yield counter("fabric_tx_bytes", 300, **end)
        yield gauge("fabric_switch_silent", 0, guid=end["guid"], node=end["node"])
        yield gauge("fabric_switch_lossy", bad, guid=end["guid"], node=end["node"])
    yield series("rdma_fabric_state", "4x15 1x4", **{**END, "port": "9"})
    yield gauge("fabric_reading_seconds", 2)


def row(value, **labels):
    return value, labels


PRIORITY = {"direction": "rx", "priority": "3"}
# For each query of a panel: the values, under the labels that its columns or its legend show.
EXPECTED = {
    ("cluster", "Alerts"): [[
        row(1, severity="warning", alertname="RdmaCounterSaturated", **OURS),
        *(row(1, severity="warning", alertname="RdmaBitErrorRate", **port)
          for port in (OURS, THEIRS)),
        row(1, severity="warning", alertname="RdmaFabricLinkDegraded", instance="node1", port="7",
            node="leaf12", peer_node="node031")
    ]],
    ("cluster", "Traffic"): [[row(88000, direction="rx"),
                              row(180000, direction="tx")]],
    ("cluster", "Ports"): [[row(2)], [row(1)]],
    ("cluster", "Busiest nodes"): [[row(28000, instance="node1"),
                                    row(240000, instance="node2")]],
    ("cluster", "Most paused ports"): [[row(0.125, **OURS, direction="rx")]],
    ("cluster", "Most waiting ports"): [[row(30, **OURS), row(300, **THEIRS)]],
    ("cluster", "Errors"): [[row(44, counter="symbol_error")]],
    ("cluster", "Ports with errors"): [[
        row(4, **OURS, counter="symbol_error"),
        row(40, **THEIRS, counter="symbol_error")
    ]],
    ("node", "Ports"): [[row(4, **OURS), row(1, instance="node1", **OTHER_PORT)]],
    ("node", "Adapters"): [[
        row(1, **DEVICE, firmware="28.1", pci_address="0000:3b:00.0"),
        row(1, device="rxe0", firmware="0")
    ]],
    ("node", "Received"): [[row(8000, **PORT)]],
    ("node", "Sent"): [[row(16000, **PORT), row(4000, **OTHER_PORT)]],
    ("node", "Errors"): [[row(4, **PORT, counter="symbol_error")]],
    ("node", "Waiting to send"): [[row(30, **PORT)]],
    ("node", "Paused"): [[row(0.125, **PORT, direction="rx")]],
    ("node", "PCIe bandwidth"): [[row(248000, **DEVICE)]],
    ("node", "Temperature"): [[row(61, **DEVICE, sensor="asic")]],
    ("node", "Jobs"): [[row(16, **JOB), row(16, job_kind="slurm", job_id="8")]],
    ("port", "Traffic and link rate"): [[row(8000)], [row(16000)], [row(100000)]],
    ("port", "Errors"): [[row(4, counter="symbol_error")]],
    ("port", "Far end"): [[row(1, peer_node="leaf12", peer_port="7", peer_guid="0xa")]],
    ("port", "Module"): [[row(1, vendor="V", part="P", serial="S")]],
    ("port", "Saturated counters"): [[row(1, counter="link_downed")]],
    ("port", "Waiting and congestion notices"): [[row(30)], [row(5)], [row(6)]],
    ("port", "Paused"): [[row(0.125, **PRIORITY)], [row(0.0625, direction="rx")]],
    ("port", "Discards"): [[row(7, **PRIORITY)]],
    ("port", "Light received"): [[row(-10, lane="1")]],
    ("fabric", "Links that are not active"): [[row(1, node="leaf12", port="9")]],
    ("fabric", "Degraded links"): [[row(50000, **LINK)]],
    ("fabric", "Links with errors"): [[row(90, **LINK)]],
    ("fabric", "Congested links"): [[row(0.125, **LINK)]],
    ("fabric", "Sent by $switch"): [[row(2400, port="7")]],
    ("fabric", "Errors of $switch"): [[row(0.1, port="7")]],
    ("fabric", "Waiting at $switch"): [[row(0.125, port="7")]],
    ("fabric", "Silent and lossy switches"): [[row(1, node="leaf12", guid="0xa", trouble="lossy")]],
    ("fabric", "Time to read the fabric"): [[row(2, instance="node1")]],
    ("jobs", "Sent by job"): [[row(8800, **JOB)]],
    ("jobs", "Posted by job"): [[row(7920, **JOB)]],
    ("jobs", "Failed completions"): [[
        row(3, **JOB, instance="node1", status="retry_exc_err", code="0x81")
    ]],
    ("jobs", "Timeouts by job"): [[
        row(1200, **JOB, instance="node1"),
        row(12000, **JOB, instance="node2")
    ]],
    ("jobs", "Time shared"): [[row(5.5, **JOB)]],
    ("jobs", "Queue pairs by job"): [[row(176, **JOB)]],
    ("jobs", "Registered memory by job"): [[row(45056, **JOB)]],
}


def expect(expression, shown, rows):
    """Two series that look the same would be summed, and so fail."""
    return {"expr": f"round(10000 * sum by ({', '.join(shown)}) ({expand(expression, **CHOSEN)}))",
            "eval_time": "20m",
            "exp_samples": [{"labels": selector("", labels), "value": round(10000 * value)}
                            for value, labels in rows]}


def labels_shown(panel, target):
    if panel["type"] == "table":
        return [name for name in panel["transformations"][0]["options"]["include"]["names"]
                if name != "Value"]
    return re.findall(r"{{(\w+)}}", target["legendFormat"])


@pytest.mark.parametrize("name", DASHBOARDS)
def test_every_panel(name):
    panels = {key: panel for key, panel in PANELS.items() if key[0] == name}
    assert panels.keys() == {key for key in EXPECTED if key[0] == name}
    check_rules(input_series=list(world()), promql_expr_test=[
        expect(target["expr"], labels_shown(panel, target), rows) for key, panel in panels.items()
        for target, rows in zip(panel["targets"], EXPECTED[key], strict=True)])
    for panel in panels.values():
        assert all(metrics_in(target["expr"]) <= published().keys() for target in panel["targets"])


def test_a_restart_after_a_clear_draws_no_spike():
    """Our total carries on through a clear, so the next process begins below it, and not at 0."""
    queries = [expand(target["expr"], **CHOSEN) for panel in PANELS.values()
               for target in panel["targets"]
               if re.search(r"rate\(rdma_(?!job)|increase\(|5m\b(?!])", target["expr"])]
    names = {name for text in (*queries, *(rule["expr"] for rule in RULES))
             for name in metrics_in(text) if re.match(r"rdma_(?!job).*_total$", name)}
    assert len(queries) > 15 and len(names) > 15
    check_rules(
        input_series=[series("rdma_fabric_link_info", "1x20", **END, **FAR),
                      *(series(name, "9000x18 4000x1", **(END if "fabric" in name else PORT))
                        for name in names)],
        promql_expr_test=[{"expr": f"({query}) > 0", "eval_time": "20m", "exp_samples": []}
                          for query in queries])


def test_every_variable():
    values = {"instance": ["node1", "node2"], "device": ["mlx5_0", "mlx5_1"], "port": ["1"],
              "switch": ["leaf12", "leaf13"], "job_id": ["7", "8"]}
    tests = []
    for board in DASHBOARDS.values():
        for variable in board["templating"]["list"][1:]:
            query, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            tests.append(expect(f"group by ({label}) ({query})", [label],
                                [row(1, **{label: value}) for value in values[variable["name"]]]))
    check_rules(input_series=list(world()), promql_expr_test=tests)


def test_links_lead_to_a_dashboard_and_fill_its_variables_from_shown_columns():
    variables = {board["uid"]: {each["name"] for each in board["templating"]["list"][1:]}
                 for board in DASHBOARDS.values()}
    links = [(panel, link["url"]) for panel in PANELS.values()
             for override in panel["fieldConfig"]["overrides"] for each in override["properties"]
             if each["id"] == "links" for link in each["value"]]
    assert {url.split("?")[0]
            for _, url in links} == {"/d/rdma-node", "/d/rdma-port", "/d/rdma-jobs"}
    for panel, url in links:
        filled = dict(re.findall(r"var-(\w+)=\$\{__data.fields.(\w+)", url))
        assert filled.keys() == variables[re.match(r"/d/([\w-]+)", url)[1]]
        assert set(filled.values()) <= set(labels_shown(panel, None))


def test_promtool_finds_no_rule_twice():
    status, output = promtool("check", "rules", "--lint-fatal", *RULE_FILES)
    assert status == 0, output
