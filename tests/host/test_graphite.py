# SPDX-License-Identifier: MIT
"""The shipped Graphite snippets, with real carbon and graphite-web."""
import time

import pytest

from lab import LAB_ROOT, wait_until
from lab.servers import Graphite
from lab.snippets import Node, snippet
from lab.tree import SavedTree

HOUR = 3600
PORT = "mlx5_0-port1"
# How far back a query must reach for whisper to answer from each of the shipped archives.
ARCHIVES = {10: "-5h", 60: "-1d", 600: "-20d", HOUR: "-100d"}


@pytest.fixture(scope="module")
def graphite():
    with Graphite(snippet("graphite/storage-schemas.conf"),
                  snippet("graphite/storage-aggregation.conf")) as server:
        yield server


def sender(graphite):
    return snippet("graphite/collectd.conf", {"2003": graphite.line_port})


def points(graphite, target, since):
    return dict(*graphite.render(target, since).values())


def replay(host, text):
    """Three hours at collectd's default interval, with one bad reading in mid-minute: its time."""
    start = (int(time.time()) // HOUR - 3) * HOUR
    bad = start + HOUR + 1520
    times = range(start, start + 3 * HOUR, 10)
    with Node(host, None, text) as node:
        node.put(f"{PORT}/errors-symbol_error", [(t, 40 + 1000 * (t >= bad)) for t in times])
        near = range(bad - 20, bad + 40, 10)
        node.put(f"{PORT}/gauge-state", [(t, 1 if t == bad else 4) for t in near])
        node.put(f"{PORT}/gauge-link_degraded", [(t, int(t == bad)) for t in near])
    return bad


def test_counts_are_read_back(graphite, tmp_path):
    tree = SavedTree(tmp_path)
    tree.add_port("mlx5_0")
    expected = {"total_bytes.rx": 4 * 10**12, "errors.symbol_error": 17, "gauge.link_rate": 100e9}
    prefix = f"totals.node1_example_org.rdma.{PORT}."

    def newest():
        return {name.removeprefix(prefix): values[-1][1]
                for name, values in graphite.render(prefix + "*.*").items() if values}

    with Node("node1.example.org", tree, sender(graphite)) as node:
        node.wait_cycles()
        tree.write("mlx5_0", counters={"port_rcv_data": 10**12, "symbol_error": 17})
        wait_until(lambda: expected.items() <= newest().items(), "the counts in Graphite")


@pytest.fixture(scope="module")
def bad_time(graphite):
    return replay("old", sender(graphite))


@pytest.mark.parametrize("step", ARCHIVES)
def test_a_bad_moment_survives_roll_ups(graphite, bad_time, step):
    prefix, slot = f"totals.old.rdma.{PORT}", bad_time // step * step
    for target, usual, worst in [(f"nonNegativeDerivative({prefix}.errors.symbol_error)", 0, 1000),
                                 (f"{prefix}.gauge.state", 4, 1),
                                 (f"{prefix}.gauge.link_degraded", 0, 1)]:
        wait_until(lambda: {when: value for when, value in
                            points(graphite, target, ARCHIVES[step]).items()
                            if value != usual} == {slot: worst}, f"{target} to be {worst} once")


def test_jobs_get_small_files(graphite):
    minute = int(time.time()) // 60 * 60 - 60
    with Node("node2", None, sender(graphite)) as node:
        node.put("job-slurm-123/count-job_qp", [(minute + 20, 8)])
    wait_until(lambda: points(graphite, "totals.node2.rdma.job-slurm-123.count.job_qp", "-1h")
               == {minute: 8}, "the job in a slot of a minute")


def test_a_burst_survives_debians_minute_slots_only_as_a_total():
    with Graphite((LAB_ROOT / "etc/carbon/storage-schemas.conf").read_text()) as graphite:
        bad_time = replay("counts", sender(graphite))
        replay("rates", sender(graphite).replace("StoreRates false", "StoreRates true"))

        def expect(target, rises):
            def stored():
                values = points(graphite, target, "-5h")
                return len(values) >= 179 and {t: v for t, v in values.items() if v} == rises

            wait_until(stored, f"three hours of {target} with the rises {rises}")

        series = f"rdma.{PORT}.errors.symbol_error"
        expect(f"nonNegativeDerivative(totals.counts.{series})", {bad_time - 20: 1000})
        expect(f"totals.rates.{series}", {})
