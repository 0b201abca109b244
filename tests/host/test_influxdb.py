# SPDX-License-Identifier: MIT
"""Three nodes feed one InfluxDB through the shipped snippets, and the dashboard queries it."""
import collections
import contextlib
import json
import math
import re
import statistics
import time

import pytest

from lab import wait_until
from lab.snippets import Node, influxdb_for_collectd, snippet
from lab.tree import SavedTree

DASHBOARD = json.loads(snippet("grafana/rdma.json"))
PANELS = {panel["title"]: panel for panel in DASHBOARD["panels"] if panel["type"] != "row"}
VARIABLES = {variable["name"]: variable for variable in DASHBOARD["templating"]["list"]}
# Each node moves its counters by this many times the common step.
WEIGHTS = {"node1.example.org": 1, "node2": 2, "node22": 3}
LINK_RATES = {"node1.example.org": 100e9, "node2": 10e9, "node22": 400e9}
PORT = "mlx5_0-port1"
STEPS = 4
CHECKS = {}
# What a saved tree cannot give, as two values half a second apart.
OF_ONE_NODE = [
    (f"{PORT}/derive-eth_pause_microseconds_rx_prio3", 0, 125000),
    (f"{PORT}-eth2/derive-eth_link_pause_microseconds_tx", 0, 50000),
    (f"{PORT}/packets-eth_discards_rx_prio3", 10, 30),
    (f"{PORT}/gauge-optics_out_of_range_rx_power_lane2", 0, -1),
    (f"{PORT}/gauge-optics_out_of_range_temperature", 1, 0),
    ("mlx5_0/gauge-pcie_degraded", 0, 1), ("mlx5_1/gauge-pcie_degraded", 1, 0),
    ("mlx5_0/gauge-temperature_asic", 61, 60), ("mlx5_0/gauge-critical_temperature_asic", 105, 105),
    ("job-slurm-123/errors-job_wc_retry_exc_err_vendor_0x81", 1, 1),
    ("fabric-leaf1-port7/gauge-state", 4, 1), ("fabric-leaf1-port8/gauge-state", 1, 4),
    ("fabric-leaf1-port8/gauge-link_degraded", 0, 1), ("fabric-leaf1-port8/errors-sum", 5, 25),
    ("fabric-leaf1-port8/errors-symbol_error", 5, 25), ("fabric-leaf1-port7/errors-sum", 9, 9),
    ("fabric-leaf1-port8/gauge-xmit_wait_share", 0.25, 0.5)]


def move(node, step):
    n = WEIGHTS[node.name] * step
    node.tree.write(
        "mlx5_0",
        counters={"port_rcv_data": 10**9 * n, "port_xmit_data": 10**8 * n,
                  "symbol_error": 500 + 10 * n, "port_xmit_wait": 7000 * n},
        hw_counters={"out_of_buffer": 7 * n, "np_cnp_sent": 50 * n, "rx_write_requests": 999 * n,
                     "np_ecn_marked_roce_packets": 60 * n})


def settle(nodes):
    """Wait until every port has been read twice more, and so once from start to end."""
    now = time.time()
    for node in nodes:
        for series in f"{PORT}/gauge-state", "mlx5_1-port1/gauge-state":
            node.wait_until(lambda: sum(sample.time > now for sample in node.samples(series)) >= 2)


def next_second(nodes):
    """A whole second that every node has reached, as Grafana's steps begin on one."""
    second = math.ceil(time.time())
    wait_until(lambda: time.time() > second)
    settle(nodes)
    return second


