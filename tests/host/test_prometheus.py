# SPDX-License-Identifier: MIT
"""The shipped Prometheus snippets, with a real Prometheus."""
import time

from lab import CHECKOUT, wait_until
from lab.servers import Prometheus, free_port, promtool
from lab.snippets import Node, snippet
from lab.tree import SavedTree

# The snippet leaves the interval to the site.
SITE = "global: {scrape_interval: 500ms}\n"


def test_promtool_accepts_the_snippet():
    status, output = promtool("check", "config", CHECKOUT / "conf/prometheus/prometheus.yml")
    assert status == 0, output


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
