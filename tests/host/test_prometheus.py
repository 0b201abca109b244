# SPDX-License-Identifier: MIT
"""The shipped Prometheus snippets, with a real Prometheus."""
import re
import time

import pytest

from lab import CHECKOUT, wait_until
from lab.listener import Listener, request
from lab.servers import Prometheus, free_port, promtool
from lab.snippets import Node, snippet
from lab.tree import SavedTree

# The snippet leaves the interval to the site.
SITE = "global: {scrape_interval: 500ms}\n"


@pytest.mark.parametrize("name", ["scrape.yml", "prometheus.yml"])
def test_promtool_accepts_the_snippet(name):
    status, output = promtool("check", "config", CHECKOUT / "conf/prometheus" / name)
    assert status == 0, output


def test_the_listener_answers_the_manuals_queries_and_what_is_gone_goes(tree):
    tree.add_port("mlx5_0", counters={"symbol_error": 5})
    tree.add_port("mlx5_1", state="1: DOWN", counters={"link_downed": 255})
    manual = (CHECKOUT / "docs/prometheus.md").read_text().partition("\n## ")[0]
    queries = dict(re.findall(r"^\| (.*) \| `(.*)` \|$", manual, re.MULTILINE))

    with Listener("--sysfs-root", tree.root, 0.1) as listener:
        job = snippet("prometheus/scrape.yml", {"19315": listener.address[1], "15s": "200ms"})
        with Prometheus(job) as prometheus:
            def expect(query, *devices):
                wait_until(lambda: [labels.get("device") for labels, value
                                    in prometheus.query(query) if value] == list(devices), query)

            assert promtool("check", "metrics", text=request(listener.address).text) == (0, "")
            expect("rdma_port_symbol_error_total == 5", "mlx5_0")
            tree.write("mlx5_0", counters={"port_rcv_data": 10**9, "symbol_error": 17})
            expect(queries.pop("Bits a second"), "mlx5_0")
            expect(queries.pop("New symbol errors"), "mlx5_0")
            expect(queries.pop("Ports that are not active"), "mlx5_1")
            expect(queries.pop("Saturated counters"), "mlx5_1")
            expect(queries.pop("Devices that do not answer").replace("> 0", "== bool 0"), None)
            assert not queries
            tree.remove("mlx5_1")
            expect('group by (device) ({device!=""})', "mlx5_0")


def test_counts_are_read_back_by_label(tmp_path):
    tree = SavedTree(tmp_path)
    tree.add_port("mlx5_0")
    tree.add_port("mlx5_0", 2, counters={"symbol_error": 5})
    tree.write("mlx5_0", None, hw_counters={"num_cqovf": 3})
    port = {"9103": free_port()}
    errors = 'collectd_rdma_errors_total{instance="node1", device="mlx5_0", %s}'
    first_port = errors % 'port="1", type="symbol_error"'

    with (Prometheus(SITE + snippet("prometheus/prometheus.yml", port)) as prometheus,
          Node("node1", tree, snippet("prometheus/collectd.conf", port)) as node):

        def expect(query, value):
            wait_until(lambda: [found for _, found in prometheus.query(query)] == [value],
                       f"{query} to be {value}")

        expect(first_port, 0)
        tree.write("mlx5_0", counters={"port_rcv_data": 10**12, "symbol_error": 17})
        expect(f"{first_port} - min_over_time({first_port}[5m])", 17)
        expect(errors % 'port="2", type="symbol_error"', 5)
        expect(errors % 'port="", type="num_cqovf"', 3)
        expect('collectd_rdma_total_bytes_total{port="1", type="rx"}', 4 * 10**12)
        expect('collectd_rdma_gauge{port="1", type="link_rate"}', 100e9)

        def job_seen():
            node.put("job-slurm-123/count-job_qp", [(time.time(), 8)])
            return prometheus.query('collectd_rdma_count{rdma_job="slurm-123", type="job_qp"}')

        (labels, value), = wait_until(job_seen, "the job")
        assert value == 8 and "device" not in labels
