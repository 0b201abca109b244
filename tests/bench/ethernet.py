# SPDX-License-Identifier: MIT
"""The group ethernet beside the other readers of ethtool's statistics."""
import statistics
import time

from contenders import InfinibandExporter, guest_seconds, private_kib, thread_seconds
from lab import Collectd, Network, SimDevice
from lab.ethtool_names import mlx5, numbered
from lab.servers import LOOPBACK, PROGRAMS

STRINGS = 5000
INTERVAL = 2
READINGS = 6
EVERY_CYCLE = 'Collect "ethernet"\nCollectInterval "ethernet" {}'
ETHSTAT = 'LoadPlugin ethstat\n<Plugin ethstat>\nInterface "eth0"\n{}</Plugin>'
SOME_STRINGS = [name for name in mlx5(pfc=8) if "prio" in name and "packets" not in name]


class EthtoolExporter(InfinibandExporter):
    def _commands(self):
        return [[PROGRAMS / "prometheus-node-exporter", "--collector.disable-defaults",
                 "--collector.ethtool", "--collector.ethtool.device-include=^eth0$",
                 "--web.disable-exporter-metrics", f"--web.listen-address={LOOPBACK}:{self.port}"]]


def over_readings(read, cpu_seconds=guest_seconds):
    """The CPU of one interval. All contenders get the same time, in which nothing polls."""
    start, before = time.monotonic(), cpu_seconds()
    for reading in range(1, READINGS + 1):
        read()
        time.sleep(max(0, start + reading * INTERVAL - time.monotonic()))
    return (cpu_seconds() - before) / READINGS


def of_exporter(interface):
    with EthtoolExporter(1, INTERVAL) as exporter:
        series = exporter.metrics().count("\nnode_ethtool_")
        return over_readings(exporter.metrics), series, private_kib(exporter.pid)


def of_collectd(options, extra, plugin):
    def measure(interface):
        def readings():
            return interface.calls()["get_ethtool_stats"]

        def cpu_seconds():
            return guest_seconds() - thread_seconds(collectd.pid, lambda name: "writer" in name)

        first = readings() + 3
        with Collectd(options, extra=extra, interval=INTERVAL) as collectd:
            collectd.wait_until(lambda: readings() >= first, "a reading", 300)
            time.sleep(0.7 * INTERVAL)
            before = readings()
            seconds = over_readings(lambda: None, cpu_seconds) * READINGS / (readings() - before)
            series = [name for name in collectd.series(plugin) if not name.startswith("host-")]
            return seconds, len(series), private_kib(collectd.pid)
    return measure


MAPS = "".join(f'Map "{name}" "derive" "{name}"\n' for name in SOME_STRINGS)
CONTENDERS = {
    "ours": of_collectd(EVERY_CYCLE.format(INTERVAL), "", "rdma"),
    "node_exporter's ethtool": of_exporter,
    "collectd's ethstat": of_collectd(None, ETHSTAT.format(""), "ethstat"),
    "ethstat, mapped": of_collectd(None, ETHSTAT.format(MAPS + "MappedOnly true\n"), "ethstat"),
}


def memory_by_reading(interface):
    first = interface.calls()["get_ethtool_stats"]
    with Collectd(EVERY_CYCLE.format(0.1), interval=0.1) as collectd:
        for readings in (50, 100, 200, 400):
            collectd.wait_until(lambda: interface.calls()["get_ethtool_stats"] >= first + readings,
                                "readings", 300)
            yield f"{private_kib(collectd.pid)} KiB after {readings}"


def ethernet(arguments):
    names = mlx5(pfc=8)
    with Network() as net:
        interface = net.interface("eth0", driver="mlx5_core", pfc=8, stats=numbered(names),
                                  fillers=STRINGS - len(names))
        with SimDevice("sim0", interfaces={1: interface}):
            rounds = [[measure(interface) for measure in CONTENDERS.values()]
                      for _ in range(arguments.rounds or 3)]
            idle = over_readings(lambda: None)
            memory = ", ".join(memory_by_reading(interface))
    print(f"\nOne reading of an interface with {STRINGS} strings; median (least-most)\n\n"
          "| Contender | CPU ms | To ours | Series | Process MiB |\n|---" + "|---:" * 4 + "|")
    ours = statistics.median(figures[0][0] for figures in rounds)
    for title, figures in zip(CONTENDERS, zip(*rounds)):
        seconds, series, kib = zip(*figures)
        middle = statistics.median(seconds)
        print(f"| {title} | {1e3 * middle:.1f} ({1e3 * min(seconds):.1f}-{1e3 * max(seconds):.1f})"
              f" | {middle / ours:.1f}x | {series[0]} | {statistics.median(kib) / 1024:.1f} |")
    print(f"\nEach includes what the idle guest takes in {INTERVAL} s, {1e3 * idle:.1f} ms")
    print(f"collectd with ours has resident {memory} readings", flush=True)
