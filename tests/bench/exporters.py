# SPDX-License-Identifier: MIT
"""`rdmastat --listen` beside node_exporter's infiniband collector, at one reading a scrape."""
import collections
import contextlib
import re
import statistics
import time
from pathlib import Path

from contenders import guest_seconds
from lab import SimDevice
from lab.cost import MLX5_COUNTERS
from lab.listener import Listener, scrape
from lab.servers import LOOPBACK, InfinibandCollector

PORTS, INTERVAL, WARM_UP, SCRAPES = 8, 1, 3, 10


@contextlib.contextmanager
def node_exporter():
    with InfinibandCollector() as server:
        yield (LOOPBACK, server.port), [server.pid], "node_infiniband_"


@contextlib.contextmanager
def ours(*flags):
    with Listener(*flags, INTERVAL) as server:
        yield server.address, [server.pid, server.process.pid], "rdma_"


# Each with the encoding that is asked for. Prometheus asks for gzip.
CONTENDERS = {
    "node_exporter": (node_exporter, "identity"),
    "node_exporter, with gzip": (node_exporter, "gzip"),
    "rdmastat": (ours, "gzip"),
    "rdmastat, by sysfs": (lambda: ours("--port-counter-source", "sysfs"), "gzip"),
}


def memory_mib(pids):
    """Resident, and not from files. A page that the processes share counts once."""
    def kib(pid, field):
        return int(re.search(rf"^{field}: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(),
                             re.MULTILINE)[1])

    main, *waiting = pids
    return {"resident": (kib(main, "Rss") + sum(kib(pid, "Private_Clean")
                                                + kib(pid, "Private_Dirty") for pid in waiting))
            / 1024,
            "own": sum(kib(pid, "Pss_Anon") for pid in pids) / 1024}


def measure(contender, encoding, devices):
    def queries():
        return sum(map(SimDevice.driver_queries, devices))

    def scrape_in_turn(count):
        nonlocal due
        for _ in range(count):
            values = scrape(address, headers={"Accept-Encoding": encoding})
            due += INTERVAL
            time.sleep(max(0, due - time.monotonic()))
        return values

    with contender() as (address, pids, prefix):
        # A whole number of intervals has as many readings wherever it starts, but a busy host can
        # push a scrape past its turn.
        for _ in range(3):
            due = time.monotonic()
            scrape_in_turn(WARM_UP)
            queries_before, start, cpu_before = queries(), time.monotonic(), guest_seconds()
            values = scrape_in_turn(SCRAPES)
            cpu, took = guest_seconds() - cpu_before, time.monotonic() - start
            if abs(took / INTERVAL - SCRAPES) < 0.5:
                return {"cpu": 1e3 * cpu / SCRAPES, **memory_mib(pids),
                        "queries": (queries() - queries_before) / SCRAPES,
                        "series": sum(name.startswith(prefix) for name in values)}
    raise SystemExit(f"{SCRAPES} scrapes took {took:.1f} s: the machine is too busy to measure")


def idle_ms():
    """What the kernel's own housekeeping takes in an interval, whoever is running."""
    before = guest_seconds()
    time.sleep(SCRAPES * INTERVAL)
    return 1e3 * (guest_seconds() - before) / SCRAPES


def exporters(arguments):
    with contextlib.ExitStack() as stack:
        devices = [stack.enter_context(SimDevice(f"sim{i}", counters=MLX5_COUNTERS))
                   for i in range(PORTS)]
        for delay in arguments.delays:
            for device in devices:
                device.delay(delay / 1e6)
            rounds = collections.defaultdict(list)
            idle_times = []
            for _ in range(arguments.rounds or 3):
                idle_times.append(idle_ms())
                for name, contender in CONTENDERS.items():
                    rounds[name].append(measure(*contender, devices))
            idle = statistics.median(idle_times)
            print(f"\n{PORTS} ports, answering after {delay} µs; for each scrape and its reading,"
                  f" medians; the idle guest takes {idle:.1f} ms\n\n"
                  "| Contender | Series | Queries | CPU ms (least-most) | Less CPU | Above idle"
                  " | Resident MiB | Not from files |\n|---" + "|---:" * 7 + "|")
            medians = {name: {key: statistics.median(each[key] for each in figures)
                              for key in figures[0]} for name, figures in rounds.items()}
            theirs = medians["node_exporter"]["cpu"]
            for name, middle in medians.items():
                times = [each["cpu"] for each in rounds[name]]
                print(f"| {name} | {middle['series']:.0f} | {middle['queries']:.0f}"
                      f" | {middle['cpu']:.1f} ({min(times):.1f}-{max(times):.1f})"
                      f" | {theirs / middle['cpu']:.1f}x"
                      f" | {(theirs - idle) / (middle['cpu'] - idle):.1f}x"
                      f" | {middle['resident']:.1f} | {middle['own']:.1f} |", flush=True)
