# SPDX-License-Identifier: MIT
"""The cluster's dashboard on generated series in real Prometheus, with and without its rules."""
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from lab.promql import DASHBOARDS, RULE_FILES, RULES, expand
from lab.servers import LOOPBACK, PROGRAMS, Prometheus, http

NODES, PORTS, MINUTES, STEP = 2000, 8, 60, 60
BLOCK = 2 * 3600
# Each one's value at a port and a time. One port in 200 has errors, and one in 500 is down.
METRICS = {
    "rdma_port_rx_bytes_total": lambda port, second: second * (10**9 + port),
    "rdma_port_tx_bytes_total": lambda port, second: second * (10**9 - port),
    "rdma_port_xmit_wait_total": lambda port, second: second * port,
    "rdma_port_symbol_error_total": lambda port, second: second * (port % 200 == 0),
    "rdma_port_link_downed_total": lambda port, second: 0,
    "rdma_port_rcv_errors_total": lambda port, second: 0,
    "rdma_port_state": lambda port, second: 4 if port % 500 else 1,
}


def backfill(*words):
    subprocess.run([
        PROGRAMS / "promtool", "tsdb", "create-blocks-from", "--quiet", *map(str, words)
    ], check=True, stderr=subprocess.DEVNULL)


def generate(path, start):
    with open(path, "w") as file:
        for name, value in METRICS.items():
            for port in range(NODES * PORTS):
                series = (f'{name}{{job="rdma",instance="node{port // PORTS}",'
                          f'device="mlx5_{port % PORTS}",port="1"}}')
                file.writelines(f"{series} {value(port, second)} {start + second}\n"
                                for second in range(0, 60 * MINUTES + 1, STEP))
        file.write("# EOF\n")


def without_rules(query):
    """The same question of the ports' own series."""
    def definition(found):
        parts = []
        for rule in (rule for rule in RULES if rule.get("record") == found[1]):
            parts.append(f"({rule['expr']})")
            for label, value in rule.get("labels", {}).items():
                parts[-1] = f'label_replace({parts[-1]}, "{label}", "{value}", "", "")'
        return f"({' or '.join(parts)})" + (f"[{found[2]}:{STEP}s]" if found[2] else "")

    return re.sub(r"(\w+:rdma_[\w:]+)(?:\{.*?\})?(?:\[(\w+)\])?", definition, query)


def seconds_for(prometheus, targets, start, end):
    began = time.perf_counter()
    for query, is_instant in targets:
        if is_instant:
            http(prometheus.port, "/api/v1/query", query=query, time=end)
        else:
            http(prometheus.port, "/api/v1/query_range", query=query, start=start, end=end, step=15)
    return time.perf_counter() - began


def overview(arguments):
    start = int(time.time()) // BLOCK * BLOCK - 3 * BLOCK
    end = start + 60 * MINUTES
    panels = [(expand(target["expr"]), target.get("instant"))
              for panel in DASHBOARDS["cluster"]["panels"] for target in panel["targets"]]
    work = {
        "The dashboard": panels, "The same without recording rules": [(without_rules(query), kind)
                                                                      for query, kind in panels],
        "One evaluation of all rules and alerts": [(rule["expr"], True) for rule in RULES]
    }
    with tempfile.TemporaryDirectory() as folder:
        text, data = Path(folder, "series"), Path(folder, "data")
        generate(text, start)
        backfill("openmetrics", text, data)
        with Prometheus("", data=data) as prometheus:
            backfill("rules", "--start", start, "--end", end, "--output-dir",
                     Path(folder, "recorded"), "--url", f"http://{LOOPBACK}:{prometheus.port}",
                     RULE_FILES[1])
        for block in Path(folder, "recorded").iterdir():
            block.rename(data / block.name)
        with Prometheus("", data=data) as prometheus:
            ports = http(prometheus.port, "/api/v1/query", query="sum(job:rdma_ports:count)",
                         time=end)
            assert f'"{NODES * PORTS}"' in ports, ports
            print(f"\n{NODES} nodes of {PORTS} ports for {MINUTES} minutes\n\n"
                  "| Queries | Seconds, median (least-most) |\n|---|---:|")
            for title, targets in work.items():
                times = [seconds_for(prometheus, targets, start, end)
                         for _ in range(arguments.rounds or 5)]
                print(f"| {title} | {statistics.median(times):.3f}"
                      f" ({min(times):.3f}-{max(times):.3f}) |", flush=True)