def make_history(nodes):
    """Return the seconds between which all of it happened."""
    first, second, third = nodes
    settle(nodes)
    start = next_second(nodes)
    second.tree.write("mlx5_1", counters={"link_downed": 255, "port_rcv_errors": 65535},
                      rate="25 Gb/sec (1X EDR)", lid="0x8")
    third.tree.write("mlx5_1", state="1: DOWN")
    first.tree.write("mlx5_1", state="2: INIT")
    for step in range(1, STEPS + 1):
        for node in nodes:
            move(node, step)
        settle(nodes)
    # What has recovered must leave the tables.
    second.tree.write("mlx5_1", counters={"port_rcv_errors": 0})
    first.tree.write("mlx5_1", state="4: ACTIVE")
    for node in first, second:
        n = WEIGHTS[node.name]
        for series, before, after in [("job-slurm-123/count-job_qp", 99, 8 * n),
                                      ("job-slurm-123/count-job_qp_rts", 5, 5),
                                      ("job-slurm-123/bytes-job_mr_bytes", 0, 2**34 * n),
                                      ("job-slurm-123/errors-job_out_of_buffer", 5, 5 + 1000 * n),
                                      ("host-completions/errors-recv_wr_flush_err_vendor_0", 1, 9),
                                      (f"{PORT}/errors-mad_rx_error_sa_no_records", 1, 9),
                                      ("job-slurm-123/total_bytes-job_port_tx", 0, 500 * n),
                                      ("job-other/count-job_qp", 1, 1)]:
            node.put(series, [(start + 0.1, before), (start + 0.6, after)])
    for series, before, after in OF_ONE_NODE:
        first.put(series, [(start + 0.1, before), (start + 0.6, after)])
    settle(nodes)
    return start, next_second(nodes)


