# SPDX-License-Identifier: MIT
"""The group fabric: beside the diagnostics on a slow fabric, and in collectd on a large one."""
import statistics
import tempfile
from pathlib import Path

from contenders import private_kib, thread_seconds
from lab import SimDevice
from lab.fabric_poller import Poller
from lab.ibsim import Ibsim
from lab.simfabric import SimFabric
from lab.snippets import influxdb_for_collectd
from lab.topology import fat_tree

DELAY = 0.005
# By their cabled switch ports.
TREES = {5120: (32, 64), 20000: (40, 200), 51200: (64, 320)}
INTERVAL, CYCLES, PATIENCE = 30, 3, 600
LARGE_BUFFERS = "read-buffer = 4194304\nbatch-pending = 200\n"
READING = "host-fabric/gauge-reading_microseconds"
# All is read and totalled, but no port's series fills collectd's queue and cache.
UNDISPATCHED = 'Collect "fabric"\nCounter "reading_microseconds" "smps_sent" "pma_mads_sent"'
# The switches' series go to InfluxDB alone, and not to the harness's record.
SENT = """LoadPlugin match_regex
<Chain "PostCache">
<Rule>
<Match "regex">
PluginInstance "^fabric-"
</Match>
<Target "write">
Plugin "network"
</Target>
Target "stop"
</Rule>
Target "write"
</Chain>
"""


def on_the_wire(fabric, work):
    """The MADs of some work, and the seconds from the first to the last one's answer."""
    with fabric.recording() as mads:
        work()
    return len(mads), max(mad.ended for mad in mads) - min(mad.time for mad in mads), mads


def fabric(arguments):
    print(f"\n648 ports, with {DELAY * 1e3:g} ms for each MAD; medians\n\n"
          "| Errors | Contender | MADs | For a port | Seconds | To our cycle |\n|---|---" +
          "|---:" * 4 + "|")
    for title, pma in [("64-bit", "wide_errors"), ("narrow", "extended")]:
        with SimDevice("sim0") as device, tempfile.TemporaryDirectory() as folder, \
                SimFabric(fat_tree(36, 12), device, delay=DELAY, pma=pma,
                          timeout=PATIENCE) as lab, Poller(lab) as poller:
            cache = Path(folder, "cache")
            first = on_the_wire(lab, poller.read)
            walk = [mad for mad in first[2] if mad.path is not None]
            rows = {
                "our first reading": [first], "of that, the walk": [(len(walk), None)],
                "ibnetdiscover": [
                    on_the_wire(lab, lambda: lab.tool("ibnetdiscover", "--cache", cache))
                ]
            }
            for name, work in [
                    ("our steady cycle", poller.read), ("ibqueryerrors", lab.ibqueryerrors),
                    ("ibqueryerrors, from a cache, traffic only",
                     lambda: lab.ibqueryerrors("--load-cache", cache, "--switch", "--counters"))]:
                rows[name] = [on_the_wire(lab, work) for _ in range(arguments.rounds or 3)]
        ours = statistics.median(each[1] for each in rows["our steady cycle"])
        for name, rounds in rows.items():
            mads = statistics.median(each[0] for each in rounds)
            seconds = rounds[0][1] and statistics.median(each[1] for each in rounds)
            print(f"| {title} | {name} | {mads:.0f} | {mads / 648:.3f} |",
                  f"{seconds:.2f} | {seconds / ours:.1f}x |" if seconds else "| |", flush=True)


def steady_cycles(collectd):
    """collectd's CPU seconds for a cycle, and the median seconds of those readings."""
    def wait(cycles):
        wanted = collectd.count(READING) + cycles
        collectd.wait_until(lambda: collectd.count(READING) >= wanted, "a reading", PATIENCE)
        return thread_seconds(collectd.pid, lambda name: True)

    before = wait(2)
    return (wait(CYCLES) - before) / CYCLES, statistics.median(
        collectd.history(READING)[-CYCLES:]) / 1e6


def alone(lab, ports, base_kib):
    with lab.collectd(UNDISPATCHED, interval=10) as collectd:
        cpu, reading = steady_cycles(collectd)
        mads = sum(later - earlier
                   for earlier, later in (collectd.history(f"host-fabric/derive-{name}_sent")[1:3]
                                          for name in ("smps", "pma_mads")))
        return (f"| {ports} | {mads / ports:.3f} | {reading:.1f} | {1e6 * cpu / ports:.1f}"
                f" | {(private_kib(collectd.pid) - base_kib) / ports:.2f} |")


def into_influxdb(lab, ports):
    with influxdb_for_collectd(LARGE_BUFFERS) as (influxdb, sender), \
            lab.collectd('Collect "fabric"', interval=10, extra=sender + SENT) as collectd:
        cpu, reading = steady_cycles(collectd)
        mib = private_kib(collectd.pid) / 1024
        # A reading is stamped when it begins. The last one's values may still be on their way.
        times = [sample.time for sample in collectd.samples(READING)[-CYCLES:]]
        longest = max(later - earlier for earlier, later in zip(times, times[1:]))
        stored = sum(row["count"] for row in influxdb.rows(
            "SELECT count(value) FROM rdma_value WHERE type = 'errors' AND type_instance = 'sum'"
            f" AND time >= {times[0] * 1e3:.0f}ms AND time < {times[-1] * 1e3:.0f}ms"))
    return (f"| {ports} | {reading:.1f} | {longest:.1f} | {1e6 * cpu / ports:.0f} | {mib:.0f}"
            f" | {stored / (CYCLES - 1) / ports:.1%} |")


def large_fabric(arguments):
    with Ibsim(fat_tree(4, 2)) as lab, lab.collectd(UNDISPATCHED) as collectd:
        collectd.wait_for(READING)
        base_kib = private_kib(collectd.pid)
    print(f"\nThe group alone, in collectd on ibsim, every {INTERVAL} s\n\n"
          "| Ports | MADs a port | Reading s | CPU µs a port | KiB a port |\n" + "|---:" * 5 + "|")
    served = []
    for ports in arguments.switch_ports:
        tree = fat_tree(*TREES[ports])
        assert len(tree.switch_ports()) == ports
        with Ibsim(tree, timeout=PATIENCE) as lab:
            print(alone(lab, ports, base_kib), flush=True)
            served.append(into_influxdb(lab, ports))
    print("\nWith every series, through the network plugin into InfluxDB\n\n"
          "| Ports | Reading s | Longest cycle s | collectd's CPU µs a port | Its MiB | Stored |\n"
          + "|---:" * 6 + "|", *served, sep="\n")