class Cluster:
    def __init__(self, influxdb, nodes):
        self.influxdb, self.nodes = influxdb, nodes
        self.start, self.end = make_history(nodes)
        late = f'SELECT last("value") FROM rdma_value WHERE time > {self.end}s GROUP BY "host"'
        wait_until(lambda: len(influxdb.rows(late)) == len(nodes), "every node's values")

    def expand(self, query, **chosen):
        """Do as Grafana does: a variable is its allValue, or its escaped choices."""
        for name in "host", "port":
            choices = "|".join(map(re.escape, chosen.get(name, [])))
            query = query.replace(f"${name}",
                                  f"({choices})" if choices else VARIABLES[name]["allValue"])
        return query.replace("$__interval", "1s").replace(
            "$timeFilter", f"time >= {self.start}000ms and time <= {self.end}000ms")

    def graph(self, title, **chosen):
        """Map each legend entry and second to the value drawn."""
        drawn = {}
        for target in PANELS[title]["targets"]:
            for series in self.influxdb.query(self.expand(target["query"], **chosen)):
                legend = re.sub(r"\$tag_(\w+)", lambda tag: series["tags"][tag[1]], target["alias"])
                for when, value in series["values"]:
                    assert (legend, when // 1000) not in drawn
                    if value is not None:
                        drawn[legend, when // 1000] = value
        return drawn

    def table(self, title, *columns, **chosen):
        target, = PANELS[title]["targets"]
        return sorted(tuple(row[column] for column in columns)
                      for row in self.influxdb.rows(self.expand(target["query"], **chosen)))

    def dispatched(self, node, series):
        return [sample for sample in node.samples(series) if self.start <= sample.time <= self.end]

    def expected(self, series, legend, combine=statistics.mean, rate=False):
        """The same as graph(), worked out from what collectd dispatched on each node."""
        seconds = collections.defaultdict(list)
        for node in self.nodes:
            samples = self.dispatched(node, series)
            for before, sample in zip([None, *samples], samples):
                if rate and before is None:
                    continue
                seconds[f"{node.name} {legend}".strip(), int(sample.time)].append(
                    (sample.value - before.value) / (sample.time - before.time) if rate
                    else sample.value)
        assert seconds
        return {key: combine(values) for key, values in seconds.items()}

    def bit_rates(self, port):
        return {key: 8 * value for way in ("rx", "tx") for key, value in
                self.expected(f"{port}/total_bytes-{way}", f"{port} {way}", rate=True).items()}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        influxdb, sender = stack.enter_context(influxdb_for_collectd())
        nodes = []
        for name in WEIGHTS:
            node = Node(name, SavedTree(tmp_path_factory.mktemp("sys")), sender)
            node.tree.add_port("mlx5_0", rate=f"{LINK_RATES[name] / 1e9:g} Gb/sec (4X EDR)")
            node.tree.add_port("mlx5_1")
            move(node, 0)
            nodes.append(stack.enter_context(node))
        cluster = Cluster(influxdb, nodes)
        for node in nodes:
            node.stop()
        yield cluster


def test_each_node_keeps_its_own_counts(cluster):
    rows = cluster.influxdb.rows(
        f"SELECT last(value) FROM rdma_value WHERE instance = '{PORT}' GROUP BY *")
    stored = {(row["host"], f"{row['type']}-{row['type_instance']}"): row["last"] for row in rows}
    for host, weight in WEIGHTS.items():
        assert stored[host, "total_bytes-rx"] == 4 * 10**9 * STEPS * weight
        assert stored[host, "errors-symbol_error"] == 500 + 10 * STEPS * weight
        assert stored[host, "gauge-link_rate"] == LINK_RATES[host]


def test_no_series_is_dropped(cluster):
    rows = cluster.influxdb.rows("SELECT last(value) FROM rdma_value GROUP BY *")
    assert {(row["host"], "{instance}/{type}-{type_instance}".format(**row)) for row in rows} == {
        (node.name, series) for node in cluster.nodes for series in node.series()}


def test_variables_list_nodes_and_ports(cluster):
    listed = {name: [row["value"] for row in cluster.influxdb.rows(cluster.expand(each["query"]))]
              for name, each in VARIABLES.items() if each["type"] == "query"}
    assert listed == {"host": list(WEIGHTS), "port": [PORT, "mlx5_1-port1"]}


def test_variables_narrow_a_panel(cluster):
    drawn = cluster.graph("Waiting to send", host=["node1.example.org", "node2"], port=[PORT])
    assert {legend for legend, _ in drawn} == {f"node1.example.org {PORT}", f"node2 {PORT}"}


@pytest.mark.parametrize("title", PANELS)
def test_panel(cluster, title):
    CHECKS[title](cluster, title)


def panel(title):
    return lambda check: CHECKS.setdefault(title, check)


def close_to(values):
    assert any(values.values())
    return pytest.approx(values, rel=1e-3)


@panel("Throughput and link rate")
def check_throughput(cluster, title):
    links = cluster.expected(f"{PORT}/gauge-link_rate", f"{PORT} link rate")
    assert set(links.values()) == set(LINK_RATES.values())
    assert cluster.graph(title, port=[PORT]) == close_to({**cluster.bit_rates(PORT), **links})


@panel("Share of the link")
def check_share(cluster, title):
    shares = {(legend, second): bits / LINK_RATES[legend.split()[0]]
              for (legend, second), bits in cluster.bit_rates(PORT).items()}
    assert max(shares.values()) > 1
    assert cluster.graph(title, port=[PORT]) == close_to(
        {key: share for key, share in shares.items() if share <= 1})


@panel("Top errors")
def check_top_errors(cluster, title):
    assert cluster.table(title, "host", "instance", "type_instance", "errors") == sorted([
        ("node2", "mlx5_1-port1", "link_downed", 255),
        ("node2", "mlx5_1-port1", "port_rcv_errors", 65535),
        *((host, PORT, name, step * STEPS * weight) for host, weight in WEIGHTS.items()
          for name, step in [("symbol_error", 10), ("out_of_buffer", 7)])])


@panel("Saturated counters")
def check_saturated(cluster, title):
    assert cluster.table(title, "host", "instance", "type_instance") == [
        ("node2", "mlx5_1-port1", "saturated_link_downed")]


@panel("New errors")
def check_new_errors(cluster, title):
    totals = collections.Counter()
    for (legend, _), errors in cluster.graph(title).items():
        totals[legend] += errors
    steps = STEPS * sum(WEIGHTS.values())
    assert totals == {"symbol_error": 10 * steps, "out_of_buffer": 7 * steps, "link_downed": 255,
                      "port_rcv_errors": 65535}


@panel("Ports not active")
def check_inactive(cluster, title):
    assert cluster.table(title, "host", "instance", "state") == [("node22", "mlx5_1-port1", 1)]


@panel("Degraded links")
def check_degraded(cluster, title):
    assert cluster.table(title, "host", "instance") == [("node2", "mlx5_1-port1")]


@panel("Waiting to send")
def check_waiting(cluster, title):
    assert cluster.graph(title, port=[PORT]) == close_to(
        cluster.expected(f"{PORT}/derive-port_xmit_wait", PORT, rate=True))


@panel("Congestion notices")
def check_congestion(cluster, title):
    assert cluster.graph(title) == close_to({
        key: value for name in ("np_cnp_sent", "np_ecn_marked_roce_packets") for key, value in
        cluster.expected(f"{PORT}/packets-{name}", f"{PORT} {name}", rate=True).items()})


@panel("Queue pairs by job")
def check_job_queue_pairs(cluster, title):
    assert cluster.graph(title) == {("job-slurm-123", cluster.start): 8 + 16,
                                    ("job-other", cluster.start): 2}


@panel("Registered memory by job")
def check_job_memory(cluster, title):
    assert cluster.graph(title) == {("job-slurm-123", cluster.start): 3 * 2**34}


@panel("Top errors by job")
def check_job_errors(cluster, title):
    assert cluster.table(title, "instance", "type_instance", "errors") == [
        ("job-slurm-123", "job_out_of_buffer", 3000)]


@panel("Time to read a node")
def check_cycle_time(cluster, title):
    assert cluster.graph(title) == cluster.expected("host-self/gauge-cycle_microseconds", "", max)


@panel("Stuck devices")
def check_stuck(cluster, title):
    assert cluster.graph(title) == cluster.expected("host-self/count-stuck_devices", "", max)


@panel("Paused")
def check_paused(cluster, title):
    assert cluster.graph(title, port=[PORT]) == close_to({
        (f"node1.example.org {PORT} eth_pause_microseconds_rx_prio3", cluster.start): 0.25,
        (f"node1.example.org {PORT}-eth2 eth_link_pause_microseconds_tx", cluster.start): 0.1})
    assert not cluster.graph(title, port=["mlx5_1-port1"])


@panel("Discards")
def check_discards(cluster, title):
    assert cluster.graph(title) == close_to(
        {(f"node1.example.org {PORT} eth_discards_rx_prio3", cluster.start): 40})


@panel("Optics out of range")
def check_optics(cluster, title):
    assert cluster.table(title, "instance", "type_instance", "level") == [
        (PORT, "optics_out_of_range_rx_power_lane2", -1)]


@panel("Degraded PCIe links")
def check_pcie(cluster, title):
    assert cluster.table(title, "host", "instance") == [("node1.example.org", "mlx5_0")]


@panel("Temperature")
def check_temperature(cluster, title):
    assert cluster.graph(title) == {("node1.example.org mlx5_0", cluster.start): 61}


@panel("Sent by job")
def check_job_traffic(cluster, title):
    assert cluster.graph(title) == close_to({("job-slurm-123", cluster.start): 8 * 3000})


@panel("Failed completions")
def check_completions(cluster, title):
    assert cluster.table(title, "instance", "type_instance", "completions") == [
        ("job-slurm-123", "job_wc_retry_exc_err_vendor_0x81", 1)]


@panel("Switch ports not active")
def check_switch_states(cluster, title):
    assert cluster.table(title, "instance", "state") == [("fabric-leaf1-port7", 1)]


@panel("Degraded switch ports")
def check_switch_rates(cluster, title):
    assert cluster.table(title, "instance") == [("fabric-leaf1-port8",)]


@panel("Switch ports with errors")
def check_switch_errors(cluster, title):
    assert cluster.table(title, "instance", "errors") == [("fabric-leaf1-port8", 20)]


@panel("Congested switch ports")
def check_switch_waiting(cluster, title):
    assert cluster.table(title, "instance", "share") == [("fabric-leaf1-port8", 0.375)]
